/* SPDX-License-Identifier: BSD-2-Clause */
/* What is known of the way to a peer before any packet has taken it. */
#pragma once

#include "common/base.h"

/* The round trip of the network for which NSCC's constants are given. */
#define UET_REFERENCE_RTT_NS (12 * UET_US)
/* A longer round trip is more likely somebody's queue than distance. */
#define UET_CREDIBLE_RTT_NS (4 * UET_REFERENCE_RTT_NS)

struct uet_link {
	uint64_t bits_per_s; /* of our own link; the bottleneck may be far slower */
	uint64_t jitter_ns;  /* delay that the hosts add, and that must not pass for congestion */
	uint64_t wall_offset_ns; /* takes our clock to the one that hosts have in common */
	uint32_t packet_bytes;	 /* nominal size of a full packet */
	uint32_t train_bytes; /* the most that one send carries on one path; 0 if sends are free */
	uint32_t reserved_bytes; /* in shared memory, the room that is ours alone; otherwise 0 */
	bool rate_is_true;	 /* the link is no faster than bits_per_s */
};

static inline uint64_t uet_link_time_ns(const struct uet_link *link, uint64_t bytes)
{
	return bytes * 8 * UET_SECOND / link->bits_per_s;
}

static inline double uet_link_bytes_in(const struct uet_link *link, uint64_t duration_ns)
{
	return (double)link->bits_per_s / 8 * (double)duration_ns / UET_SECOND;
}
