/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * When an application that waits in our calls should give up its CPU. With more ranks than CPUs,
 * the peer that is to acknowledge a send may need ours, and Open MPI spins in a blocking send even
 * when told to yield. But a yield to a process that never yields back loses a whole time slice.
 */
#pragma once

#include "common/base.h"

/* Zeroed, it has the CPU to itself. */
struct uet_crowd {
	uint64_t polled_ns, active_ns;
	uint64_t crowded_until_ns; /* yields let others run */
	uint64_t hogged_until_ns;  /* for whole time slices */
	uint64_t absence_ns;	   /* the average of the yields that let others run */
	unsigned int switches;	   /* such yields in a row */
};

struct uet_crowd_poll {
	uint64_t now_ns;
	uint64_t yielded_ns; /* how long a yield since the last poll took; or 0 */
	bool active;	     /* a packet came or went */
	bool owes_sends;     /* some are unacknowledged */
	bool awaits_sends;   /* and complete only then */
};

/* Call for each of the application's polls. Returns whether to yield after it. */
bool uet_crowd_on_poll(struct uet_crowd *crowd, const struct uet_crowd_poll *poll);

static inline bool uet_crowded(const struct uet_crowd *crowd, uint64_t now_ns)
{
	return now_ns < crowd->crowded_until_ns;
}
