/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/cc/rtt.h"

#include "prov/cc/link.h"

#define EPOCH_NS (2 * UET_SECOND)
#define OUTLIER_RTTS 3

static void track_floor(struct uet_rtt_floor *floor, const struct uet_rtt_sample *sample)
{
	/* A marked packet has stood in a queue, which must not be taken for distance. */
	if (uet_unlikely(!floor->measured)) {
		floor->measured = !sample->marked;
		floor->ns = sample->marked ? UET_REFERENCE_RTT_NS : sample->ns;
	}
	if (sample->now_ns >= floor->epoch_end_ns) {
		if (floor->epoch_calm && floor->measured)
			floor->ns = floor->epoch_lowest_ns;
		floor->epoch_end_ns = sample->now_ns + EPOCH_NS;
		floor->epoch_lowest_ns = sample->ns;
		floor->epoch_calm = false;
	}
	floor->epoch_calm |= sample->calm && !sample->marked;
	floor->epoch_lowest_ns = MIN(floor->epoch_lowest_ns, sample->ns);
	floor->ns = MIN(floor->ns, floor->epoch_lowest_ns);
}

uint64_t uet_rtt_sample(struct uet_rtt *rtt, const struct uet_rtt_sample *sample)
{
	struct uet_rtt_floor *floor = sample->full ? &rtt->full_packets : &rtt->short_packets;
	uint64_t usual_ns, error_ns;

	if (!rtt->base_ns)
		rtt->smooth_ns = sample->ns;
	rtt->latest_ns = sample->ns;
	track_floor(floor, sample);
	rtt->base_ns = rtt->full_packets.ns ?: floor->ns;

	/* One slow path among many must not set the pace at which all are judged. */
	usual_ns = MIN(sample->ns, OUTLIER_RTTS * rtt->smooth_ns);
	error_ns = MAX(usual_ns, rtt->smooth_ns) - MIN(usual_ns, rtt->smooth_ns);
	rtt->spread_ns = (7 * rtt->spread_ns + error_ns) / 8;
	rtt->smooth_ns = (7 * rtt->smooth_ns + usual_ns + 7) / 8;
	return sample->ns - MIN(floor->ns, rtt->base_ns);
}
