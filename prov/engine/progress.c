/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/engine/progress.h"

#include "common/fd.h"
#include "prov/engine/crowd.h"
#include "prov/net/net.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

/*
 * While the application keeps calling, the thread only looks in now and then: waking for every
 * packet would take the application's core. It looks sooner while messages are being gathered, and
 * later when it finds that the application has only just polled. With more ranks than CPUs,
 * it could only take its time from them.
 */
#define DOZE_NS (2 * UET_MS)
#define LONG_DOZE_NS (4 * UET_MS)
#define CROWDED_DOZE_NS (16 * UET_MS)
#define SPINNING_NS (100 * UET_US)
#define NAP_NS (750 * UET_US)
/* A back end with no descriptor is polled, ever more rarely while nothing happens. */
#define BLIND_WAIT_MIN_NS (20 * UET_US)
#define BLIND_WAIT_MAX_NS (16 * UET_MS)
/* About what it takes to handle one short message. */
#define JUST_POLLED_NS (3 * UET_US)
#define DRAIN_WAIT_NS (200 * UET_US)
#define HALT_LOCK_WAIT_S 1

enum sleep {
	NAPPING, /* or awake: it will look soon */
	DOZING,
	WATCHING, /* the back ends, until wake_ns */
};

struct uet_progress {
	pthread_mutex_t lock;
	struct uet_engine **engines;
	size_t engine_count;
	uint64_t wake_ns;
	struct uet_crowd crowd;
	bool handing_over, should_yield;

	_Atomic enum sleep sleep;
	atomic_bool called, gathered; /* since the thread last looked */
	atomic_bool stopping;
	_Atomic uint64_t yielded_ns; /* since the last poll */
	int kick_fd;
	bool has_thread;
	pthread_t thread;

	/* The thread's own. */
	struct pollfd *fds;
	size_t fd_room;
	uint64_t blind_wait_ns;
};

int uet_progress_create(struct uet_progress **created)
{
	struct uet_progress *progress = calloc(1, sizeof(*progress));
	int fd;

	if (!progress)
		return -ENOMEM;
	fd = uet_fd_adopt(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (fd < 0) {
		free(progress);
		return fd;
	}
	progress->kick_fd = fd;
	pthread_mutex_init(&progress->lock, nullptr);
	*created = progress;
	return 0;
}

static void kick(struct uet_progress *progress)
{
	eventfd_write(progress->kick_fd, 1);
}

static void stop_thread(struct uet_progress *progress)
{
	if (atomic_exchange(&progress->stopping, true) || !progress->has_thread)
		return;
	kick(progress);
	pthread_join(progress->thread, nullptr);
}

void uet_progress_destroy(struct uet_progress *progress)
{
	stop_thread(progress);
	uet_fd_close(progress->kick_fd);
	pthread_mutex_destroy(&progress->lock);
	free(progress->engines);
	free(progress->fds);
	free(progress);
}

static bool poll_engines(struct uet_progress *progress)
{
	bool active = false;

	for (size_t i = 0; i < progress->engine_count; i++)
		active |= uet_engine_poll(progress->engines[i]);
	return active;
}

bool uet_progress_poll(struct uet_progress *progress)
{
	struct uet_crowd_poll poll = { .active = poll_engines(progress),
				       .yielded_ns = progress->yielded_ns };

	if (uet_unlikely(poll.yielded_ns))
		progress->yielded_ns = 0;
	for (size_t i = 0; i < progress->engine_count; i++) {
		poll.owes_sends |= uet_engine_owes_sends(progress->engines[i]);
		poll.awaits_sends |= uet_engine_awaits_sends(progress->engines[i]);
		poll.now_ns = uet_engine_polled_ns(progress->engines[i]);
	}
	progress->should_yield = uet_crowd_on_poll(&progress->crowd, &poll);
	return poll.active;
}

void uet_progress_flush(struct uet_progress *progress)
{
	for (size_t i = 0; i < progress->engine_count; i++)
		uet_engine_flush(progress->engines[i]);
}

static uint64_t deadline_ns(const struct uet_progress *progress)
{
	uint64_t earliest_ns = UET_NEVER;

	for (size_t i = 0; i < progress->engine_count; i++) {
		uint64_t due_ns = uet_engine_deadline_ns(progress->engines[i]);

		earliest_ns = MIN(earliest_ns, due_ns);
	}
	return earliest_ns;
}

static bool gathering(const struct uet_progress *progress)
{
	for (size_t i = 0; i < progress->engine_count; i++)
		if (uet_engine_gathering(progress->engines[i]))
			return true;
	return false;
}

static bool polled_within(const struct uet_progress *progress, uint64_t duration_ns)
{
	return progress->engine_count &&
	       uet_monotonic_ns() - uet_engine_polled_ns(progress->engines[0]) < duration_ns;
}

bool uet_progress_just_polled(const struct uet_progress *progress)
{
	return deadline_ns(progress) && polled_within(progress, JUST_POLLED_NS);
}

void uet_progress_lock(struct uet_progress *progress)
{
	atomic_store_explicit(&progress->called, true, memory_order_relaxed);
	pthread_mutex_lock(&progress->lock);
}

void uet_progress_hand_over(struct uet_progress *progress)
{
	atomic_store_explicit(&progress->called, false, memory_order_relaxed);
	progress->handing_over = true;
}

[[gnu::cold]] static void yield(struct uet_progress *progress)
{
	uint64_t began_ns = uet_monotonic_ns();

	sched_yield();
	progress->yielded_ns = uet_monotonic_ns() - began_ns;
}

void uet_progress_unlock(struct uet_progress *progress)
{
	bool oversleeps = atomic_load(&progress->sleep) == WATCHING &&
			  deadline_ns(progress) < progress->wake_ns;
	/* The thread dozes and then looks at gathered; we do the reverse, so one of us notices. */
	bool began_gathering = gathering(progress) && !atomic_load(&progress->gathered) &&
			       !atomic_exchange(&progress->gathered, true);
	bool handing_over = progress->handing_over, yields = progress->should_yield;

	progress->handing_over = progress->should_yield = false;
	if (oversleeps)
		progress->wake_ns = 0;
	pthread_mutex_unlock(&progress->lock);
	if (oversleeps || (began_gathering && atomic_load(&progress->sleep) == DOZING) ||
	    (handing_over && atomic_load(&progress->sleep) != WATCHING))
		kick(progress);
	if (uet_unlikely(yields))
		yield(progress);
}

static void wait_on(struct pollfd *fds, size_t count, uint64_t wait_ns)
{
	struct timespec wait = { (time_t)(wait_ns / UET_SECOND), (long)(wait_ns % UET_SECOND) };

	ppoll(fds, count, wait_ns == UET_NEVER ? nullptr : &wait, nullptr);
}

/* @fds[0] is left for the kick. */
static void sleep_on(struct uet_progress *progress, struct pollfd *fds, size_t count,
		     uint64_t wait_ns)
{
	eventfd_t kicks;

	fds[0] = (struct pollfd){ .fd = progress->kick_fd, .events = POLLIN };
	wait_on(fds, count, wait_ns);
	atomic_store(&progress->sleep, NAPPING);
	if (fds[0].revents)
		eventfd_read(progress->kick_fd, &kicks);
}

static void doze(struct uet_progress *progress, uint64_t doze_ns)
{
	struct pollfd fd;
	bool briefly;

	atomic_store(&progress->sleep, DOZING);
	briefly = atomic_exchange(&progress->gathered, false);
	if (briefly)
		atomic_store(&progress->sleep, NAPPING);
	sleep_on(progress, &fd, 1, briefly ? NAP_NS : doze_ns);
}

static bool make_fd_room(struct uet_progress *progress, size_t count)
{
	struct pollfd *fds = count > progress->fd_room
				     ? reallocarray(progress->fds, count, sizeof(*fds))
				     : nullptr;

	if (fds) {
		progress->fds = fds;
		progress->fd_room = count;
	}
	return count <= progress->fd_room;
}

/* Called with the lock, which it drops. */
static void watch(struct uet_progress *progress, bool active)
{
	struct uet_sleep sleep = { progress->fds, 1, deadline_ns(progress) };
	uint64_t now_ns = uet_monotonic_ns();

	progress->blind_wait_ns = active ? 0
					 : UET_CLAMP(progress->blind_wait_ns * 5 / 4,
						     BLIND_WAIT_MIN_NS, BLIND_WAIT_MAX_NS);
	for (size_t i = 0; i < progress->engine_count; i++) {
		int fd = uet_engine_wait_fd(progress->engines[i]);

		uet_sleep_add_fd(&sleep, fd);
		if (fd < 0)
			sleep.until_ns = MIN(sleep.until_ns, now_ns + progress->blind_wait_ns);
		uet_engine_prepare_sleep(progress->engines[i], &sleep);
	}
	progress->wake_ns = sleep.until_ns;
	atomic_store(&progress->sleep, WATCHING);
	pthread_mutex_unlock(&progress->lock);
	sleep_on(progress, sleep.fds, sleep.fd_count,
		 sleep.until_ns == UET_NEVER ? UET_NEVER : uet_sub_or_zero(sleep.until_ns, now_ns));
}

/* It never waits for the lock: whoever has it is making progress, or soon will be. */
static void *run_thread(void *argument)
{
	struct uet_progress *progress = argument;
	bool crowded = false;

	pthread_setname_np(pthread_self(), "uet-progress");
	while (!atomic_load(&progress->stopping)) {
		bool called = atomic_exchange(&progress->called, false);
		bool locked = !pthread_mutex_trylock(&progress->lock);
		bool spins = called && (!locked || polled_within(progress, SPINNING_NS));

		if (locked) {
			bool active = poll_engines(progress);

			crowded = uet_crowded(&progress->crowd, uet_monotonic_ns());
			if (!called &&
			    make_fd_room(progress, 1 + UET_SLEEP_FDS * progress->engine_count)) {
				watch(progress, active);
				continue;
			}
			if (gathering(progress))
				atomic_store(&progress->gathered, true);
			pthread_mutex_unlock(&progress->lock);
		}
		doze(progress, crowded ? CROWDED_DOZE_NS : spins ? LONG_DOZE_NS : DOZE_NS);
	}
	return nullptr;
}

static int start_thread(struct uet_progress *progress)
{
	sigset_t all, callers;
	int err;

	/* The application's signals are for its own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	err = pthread_create(&progress->thread, nullptr, run_thread, progress);
	pthread_sigmask(SIG_SETMASK, &callers, nullptr);
	progress->has_thread = !err;
	return -err;
}

int uet_progress_attach(struct uet_progress *progress, struct uet_engine *engine)
{
	struct uet_engine **engines = reallocarray(progress->engines, progress->engine_count + 1,
						   sizeof(struct uet_engine *));
	int err;

	if (!engines)
		return -ENOMEM;
	progress->engines = engines;
	err = progress->has_thread ? 0 : start_thread(progress);
	if (err)
		return err;
	engines[progress->engine_count++] = engine;
	kick(progress);
	return 0;
}

/* Polls them all, since the peer that @engine waits for may be one of them. */
static void drain(struct uet_progress *progress, struct uet_engine *engine, bool yield_lock)
{
	uet_engine_shut_down(engine);
	for (;;) {
		struct pollfd fd = { .fd = uet_engine_wait_fd(engine), .events = POLLIN };
		bool active = poll_engines(progress);

		if (uet_engine_drained(engine))
			return;
		if (active)
			continue;
		if (yield_lock)
			uet_progress_unlock(progress);
		wait_on(&fd, 1, DRAIN_WAIT_NS);
		if (yield_lock)
			uet_progress_lock(progress);
	}
}

void uet_progress_retire(struct uet_progress *progress, struct uet_engine *engine)
{
	size_t index = 0;

	drain(progress, engine, true);
	while (progress->engines[index] != engine)
		index++;
	progress->engines[index] = progress->engines[--progress->engine_count];
	/* A socket that the thread sleeps on keeps its port, even once closed. */
	while (atomic_load(&progress->sleep) == WATCHING) {
		kick(progress);
		wait_on(nullptr, 0, BLIND_WAIT_MIN_NS);
	}
}

void uet_progress_halt(struct uet_progress *progress)
{
	struct timespec limit;

	stop_thread(progress);
	/* A signal handler may have called exit() from inside one of our calls. */
	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec += HALT_LOCK_WAIT_S;
	if (pthread_mutex_timedlock(&progress->lock, &limit))
		return;
	for (size_t i = 0; i < progress->engine_count; i++)
		drain(progress, progress->engines[i], false);
	pthread_mutex_unlock(&progress->lock);
}

void uet_progress_revoke(struct uet_progress *progress, struct uet_hash *regions,
			 struct uet_region *region)
{
	uet_hash_remove(regions, &region->node);
	for (size_t i = 0; i < progress->engine_count; i++)
		uet_engine_revoke(progress->engines[i], region);
}
