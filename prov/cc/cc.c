/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/cc/cc.h"

#include <math.h>

/* The scaled target rises by this many times itself as the window falls from one to the other. */
#define SCALING_RANGE 8.0
#define SCALING_FROM_PACKETS 256.0
#define SCALING_TO_PACKETS 0.1
#define TRIMMING_TARGET_RTTS 0.75
/* A longer base round trip is more likely a queue that the flow began behind. */
#define TARGET_MAX_NS (500 * UET_US)
#define LONG_QUEUE_TARGETS 2
#define WAY_BACK_TARGETS_MAX 4
#define FIRST_WINDOW_BDPS 1.0
#define CEILING_BDPS 1.5
#define FIRST_WINDOW_MIN_PACKETS 8
#define CEILING_MIN_SENDS 16
#define CEILING_MAX_BYTES (64.0 * UET_MIB)
#define PROMPT_RTTS 2
#define LOSS_REST_RTTS 16
#define TRIM_REST_RTTS 4

static const struct uet_cc_ops *const algorithms[UET_CC_COUNT] = {
	[UET_CC_NSCC] = &uet_nscc_ops,
	[UET_CC_RCCC] = &uet_rccc_ops,
	[UET_CC_FALCON] = &uet_falcon_ops,
};

static void tune(struct uet_cc *cc, uint64_t base_ns)
{
	const struct uet_link *link = cc->link;
	/* The window must span both hosts' loops too, or a short round trip would starve it. */
	uint64_t loop_ns = base_ns + 4 * link->jitter_ns + cc->rival.target_ns;
	double floor = (double)CEILING_MIN_SENDS * MAX(link->train_bytes, link->packet_bytes);
	uint64_t target_ns =
		cc->switches_trim ? (uint64_t)(TRIMMING_TARGET_RTTS * (double)base_ns) : base_ns;

	cc->target_ns = MAX(MIN(target_ns, TARGET_MAX_NS), link->jitter_ns * 3 / 2);
	cc->period_ns = base_ns + link->jitter_ns;
	cc->max_cwnd_bytes = (uint32_t)UET_CLAMP(CEILING_BDPS * uet_link_bytes_in(link, loop_ns),
						 floor, CEILING_MAX_BYTES);
}

uint32_t uet_cc_first_window_bytes(const struct uet_link *link)
{
	return (uint32_t)MAX(FIRST_WINDOW_BDPS * uet_link_bytes_in(link, UET_REFERENCE_RTT_NS),
			     (double)FIRST_WINDOW_MIN_PACKETS * link->packet_bytes);
}

void uet_cc_init(struct uet_cc *cc, enum uet_cc_kind kind, const struct uet_link *link,
		 uint32_t paths)
{
	*cc = (struct uet_cc){ .ops = algorithms[kind],
			       .link = link,
			       .receiver_bytes = UINT32_MAX,
			       .rival.window_bytes = UINT32_MAX };
	uet_paths_init(&cc->paths, paths);
	tune(cc, UET_REFERENCE_RTT_NS);
	uet_cc_set_window(cc, uet_cc_first_window_bytes(link));
	cc->ops->init(cc);
}

static void obey_receiver(struct uet_cc *cc, const struct uet_cc_ack *ack)
{
	uint32_t packet_bytes = cc->link->packet_bytes;

	if (ack->penalty)
		cc->receiver_bytes = MAX(
			packet_bytes, uet_sub_or_zero(MIN(cc->receiver_bytes, ack->inflight_bytes),
						      (uint64_t)ack->bytes * ack->penalty / 128));
	else if (ack->restore)
		cc->receiver_bytes = UINT32_MAX;
}

/* The first window had to guess the round trip. */
static void correct_first_window(struct uet_cc *cc)
{
	double bytes = uet_link_bytes_in(cc->link, MIN(cc->rtt.base_ns, UET_CREDIBLE_RTT_NS));

	if (!cc->switches_mark && !cc->rival.was_cut)
		uet_cc_set_window(cc, MAX(cc->cwnd_bytes, FIRST_WINDOW_BDPS * bytes));
}

static void begin_round(struct uet_cc *cc, const struct uet_cc_ack *ack)
{
	bool first = !cc->round_end_ns;

	cc->last_round_lowest_ns = cc->round_lowest_ns;
	cc->round_lowest_ns = ack->delay_ns;
	cc->round_end_ns = ack->now_ns + MAX(cc->rtt.smooth_ns, cc->period_ns);
	tune(cc, cc->rtt.base_ns);
	if (first)
		correct_first_window(cc);
}

static bool note_cut(struct uet_cc *cc, bool cut)
{
	cc->rival.was_cut |= cut;
	return cut;
}

bool uet_cc_on_ack(struct uet_cc *cc, const struct uet_cc_ack *ack)
{
	obey_receiver(cc, ack);
	cc->switches_mark |= ack->marked;
	if (ack->timed) {
		if (ack->now_ns >= cc->round_end_ns)
			begin_round(cc, ack);
		cc->round_lowest_ns = MIN(cc->round_lowest_ns, ack->delay_ns);
		cc->met_long_queue |= ack->delay_ns >= LONG_QUEUE_TARGETS * cc->target_ns;
		if (cc->rtt.latest_ns <= PROMPT_RTTS * cc->rtt.smooth_ns)
			cc->paths.proven = ack->entropy;
		uet_rival_on_ack(cc, ack);
	}
	return note_cut(cc, cc->ops->on_ack(cc, ack));
}

bool uet_cc_on_loss(struct uet_cc *cc, const struct uet_cc_loss *loss)
{
	uint64_t rtt_ns = MAX(cc->rtt.smooth_ns, cc->period_ns);

	cc->switches_trim |= loss->cause != UET_LOSS_UNKNOWN;
	if (loss->cause == UET_LOSS_UNKNOWN)
		uet_paths_on_trouble(&cc->paths, loss->entropy, UET_PATH_LOSSY,
				     LOSS_REST_RTTS * rtt_ns, loss->now_ns);
	else if (loss->cause == UET_LOSS_TRIMMED)
		uet_paths_on_trouble(&cc->paths, loss->entropy, UET_PATH_CONGESTED,
				     TRIM_REST_RTTS * rtt_ns, loss->now_ns);
	return note_cut(cc, cc->ops->on_loss(cc, loss));
}

double uet_cc_loss_factor(const struct uet_cc *cc)
{
	double standing_ns = (double)uet_cc_standing_delay_ns(cc);

	return 1 - MIN(standing_ns / (double)MAX(cc->rtt.smooth_ns, cc->period_ns), 1) / 2;
}

uint64_t uet_cc_scaled_target_ns(const struct uet_cc *cc)
{
	double from = 1 / sqrt(SCALING_FROM_PACKETS), to = 1 / sqrt(SCALING_TO_PACKETS);
	double smallness =
		(sqrt((double)cc->link->packet_bytes / cc->cwnd_bytes) - from) / (to - from);
	double factor = 1 + SCALING_RANGE * UET_CLAMP(smallness, 0, 1);
	/* ACKs that queue come in clumps, and our queue must last from one clump to the next. */
	uint64_t clumps_ns = MIN(cc->way_back.smooth_ns, WAY_BACK_TARGETS_MAX * cc->target_ns);

	return MAX((uint64_t)((double)cc->target_ns * factor) + clumps_ns, cc->rival.target_ns);
}
