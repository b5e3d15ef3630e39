/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/cc/cc.h"

#define GROWTH_PACKETS 1.0
#define GROWTH_DIVISOR 8.0
#define BETA 0.8
#define DECREASE_FLOOR 0.5
#define CONGESTED_ROUNDS_TO_MOVE 5

static struct uet_subflow *on_path(struct uet_falcon *falcon, uint8_t entropy)
{
	for (size_t i = 0; i < falcon->count; i++)
		if (falcon->subflows[i].entropy == entropy)
			return &falcon->subflows[i];
	return nullptr;
}

static void move(struct uet_cc *cc, struct uet_subflow *subflow, uint64_t now_ns)
{
	for (size_t tries = 0; tries <= UET_FALCON_SUBFLOWS; tries++) {
		uint8_t entropy = uet_paths_explore(&cc->paths, now_ns);

		if (!on_path(&cc->falcon, entropy)) {
			subflow->entropy = entropy;
			break;
		}
	}
	subflow->congested_rounds = 0;
	subflow->lowest_delay_ns = 0;
}

/* Adds the windows up, and keeps them in proportion if the sum is out of bounds. */
static void sum_windows(struct uet_cc *cc)
{
	struct uet_falcon *falcon = &cc->falcon;
	double sum = 0;

	for (size_t i = 0; i < falcon->count; i++)
		sum += falcon->subflows[i].cwnd_bytes;
	uet_cc_set_window(cc, sum);
	for (size_t i = 0; i < falcon->count; i++)
		falcon->subflows[i].cwnd_bytes =
			MAX(falcon->subflows[i].cwnd_bytes * cc->cwnd_bytes / sum,
			    cc->cwnd_bytes / 64.0);
}

static bool decrease(struct uet_cc *cc, struct uet_subflow *subflow, double factor, uint64_t now_ns)
{
	if (factor >= 1 || now_ns - subflow->decreased_ns <= cc->rtt.smooth_ns)
		return false;
	subflow->cwnd_bytes *= MAX(factor, DECREASE_FLOOR);
	subflow->decreased_ns = now_ns;
	return true;
}

/* Returns the subflow's standing delay. */
static double track_delay(struct uet_cc *cc, struct uet_subflow *subflow,
			  const struct uet_cc_ack *ack)
{
	if (ack->now_ns >= subflow->round_end_ns) {
		bool congested = subflow->lowest_delay_ns > cc->target_ns;

		subflow->congested_rounds = congested ? subflow->congested_rounds + 1 : 0;
		if (subflow->congested_rounds == CONGESTED_ROUNDS_TO_MOVE)
			move(cc, subflow, ack->now_ns);
		subflow->last_lowest_delay_ns = subflow->lowest_delay_ns;
		subflow->lowest_delay_ns = ack->delay_ns;
		subflow->round_end_ns = ack->now_ns + MAX(cc->rtt.smooth_ns, cc->period_ns);
	}
	subflow->lowest_delay_ns = MIN(subflow->lowest_delay_ns, ack->delay_ns);
	/* A paced subflow's last round is long past. */
	if (cc->cwnd_bytes < cc->link->packet_bytes)
		return (double)subflow->lowest_delay_ns;
	return (double)MIN(subflow->lowest_delay_ns, subflow->last_lowest_delay_ns);
}

static bool on_ack(struct uet_cc *cc, const struct uet_cc_ack *ack)
{
	struct uet_falcon *falcon = &cc->falcon;
	struct uet_subflow *subflow = ack->timed ? on_path(falcon, ack->entropy) : nullptr;
	double packet_bytes = cc->link->packet_bytes, delay_ns, excess_ns, share;
	bool cut = false;

	falcon->untimed_bytes = MIN(falcon->untimed_bytes + ack->bytes, cc->cwnd_bytes);
	if (!subflow)
		return false;
	share = (double)falcon->untimed_bytes / cc->cwnd_bytes;
	falcon->untimed_bytes = 0;
	delay_ns = track_delay(cc, subflow, ack);
	excess_ns = delay_ns - (double)uet_cc_scaled_target_ns(cc);
	if (excess_ns > 0 && cc->cwnd_bytes >= packet_bytes)
		cut = decrease(
			cc, subflow,
			uet_cc_limit_delay_cut(
				cc, 1 - BETA * excess_ns / (delay_ns + (double)cc->period_ns)),
			ack->now_ns);
	else if (!uet_cc_starved(cc, ack))
		subflow->cwnd_bytes += share * MIN(falcon->count * GROWTH_PACKETS * packet_bytes,
						   cc->cwnd_bytes / GROWTH_DIVISOR);
	sum_windows(cc);
	return cut;
}

static bool on_loss(struct uet_cc *cc, const struct uet_cc_loss *loss)
{
	struct uet_subflow *subflow = on_path(&cc->falcon, loss->entropy);
	bool trimmed = loss->cause != UET_LOSS_UNKNOWN, cut;

	if (!subflow)
		return false;
	cut = decrease(cc, subflow, trimmed ? DECREASE_FLOOR : uet_cc_loss_factor(cc),
		       loss->now_ns);
	if (!trimmed)
		move(cc, subflow, loss->now_ns);
	sum_windows(cc);
	return cut;
}

static uint8_t pick_path(struct uet_cc *cc, uint64_t now_ns)
{
	struct uet_falcon *falcon = &cc->falcon;
	struct uet_subflow *next = falcon->subflows;
	double sum = 0;

	for (struct uet_subflow *it = next; it < falcon->subflows + falcon->count; it++) {
		it->turn += it->cwnd_bytes;
		sum += it->cwnd_bytes;
		if (it->turn > next->turn)
			next = it;
	}
	next->turn -= sum;
	return next->entropy;
}

static void init(struct uet_cc *cc)
{
	struct uet_falcon *falcon = &cc->falcon;

	*falcon = (struct uet_falcon){ .count = MIN(cc->paths.limit, UET_FALCON_SUBFLOWS) };
	for (uint8_t i = 0; i < falcon->count; i++)
		falcon->subflows[i] =
			(struct uet_subflow){ .cwnd_bytes = (double)cc->cwnd_bytes / falcon->count,
					      .entropy = i };
}

const struct uet_cc_ops uet_falcon_ops = {
	.init = init,
	.on_ack = on_ack,
	.on_loss = on_loss,
	.pick_path = pick_path,
};
