/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Who drives the engines of one domain.
 *
 * Locking: one mutex guards the engines and everything that they touch, which is every object of
 * the domain. Whoever holds it may make progress: normally the application, from inside its calls.
 * A background thread takes over when the calls stop, and sleeps in the kernel when nothing is due.
 */
#pragma once

#include "prov/engine/engine.h"

struct uet_progress;

/* Returns 0 or a negative errno. The thread starts with the first engine. */
[[nodiscard]] int uet_progress_create(struct uet_progress **created);
/* Every engine must have been retired. */
void uet_progress_destroy(struct uet_progress *progress);

/* Before the library is unloaded: stops the thread for good, and drains any engines left. */
void uet_progress_halt(struct uet_progress *progress);

void uet_progress_lock(struct uet_progress *progress);
/* Also wakes the thread if it would otherwise sleep through work that has just been posted. */
void uet_progress_unlock(struct uet_progress *progress);

/* All that follow need the lock. */

/* Begins to drive a started engine. Returns 0 or a negative errno. */
[[nodiscard]] int uet_progress_attach(struct uet_progress *progress, struct uet_engine *engine);
/* Shuts an attached engine down, waits for it to drain, and lets go of it. May drop the lock. */
void uet_progress_retire(struct uet_progress *progress, struct uet_engine *engine);

/* Polls every engine once. Returns whether any packet came or went. */
bool uet_progress_poll(struct uet_progress *progress);

/* Whether the last poll was a moment ago, and left nothing for the next to do. */
bool uet_progress_just_polled(const struct uet_progress *progress);

/* Stands in for a poll that the caller is sparing itself; see uet_engine_flush(). */
void uet_progress_flush(struct uet_progress *progress);

/* Says that the caller is about to sleep on a uet_signal, so the thread must take over now. */
void uet_progress_hand_over(struct uet_progress *progress);

/* Takes @region out of @regions; no engine touches its memory afterwards. */
void uet_progress_revoke(struct uet_progress *progress, struct uet_hash *regions,
			 struct uet_region *region);
