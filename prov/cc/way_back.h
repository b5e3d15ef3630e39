/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How much of a round trip the answer spent in queues. That part is the peer's own traffic, and
 * sending less would not shorten it. Answers carry the peer's clock, whose offset is unknown and
 * drifts, so only transit times above the lowest one of late mean anything.
 */
#pragma once

#include "common/base.h"

#define UET_TICK_NS 512

struct uet_way_back {
	uint32_t floor_ns; /* the lowest transit time and the clocks' offset, modulo their period */
	uint32_t smooth_ns; /* of the results */
	uint64_t sampled_ns;
};

/*
 * The answer left when the peer's clock showed @left_ticks, and @queued_ns is the whole round
 * trip's delay. In doubt the result is too low, so that the sender takes the blame.
 */
uint64_t uet_way_back_queued_ns(struct uet_way_back *way, uint16_t left_ticks, uint64_t arrival_ns,
				uint64_t queued_ns);
