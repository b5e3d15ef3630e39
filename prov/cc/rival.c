/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/cc/cc.h"

#define TERM_NS (500 * UET_MS)
/* Longer than the error of clocks that NTP keeps on one network. */
#define LULL_MIN_NS (3 * UET_MS)
#define LULL_MAX_NS (100 * UET_MS)
#define LULL_RTTS 4
#define LULL_DIVISOR 8

static void begin_term(struct uet_cc *cc, uint64_t now_ns)
{
	uint64_t start_ns = now_ns - (now_ns + cc->link->wall_offset_ns) % TERM_NS;
	uint64_t lull_ns = UET_CLAMP(LULL_RTTS * cc->rtt.smooth_ns, LULL_MIN_NS, LULL_MAX_NS);
	struct uet_rival *rival = &cc->rival;
	/* A new flow has not yet learnt whether the switches mark. */
	bool congested = rival->next_term_ns && (rival->was_cut || rival->target_ns ||
						 uet_cc_standing_delay_ns(cc) >= cc->target_ns / 2);

	rival->next_term_ns = start_ns + TERM_NS;
	rival->was_cut = false;
	/* A rival's queue comes and goes, so the allowance fades rather than ends. */
	rival->target_ns = rival->target_ns > cc->target_ns ? rival->target_ns / 2 : 0;
	/* Switches that mark hold TCP's queue down too, and credit does not yield to delay. */
	if (cc->switches_mark || cc->ops->needs_credit || !congested ||
	    now_ns >= start_ns + lull_ns)
		return;
	/* Paced flows empty a queue at half their rate, and at less would take no sample. */
	rival->window_bytes =
		MAX(cc->cwnd_bytes / LULL_DIVISOR, MIN(cc->cwnd_bytes, cc->link->packet_bytes) / 2);
	rival->settled_ns = start_ns + lull_ns / 3;
	rival->end_ns = start_ns + lull_ns;
	rival->before_ns = uet_sub_or_zero(cc->rtt.smooth_ns, cc->rtt.base_ns);
	rival->lowest_ns = uet_cc_standing_delay_ns(cc);
	rival->sampled = false;
}

static void judge(struct uet_cc *cc)
{
	struct uet_rival *rival = &cc->rival;

	if (rival->sampled && rival->lowest_ns > MAX(rival->before_ns / 4,
						     cc->link->jitter_ns + UET_REFERENCE_RTT_NS))
		rival->target_ns = cc->rtt.base_ns + 2 * rival->lowest_ns;
	rival->end_ns = 0;
}

void uet_rival_on_ack(struct uet_cc *cc, const struct uet_cc_ack *ack)
{
	uint64_t sent_ns = ack->now_ns - cc->rtt.latest_ns;
	struct uet_rival *rival = &cc->rival;

	if (uet_unlikely(rival->end_ns)) {
		rival->lowest_ns = MIN(rival->lowest_ns, ack->delay_ns);
		rival->sampled |= sent_ns >= rival->settled_ns && sent_ns < rival->end_ns;
		if (ack->now_ns >= rival->end_ns)
			rival->window_bytes = UINT32_MAX;
		if (sent_ns >= rival->end_ns)
			judge(cc);
	} else if (uet_unlikely(ack->now_ns >= rival->next_term_ns)) {
		begin_term(cc, ack->now_ns);
	}
}
