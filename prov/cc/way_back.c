/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/cc/way_back.h"

#define PERIOD_NS ((uint32_t)UET_TICK_NS << 16)
/* The floor rises by about 0.1%, which is what two clocks drift apart while NTP slews both. */
#define DRIFT_SHIFT 10
/* Rounding alone would make flows that share a queue see different delays. */
#define ROUNDING_NS (2 * UET_TICK_NS)

uint64_t uet_way_back_queued_ns(struct uet_way_back *way, uint16_t left_ticks, uint64_t arrival_ns,
				uint64_t queued_ns)
{
	uint32_t transit_ns = (uint32_t)arrival_ns - (uint32_t)left_ticks * UET_TICK_NS;
	uint32_t excess_ns;

	if (queued_ns >= PERIOD_NS / 4)
		return 0;
	way->floor_ns += (arrival_ns >> DRIFT_SHIFT) - (way->sampled_ns >> DRIFT_SHIFT);
	excess_ns = (transit_ns - way->floor_ns) % PERIOD_NS;
	/* So much means less than none, or that the floor is stale. */
	if (excess_ns >= PERIOD_NS / 2 || !way->sampled_ns)
		excess_ns = 0;
	excess_ns = MIN(excess_ns, queued_ns);
	way->floor_ns = transit_ns - excess_ns;
	way->sampled_ns = arrival_ns;
	excess_ns = uet_sub_or_zero(excess_ns, ROUNDING_NS);
	way->smooth_ns = (31 * way->smooth_ns + excess_ns) / 32;
	return excess_ns;
}
