/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/bell.h"

#include "common/fd.h"

#include <sys/eventfd.h>

/* About a round trip and the two wake-ups that sleeping would add to it. */
#define SPIN_NS (50 * UET_US)

void uet_bell_init(struct uet_bell *bell)
{
	pthread_condattr_t attr;

	*bell = (struct uet_bell){ .lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1 };
	pthread_condattr_init(&attr);
	pthread_condattr_setclock(&attr, CLOCK_MONOTONIC);
	pthread_cond_init(&bell->rung, &attr);
	pthread_condattr_destroy(&attr);
}

void uet_bell_fini(struct uet_bell *bell)
{
	uet_fd_close(bell->fd);
	pthread_cond_destroy(&bell->rung);
	pthread_mutex_destroy(&bell->lock);
}

void uet_bell_ring(struct uet_bell *bell)
{
	pthread_mutex_lock(&bell->lock);
	bell->rings++;
	if (bell->fd >= 0)
		(void)eventfd_write(bell->fd, 1);
	pthread_mutex_unlock(&bell->lock);
	pthread_cond_broadcast(&bell->rung);
}

int uet_bell_fd(struct uet_bell *bell)
{
	int fd;

	pthread_mutex_lock(&bell->lock);
	if (bell->fd < 0)
		bell->fd = uet_fd_adopt(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	fd = bell->fd;
	pthread_mutex_unlock(&bell->lock);
	return fd;
}

void uet_bell_reset(struct uet_bell *bell)
{
	eventfd_t rings;

	pthread_mutex_lock(&bell->lock);
	if (bell->fd >= 0)
		(void)eventfd_read(bell->fd, &rings);
	pthread_mutex_unlock(&bell->lock);
}

static void sleep_while_silent(struct uet_bell *bell, unsigned int rings, uint64_t deadline_ns)
{
	const struct timespec deadline = { .tv_sec = (time_t)(deadline_ns / UET_SECOND),
					   .tv_nsec = (long)(deadline_ns % UET_SECOND) };

	pthread_mutex_lock(&bell->lock);
	while (bell->rings == rings && !pthread_cond_timedwait(&bell->rung, &bell->lock, &deadline))
		continue;
	pthread_mutex_unlock(&bell->lock);
}

bool uet_bell_await(struct uet_bell *bell, int timeout_ms,
		    bool (*attempt)(void *arg, bool will_sleep), void *arg)
{
	uint64_t now_ns, deadline_ns, spin_until_ns;

	if (attempt(arg, false))
		return true;
	now_ns = uet_monotonic_ns();
	deadline_ns = timeout_ms < 0 ? UET_NEVER : now_ns + (uint64_t)timeout_ms * UET_MS;
	for (spin_until_ns = now_ns + SPIN_NS; now_ns < deadline_ns; now_ns = uet_monotonic_ns()) {
		if (now_ns >= spin_until_ns) {
			unsigned int rings = bell->rings;

			if (attempt(arg, true))
				return true;
			sleep_while_silent(bell, rings, deadline_ns);
			spin_until_ns = uet_monotonic_ns() + SPIN_NS;
		}
		if (attempt(arg, false))
			return true;
	}
	return false;
}
