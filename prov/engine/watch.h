/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keeps the live counters and the event ring of common/live.h. It samples the flows a few times a
 * second, but not once they have gone still. observe.h counts the packets.
 */
#pragma once

#include "common/live.h"
#include "common/timer.h"

struct uet_contact;
struct uet_engine;

struct uet_watch {
	struct uet_live *live;
	int fd;	    /* negative if nobody can see the memory */
	bool still; /* somebody can, and no sample is due */
	struct uet_timer timer;
	bool taken[UET_LIVE_PEERS];
	size_t taken_count;
};

/* Needs the engine's address. Returns 0 or -ENOMEM; call fini even then. */
[[nodiscard]] int uet_watch_init(struct uet_engine *engine, bool visible);
void uet_watch_fini(struct uet_watch *watch);

void uet_watch_add_contact(struct uet_watch *watch, struct uet_contact *contact);
void uet_watch_remove_contact(struct uet_watch *watch, struct uet_contact *contact);

[[gnu::cold]] void uet_watch_schedule(struct uet_watch *watch);

/* Says that something has changed which the next sample should show. */
static inline void uet_watch_stir(struct uet_watch *watch)
{
	if (uet_unlikely(watch->still))
		uet_watch_schedule(watch);
}
