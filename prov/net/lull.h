/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * When to look at a second source of packets that costs a system call, beside one that costs
 * none: at every poll while it has traffic, and only now and then in a lull.
 */
#pragma once

#include "common/base.h"

#define UET_LULL_AFTER_NS (2 * UET_MS)
#define UET_LULL_LOOK_NS (50 * UET_US)

/* Zeroed, it is due. */
struct uet_lull {
	uint64_t begins_ns;
	uint64_t look_at_ns;
};

static inline void uet_lull_note_traffic(struct uet_lull *lull, uint64_t now_ns)
{
	lull->begins_ns = now_ns + UET_LULL_AFTER_NS;
}

static inline void uet_lull_look_next_time(struct uet_lull *lull)
{
	lull->look_at_ns = 0;
}

static inline bool uet_lull_should_look(struct uet_lull *lull, uint64_t now_ns)
{
	if (now_ns >= lull->begins_ns && now_ns < lull->look_at_ns)
		return false;
	lull->look_at_ns = now_ns + UET_LULL_LOOK_NS;
	return true;
}
