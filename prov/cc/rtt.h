/* SPDX-License-Identifier: BSD-2-Clause */
/* Round trips through the fabric to one peer, over all paths, with the peer's own time left out. */
#pragma once

#include "common/base.h"

/* The lowest round trip. It may rise after a route change, but only from an epoch that saw calm. */
struct uet_rtt_floor {
	uint64_t ns; /* 0 until the first sample */
	uint64_t epoch_end_ns, epoch_lowest_ns;
	bool epoch_calm;
	bool measured; /* otherwise every sample was marked, and it is only a guess */
};

struct uet_rtt {
	uint64_t base_ns; /* with empty queues, of full packets if any were sent; 0 at first */
	uint64_t smooth_ns, latest_ns;
	uint64_t spread_ns; /* mean deviation; mostly how much the paths differ */
	/* On slow links a full packet takes far longer than a short one, and that is no queue. */
	struct uet_rtt_floor short_packets, full_packets;
};

struct uet_rtt_sample {
	uint64_t ns, now_ns;
	bool full, marked;
	bool calm; /* we were adding next to nothing to any queue */
};

/* Returns how much of the sample was spent in queues. */
uint64_t uet_rtt_sample(struct uet_rtt *rtt, const struct uet_rtt_sample *sample);

/* Where samples are few, the average is slow to forget a queue that has gone. */
static inline uint64_t uet_rtt_present_ns(const struct uet_rtt *rtt)
{
	return MIN(rtt->smooth_ns, 2 * rtt->latest_ns);
}
