/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/engine/crowd.h"

#define YIELD_AFTER_NS (50 * UET_US)
/* Being away for this long means that another has run; for the second, that it did not yield. */
#define SWITCH_NS (5 * UET_US)
#define SLICE_NS (500 * UET_US)
/* Fewer may be interrupts, or our own thread. */
#define SWITCHES_IN_A_ROW 4
#define CROWD_MEMORY_NS (100 * UET_MS)
/* Finding a hog again costs time slices. */
#define HOG_MEMORY_NS UET_SECOND

static void judge_yield(struct uet_crowd *crowd, const struct uet_crowd_poll *poll)
{
	if (poll->yielded_ns < SWITCH_NS) {
		crowd->switches = 0;
		return;
	}
	crowd->switches = MIN(crowd->switches + 1, SWITCHES_IN_A_ROW);
	if (crowd->switches == SWITCHES_IN_A_ROW)
		crowd->crowded_until_ns = poll->now_ns + CROWD_MEMORY_NS;
	crowd->absence_ns = (3 * crowd->absence_ns + MIN(poll->yielded_ns, 2 * SLICE_NS)) / 4;
	if (crowd->absence_ns >= SLICE_NS)
		crowd->hogged_until_ns = poll->now_ns + HOG_MEMORY_NS;
}

bool uet_crowd_on_poll(struct uet_crowd *crowd, const struct uet_crowd_poll *poll)
{
	uint64_t now_ns = poll->now_ns;
	bool waited_long = now_ns - crowd->active_ns > YIELD_AFTER_NS;
	/* After the application's own yield, ours would only cost it a second turn. */
	bool paused = now_ns - crowd->polled_ns >= poll->yielded_ns + SWITCH_NS;

	crowd->polled_ns = now_ns;
	if (uet_unlikely(poll->yielded_ns))
		judge_yield(crowd, poll);
	if (poll->active || !poll->owes_sends) {
		crowd->active_ns = now_ns;
		return false;
	}
	/* Many ranks together look like a hog, and would become hogs if their sends spun. */
	if (now_ns < crowd->hogged_until_ns)
		return poll->awaits_sends && !paused && waited_long;
	return uet_crowded(crowd, now_ns) ? !paused : waited_long;
}
