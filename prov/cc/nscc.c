/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The rules are the specification's. What it leaves to the operator, the round trip and the ECN
 * set-up, is measured instead; docs/congestion.md gives the reasons for each difference.
 */
#include "prov/cc/cc.h"

#include <math.h>

#define REFERENCE_BDP_BYTES 150000.0
#define SCALE_MIN 0.25
#define SCALE_MAX 4.0
#define PROPORTIONAL_PACKETS 3.0 /* alpha, as growth in one round trip at zero delay */
#define FAIR_PACKETS 0.5	 /* fi */
#define PERIODIC_PACKETS 0.3	 /* eta */
#define PERIODIC_SHARE_MAX 0.5
#define FAST_GROWTH 0.25 /* fi_scale */
#define GAMMA 0.8
#define DECREASE_FLOOR 0.5
#define ADJUST_PACKETS 8
#define QUICK_ADAPT_DELAYS 4 /* qa_threshold, in targets */
#define QUICK_ADAPT_SHIFT 3  /* qa_gate */
#define FULL_GAIN_PACKETS 16.0
#define ALL_MARKED_TARGETS 1.6
#define LEAST_GAIN_PACKETS 0.4
#define FAST_AFTER_PACKETS 4
#define AVERAGE_PACE 1.0
#define AVERAGE_MAX 0.2
#define PACED_FACTOR 0.75
#define MARKED_MIN_PACKETS 0.25

/* The specification's "a". */
static double scale(const struct uet_cc *cc)
{
	uint64_t loop_ns = MIN(cc->rtt.base_ns, UET_CREDIBLE_RTT_NS) + cc->link->jitter_ns;

	return UET_CLAMP(uet_link_bytes_in(cc->link, loop_ns) / REFERENCE_BDP_BYTES, SCALE_MIN,
			 SCALE_MAX);
}

/*
 * The unit of growth. A small window means many senders, whose steps add up; but one far below
 * a packet is seldom heard from, and must not stay there for that.
 */
static double step_bytes(const struct uet_cc *cc)
{
	double packet_bytes = cc->link->packet_bytes, packets = cc->cwnd_bytes / packet_bytes;

	if (packets < LEAST_GAIN_PACKETS)
		packets = LEAST_GAIN_PACKETS * LEAST_GAIN_PACKETS / packets;
	return scale(cc) * packet_bytes * sqrt(MIN(packets / FULL_GAIN_PACKETS, 1));
}

/* Only loss takes a window lower: delay may be our own link's, and the way back up is long. */
static double marked_min_bytes(const struct uet_cc *cc)
{
	return MARKED_MIN_PACKETS * cc->link->packet_bytes;
}

/* Under severe congestion, replaces the window by what really got through. */
static bool quick_adapt(struct uet_cc *cc, const struct uet_cc_ack *ack)
{
	struct uet_nscc *nscc = &cc->nscc;
	bool fire;

	if (ack->now_ns < nscc->interval_end_ns)
		return false;
	/* Delay alone is too noisy to justify so deep a cut. */
	fire = cc->switches_mark && nscc->interval_end_ns && !nscc->interval_starved &&
	       uet_cc_standing_delay_ns(cc) > QUICK_ADAPT_DELAYS * cc->target_ns &&
	       cc->cwnd_bytes > cc->link->packet_bytes &&
	       nscc->achieved_bytes < MIN(cc->max_cwnd_bytes >> QUICK_ADAPT_SHIFT, cc->cwnd_bytes);
	if (fire) {
		uet_cc_set_window(cc, MAX((double)nscc->achieved_bytes, marked_min_bytes(cc)));
		nscc->ignore_bytes = ack->inflight_bytes;
		nscc->increase = 0;
	}
	nscc->achieved_bytes = 0;
	nscc->interval_starved = false;
	nscc->interval_end_ns = ack->now_ns + cc->rtt.base_ns + cc->target_ns;
	return fire;
}

/* At most once in a round trip, since only then does the last cut show. */
static bool decrease(struct uet_cc *cc, double factor, uint64_t now_ns)
{
	/* A window below one packet is seldom heard from, and would be slow to undo a deep cut. */
	double least = cc->cwnd_bytes < cc->link->packet_bytes ? PACED_FACTOR : DECREASE_FLOOR;

	if (factor >= 1 || now_ns - cc->nscc.decreased_ns <= cc->rtt.smooth_ns)
		return false;
	uet_cc_set_window(cc, cc->cwnd_bytes * MAX(factor, least));
	cc->nscc.decreased_ns = now_ns;
	return true;
}

/* Marks tell every sender alike of a queue, even one that takes part of it for distance. */
static uint64_t delay_of_marks_ns(const struct uet_cc *cc)
{
	return (uint64_t)(ALL_MARKED_TARGETS * cc->nscc.marked_share * (double)cc->target_ns);
}

static uint64_t near_zero_ns(const struct uet_cc *cc)
{
	return MAX(UET_US, cc->link->jitter_ns / 4);
}

/* The queue as the rules see it, with or without ECN. */
struct signal {
	bool marked;
	uint64_t delay_ns, average_ns, target_ns;
};

static struct signal read_signal(const struct uet_cc *cc, const struct uet_cc_ack *ack)
{
	struct signal signal = { .marked = ack->marked,
				 .delay_ns = ack->delay_ns,
				 .target_ns = cc->target_ns };

	if (!cc->switches_mark) {
		signal.delay_ns = signal.average_ns = uet_cc_standing_delay_ns(cc);
		signal.target_ns = uet_cc_scaled_target_ns(cc);
		/* Credit fills the last hop's queue for a while: no cause to yield. */
		signal.marked = signal.delay_ns >= signal.target_ns && !cc->nscc.credited;
		/* One idle path is no cause to grow while the others have queues. */
		if (!signal.marked)
			signal.delay_ns = MAX(signal.delay_ns, cc->nscc.avg_delay_ns / 2);
	} else if (ack->marked || ack->delay_ns >= near_zero_ns(cc)) {
		signal.delay_ns = MAX(ack->delay_ns, delay_of_marks_ns(cc));
		signal.average_ns = MAX(cc->nscc.avg_delay_ns, delay_of_marks_ns(cc));
	}
	return signal;
}

static bool on_congestion(struct uet_cc *cc, const struct signal *signal, uint64_t now_ns)
{
	double excess_ns = (double)uet_sub_or_zero(signal->average_ns, signal->target_ns);
	uint64_t rtt_ns = cc->period_ns + MAX(signal->average_ns, cc->nscc.avg_delay_ns);
	double factor = 1 - GAMMA * excess_ns / (double)rtt_ns;

	if (cc->switches_mark)
		return decrease(cc, MAX(factor, marked_min_bytes(cc) / cc->cwnd_bytes), now_ns);
	return decrease(cc, uet_cc_limit_delay_cut(cc, factor), now_ns);
}

static void on_headroom(struct uet_cc *cc, const struct signal *signal, uint32_t bytes)
{
	/* This much of a round trip's growth is due. */
	double share = MIN((double)bytes / cc->cwnd_bytes, 1);
	struct uet_nscc *nscc = &cc->nscc;

	nscc->fast_bytes = signal->delay_ns < near_zero_ns(cc) ? nscc->fast_bytes + bytes : 0;
	if (signal->delay_ns >= signal->target_ns)
		nscc->increase += FAIR_PACKETS * share;
	else if (nscc->fast_bytes >
		 MAX(cc->cwnd_bytes, FAST_AFTER_PACKETS * cc->link->packet_bytes))
		uet_cc_set_window(cc,
				  cc->cwnd_bytes * (1 + FAST_GROWTH * MAX(scale(cc), 1) * share));
	else
		nscc->increase += PROPORTIONAL_PACKETS * share *
				  (1 - (double)signal->delay_ns / (double)signal->target_ns);
}

static void apply_increase(struct uet_cc *cc, uint64_t now_ns)
{
	struct uet_nscc *nscc = &cc->nscc;
	bool period_over = now_ns - nscc->adjusted_ns >= MAX(cc->period_ns, cc->rtt.smooth_ns);
	double step, growth;

	if (!period_over &&
	    nscc->since_adjust_bytes <= (uint64_t)ADJUST_PACKETS * cc->link->packet_bytes)
		return;
	step = step_bytes(cc);
	growth = nscc->increase * step;
	if (period_over) {
		growth += MIN(PERIODIC_PACKETS * step, PERIODIC_SHARE_MAX * cc->cwnd_bytes);
		nscc->adjusted_ns = now_ns;
	}
	uet_cc_set_window(cc, cc->cwnd_bytes + MIN(growth, cc->cwnd_bytes));
	nscc->increase = 0;
	nscc->since_adjust_bytes = 0;
}

/* About one round trip's worth, however few samples that is. */
static void average_delay(struct uet_cc *cc, const struct uet_cc_ack *ack)
{
	double weight =
		UET_CLAMP(AVERAGE_PACE * (double)ack->bytes / cc->cwnd_bytes, 0.0125, AVERAGE_MAX);

	cc->nscc.avg_delay_ns = (uint64_t)((1 - weight) * (double)cc->nscc.avg_delay_ns +
					   weight * (double)ack->delay_ns);
	cc->nscc.marked_share += weight * (ack->marked - cc->nscc.marked_share);
}

static bool on_ack(struct uet_cc *cc, const struct uet_cc_ack *ack)
{
	bool starved = uet_cc_starved(cc, ack), cut = false;
	struct uet_nscc *nscc = &cc->nscc;
	struct signal signal;

	nscc->interval_starved |= starved;
	nscc->achieved_bytes += ack->bytes;
	nscc->since_adjust_bytes += ack->bytes;
	nscc->ignore_bytes = uet_sub_or_zero(nscc->ignore_bytes, ack->bytes);
	if (!ack->timed)
		return false;

	average_delay(cc, ack);
	signal = read_signal(cc, ack);
	if (signal.marked && nscc->ignore_bytes)
		return false;
	if (quick_adapt(cc, ack))
		return true;
	if (signal.marked) {
		nscc->fast_bytes = 0;
		cut = signal.delay_ns >= signal.target_ns &&
		      on_congestion(cc, &signal, ack->now_ns);
	}
	if (starved)
		return cut;
	if (!signal.marked)
		on_headroom(cc, &signal, ack->bytes);
	apply_increase(cc, ack->now_ns);
	return cut;
}

/* What a loss leaves at least. With no queue in sight, a path is likelier at fault than we. */
static double loss_floor_bytes(struct uet_cc *cc, const struct uet_cc_loss *loss)
{
	struct uet_nscc *nscc = &cc->nscc;

	if (loss->cause != UET_LOSS_UNKNOWN || uet_cc_standing_delay_ns(cc) >= cc->target_ns / 2)
		return 0;
	if (loss->path_suspect)
		return cc->cwnd_bytes;
	if (loss->now_ns >= nscc->floor_end_ns) {
		nscc->floor_bytes = cc->cwnd_bytes * DECREASE_FLOOR;
		nscc->floor_end_ns = loss->now_ns + 2 * MAX(cc->rtt.smooth_ns, cc->period_ns);
	}
	return MIN(nscc->floor_bytes, cc->cwnd_bytes);
}

static bool on_loss(struct uet_cc *cc, const struct uet_cc_loss *loss)
{
	uint32_t packet_bytes = cc->link->packet_bytes;
	bool last_packet = cc->cwnd_bytes <= packet_bytes;

	cc->nscc.ignore_bytes = uet_sub_or_zero(cc->nscc.ignore_bytes, loss->bytes);
	if (!last_packet) {
		double floor_bytes = loss_floor_bytes(cc, loss);

		uet_cc_set_window(cc, MAX((double)cc->cwnd_bytes - loss->bytes,
					  MAX(floor_bytes, packet_bytes)));
	}
	if (loss->cause == UET_LOSS_UNKNOWN)
		return decrease(cc, uet_cc_loss_factor(cc), loss->now_ns);
	return !last_packet || decrease(cc, PACED_FACTOR, loss->now_ns);
}

static void init(struct uet_cc *cc)
{
	cc->nscc = (struct uet_nscc){};
}

static uint8_t pick_path(struct uet_cc *cc, uint64_t now_ns)
{
	return uet_cc_weighs_paths(cc) ? uet_paths_pick_weighted(&cc->paths, now_ns)
				       : uet_paths_pick_recycled(&cc->paths, now_ns);
}

const struct uet_cc_ops uet_nscc_ops = {
	.init = init,
	.on_ack = on_ack,
	.on_loss = on_loss,
	.pick_path = pick_path,
};

/* The first answer opens the PDC. From then on credit, not the window, looks after the last hop. */
static bool on_ack_with_credit(struct uet_cc *cc, const struct uet_cc_ack *ack)
{
	if (!cc->nscc.credited)
		uet_cc_set_window(cc, uet_cc_first_window_bytes(cc->link));
	cc->nscc.credited = true;
	return on_ack(cc, ack);
}

static bool on_loss_with_credit(struct uet_cc *cc, const struct uet_cc_loss *loss)
{
	return !(cc->nscc.credited && loss->cause == UET_LOSS_TRIMMED_LAST_HOP) &&
	       on_loss(cc, loss);
}

/* Credit shares out the receiver's link but cannot see the core, so NSCC runs beside it. */
const struct uet_cc_ops uet_rccc_ops = {
	.needs_credit = true,
	.init = init,
	.on_ack = on_ack_with_credit,
	.on_loss = on_loss_with_credit,
	.pick_path = pick_path,
};
