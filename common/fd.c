/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/fd.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* Held across fork(), so that the child sees a whole list. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int *adopted;
static size_t adopted_count;
static unsigned int generation;
static int atfork_error;

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
	pthread_mutex_unlock(&lock);
}

static void enter_child(void)
{
	while (adopted_count)
		close(adopted[--adopted_count]);
	generation++;
	drop_lock();
}

/* The C library forgets these handlers if we are unloaded. */
[[gnu::constructor]] static void watch_forks(void)
{
	atfork_error = pthread_atfork(take_lock, drop_lock, enter_child);
}

void uet_fd_forget_all(void)
{
	/* A signal handler may have called exit() with the lock held. */
	if (pthread_mutex_trylock(&lock))
		return;
	free(adopted);
	adopted = nullptr;
	adopted_count = 0;
	drop_lock();
}

int uet_fd_adopt(int fd)
{
	int *grown;

	if (fd < 0)
		return -errno;
	take_lock();
	grown = atfork_error ? nullptr : reallocarray(adopted, adopted_count + 1, sizeof(*adopted));
	if (grown) {
		adopted = grown;
		adopted[adopted_count++] = fd;
	}
	drop_lock();
	if (grown)
		return fd;
	close(fd);
	return -ENOMEM;
}

/* In a child, an inherited number is not on the list, and may by now be the application's. */
void uet_fd_close(int fd)
{
	take_lock();
	for (size_t i = 0; i < adopted_count; i++) {
		if (adopted[i] == fd) {
			adopted[i] = adopted[--adopted_count];
			close(fd);
			break;
		}
	}
	if (!adopted_count) {
		free(adopted);
		adopted = nullptr;
	}
	drop_lock();
}

unsigned int uet_fork_generation(void)
{
	return generation;
}
