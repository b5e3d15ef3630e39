/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a blocked caller sleeps on: a condition variable for our own waits, and an eventfd for
 * applications that ask for one. Thread-safe, and its lock is taken after any other.
 */
#pragma once

#include "common/base.h"

#include <pthread.h>
#include <stdatomic.h>

struct uet_bell {
	pthread_mutex_t lock;
	pthread_cond_t rung;
	atomic_uint rings;
	int fd; /* -1 until asked for */
};

void uet_bell_init(struct uet_bell *bell);
void uet_bell_fini(struct uet_bell *bell);

/* Wakes every sleeper, and makes the descriptor readable. */
void uet_bell_ring(struct uet_bell *bell);

/* Returns the descriptor or a negative errno. */
[[nodiscard]] int uet_bell_fd(struct uet_bell *bell);
/* Makes the descriptor unreadable until the next ring. */
void uet_bell_reset(struct uet_bell *bell);

/*
 * Calls @attempt until it succeeds, or until @timeout_ms has passed in full; a negative one never
 * does. If told @will_sleep, an attempt that fails must see to it that a change rings @bell.
 */
bool uet_bell_await(struct uet_bell *bell, int timeout_ms,
		    bool (*attempt)(void *arg, bool will_sleep), void *arg);
