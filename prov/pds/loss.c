/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Loss is found by evidence, never by a timer: a packet is lost when one sent well after it has
 * arrived (RACK). The timer only sends a small probe to be that later packet. So a host that
 * stalls, ours or the peer's, causes no resends.
 */
#include "prov/pds/initiator.h"

#define FIRST_WAIT_RTTS 8
#define LAGS_TO_WAIT 4
#define SLACK_MAX_RTTS 2
/* Credit comes when the receiver has served its other senders. */
#define CREDIT_WAIT_RTTS 64
#define PROBE_WAIT_MAX_NS (500 * UET_MS)
#define PROBES_AT_ONCE 3
/* With a smaller share of the receiver's buffer, many senders' probes could overflow it. */
#define ROOM_FOR_PROBES_BYTES (64 * UET_KIB)
#define TRIES_WITHOUT_BACKOFF 6
/* A peer that answers but takes nothing is asked ever less often too. */
#define ANSWERED_TRIES_EACH 3
/* So that our own long stall, in which no probe left, is not blamed on the peer. */
#define PROBES_BEFORE_BLAME 8
#define WARN_AFTER_NS (10 * UET_SECOND)
#define IDLE_CLOSE_NS (10 * UET_SECOND)
#define CLOSE_TRIES 8
#define EXTRA_REORDER_MAX_TIMES 2
/* With more allowance learnt than this, even one path may be reordering. */
#define IN_ORDER_BELOW_NS UET_US

static uint64_t plain_reorder_ns(const struct uet_flow *flow)
{
	uint64_t base_ns = flow->cc.rtt.base_ns ? flow->cc.rtt.base_ns : UET_REFERENCE_RTT_NS;

	return MAX(base_ns, flow->link.jitter_ns) + 4 * flow->cc.rtt.spread_ns;
}

/* By how much a packet may be overtaken and still come. It has to cover the paths' differences. */
static uint64_t reorder_ns(const struct uet_flow *flow)
{
	return plain_reorder_ns(flow) + flow->extra_reorder_ns;
}

/* The same, for what is not worth a long wait however unlike the paths are. */
static uint64_t slack_ns(const struct uet_flow *flow, uint64_t rtt_ns)
{
	uint64_t loop_ns = MAX(rtt_ns + flow->link.jitter_ns, UET_REFERENCE_RTT_NS);

	return MIN(reorder_ns(flow), SLACK_MAX_RTTS * loop_ns);
}

/* With nothing else to send, a needless resend costs little, and a wait holds up the job. */
static uint64_t allowance_ns(const struct uet_flow *flow)
{
	return flow->backlog_bytes ? reorder_ns(flow) : slack_ns(flow, flow->cc.rtt.smooth_ns);
}

void uet_initiator_on_needless_resend(struct uet_initiator *initiator)
{
	struct uet_flow *flow = initiator->flow;

	flow->extra_reorder_ns = MIN(flow->extra_reorder_ns + reorder_ns(flow) / 4,
				     EXTRA_REORDER_MAX_TIMES * plain_reorder_ns(flow));
}

void uet_initiator_queue_resend(struct uet_initiator *initiator, struct uet_sent *sent)
{
	uet_initiator_withdraw(initiator, sent);
	sent->lost = true;
	/* What keeps failing goes first, so that the cause is found out soon. */
	uet_list_insert_after(sent->losses > 1 ? &initiator->lost : initiator->lost.prev,
			      &sent->link);
	initiator->flow->backlog_bytes += uet_sent_bytes(sent);
}

void uet_initiator_on_loss(struct uet_initiator *initiator, struct uet_sent *sent,
			   enum uet_loss_cause cause, uint64_t now_ns)
{
	struct uet_flow *flow = initiator->flow;

	flow->live->paths[sent->entropy].losses++;
	uet_initiator_queue_resend(initiator, sent);
	flow->pds->counters->window_decreases += uet_cc_on_loss(
		&flow->cc, &(struct uet_cc_loss){ .now_ns = now_ns,
						  .bytes = uet_sent_bytes(sent),
						  .entropy = sent->entropy,
						  .path_suspect = uet_paths_suspect(&flow->cc.paths,
										    sent->entropy),
						  .cause = cause });
	if (sent->entropy == flow->entropy)
		uet_flow_change_path(flow, now_ns);
}

static void on_overtaken(struct uet_initiator *initiator, struct uet_sent *sent, uint64_t now_ns)
{
	sent->losses++;
	uet_initiator_on_loss(initiator, sent, UET_LOSS_UNKNOWN, now_ns);
	initiator->flow->extra_reorder_ns -= initiator->flow->extra_reorder_ns / 32;
}

/* Only within a message is a train certain to leave in order. */
static bool shared_train(const struct uet_sent *earlier, const struct uet_sent *later)
{
	return earlier && uet_list_linked(&earlier->link) && !earlier->lost &&
	       earlier->sends == 1 && earlier->sent_ns == later->sent_ns &&
	       earlier->entropy == later->entropy && earlier->piece.message == later->piece.message;
}

void uet_initiator_find_gap(struct uet_initiator *initiator, const struct uet_sent *arrived,
			    uint64_t now_ns)
{
	uint32_t psn = arrived->psn;

	if (arrived->sends > 1 || initiator->flow->extra_reorder_ns >= IN_ORDER_BELOW_NS)
		return;
	while (shared_train(uet_initiator_find_sent(initiator, psn - 1), arrived))
		psn--;
	for (; psn != arrived->psn; psn++)
		on_overtaken(initiator, *uet_initiator_slot(initiator, psn), now_ns);
}

void uet_initiator_find_losses(struct uet_initiator *initiator, uint64_t now_ns)
{
	struct uet_flow *flow = initiator->flow;
	uint64_t sent_by_ns = uet_sub_or_zero(initiator->latest_arrived_ns, allowance_ns(flow));

	uet_list_for_each (sent, &initiator->in_flight, struct uet_sent, link) {
		if (sent->sent_ns > sent_by_ns)
			break;
		on_overtaken(initiator, sent, now_ns);
	}
}

static bool awaits_credit(const struct uet_initiator *initiator)
{
	return uet_initiator_lacks_credit(initiator) &&
	       !(uet_list_empty(&initiator->queued) && uet_list_empty(&initiator->lost));
}

static bool awaits_answer(const struct uet_initiator *initiator)
{
	return initiator->closing || uet_initiator_outstanding(initiator) ||
	       awaits_credit(initiator);
}

/* How long to wait for an answer before asking again. */
static uint64_t patience_ns(const struct uet_initiator *initiator)
{
	const struct uet_flow *flow = initiator->flow;
	uint64_t rtt_ns = initiator->fruitless_probes ? flow->cc.rtt.smooth_ns
						      : uet_rtt_present_ns(&flow->cc.rtt);
	uint64_t wait_ns = rtt_ns + slack_ns(flow, rtt_ns) + LAGS_TO_WAIT * flow->peer_lag_ns;
	/* Each try takes other paths, so the first few come quickly. */
	uint32_t tries = uet_sub_or_zero(MAX(initiator->unanswered_probes,
					     initiator->fruitless_probes / ANSWERED_TRIES_EACH),
					 TRIES_WITHOUT_BACKOFF);
	uint64_t longest_ns =
		MIN(PROBE_WAIT_MAX_NS, flow->pds->timeout_ns / (2 * PROBES_BEFORE_BLAME));

	/* Without a PDC at the target there is no small probe, and asking means a resend. */
	if (!initiator->target_id) {
		wait_ns +=
			FIRST_WAIT_RTTS * (UET_REFERENCE_RTT_NS + flow->link.jitter_ns +
					   uet_link_time_ns(&flow->link, flow->link.packet_bytes));
	} else if (uet_list_empty(&initiator->in_flight) && awaits_credit(initiator)) {
		wait_ns += CREDIT_WAIT_RTTS * (flow->cc.rtt.base_ns + flow->link.jitter_ns);
		tries = initiator->unanswered_probes;
	} else if (initiator->unasked_packets) {
		wait_ns += uet_flow_ack_delay_ns(flow);
	}
	return MIN(MIN(wait_ns, longest_ns) << MIN(tries, 20), longest_ns);
}

/* The target's delay runs from the latest request that put its ACK off. */
static uint64_t waiting_since_ns(const struct uet_initiator *initiator,
				 const struct uet_sent *oldest)
{
	uint64_t since_ns = MAX(initiator->heard_ns, initiator->probed_ns), limit_ns;
	const struct uet_sent *newest;

	if (!oldest)
		return since_ns;
	newest = uet_container_of(initiator->in_flight.prev, struct uet_sent, link);
	/* A slow path's trickle of ACKs must not put off the probe that would overtake it. */
	if (!initiator->flow->backlog_bytes && initiator->probed_ns < newest->sent_ns &&
	    uet_cc_weighs_paths(&initiator->flow->cc))
		return newest->sent_ns;
	limit_ns =
		oldest->sent_ns + (UET_ACK_DELAYS_MAX - 1) * uet_flow_ack_delay_ns(initiator->flow);
	return MAX(since_ns, MIN(newest->sent_ns, limit_ns));
}

/* Until a probe is answered and brings no news. */
static bool may_have_missed_ack(const struct uet_initiator *initiator)
{
	return initiator->target_id && initiator->fruitless_probes <= initiator->unanswered_probes;
}

static uint64_t due_ns(const struct uet_initiator *initiator)
{
	const struct uet_sent *oldest =
		uet_list_first(&initiator->in_flight, struct uet_sent, link);
	const struct uet_flow *flow = initiator->flow;
	uint64_t ask_ns;

	if (!awaits_answer(initiator))
		return initiator->heard_ns + MIN(IDLE_CLOSE_NS, flow->pds->timeout_ns);
	/* All that is missing is known, and only our own window holds it back. */
	if (!oldest && !uet_list_empty(&initiator->lost) && !awaits_credit(initiator))
		return UET_NEVER;
	ask_ns = waiting_since_ns(initiator, oldest) + patience_ns(initiator);
	if (!oldest || may_have_missed_ack(initiator))
		return ask_ns;
	/* An earlier probe would prove nothing about it. */
	return MAX(ask_ns, oldest->sent_ns + MIN(allowance_ns(flow), PROBE_WAIT_MAX_NS));
}

void uet_initiator_arm(struct uet_initiator *initiator)
{
	uet_timer_fire_by(initiator->flow->pds->timers, &initiator->timer, due_ns(initiator));
}

/* Returns whether the peer is dead. */
static bool judge_silence(struct uet_initiator *initiator, uint64_t now_ns)
{
	struct uet_flow *flow = initiator->flow;
	uint64_t timeout_ns = flow->pds->timeout_ns, silence_ns = now_ns - initiator->heard_ns;

	if (initiator->unanswered_probes < PROBES_BEFORE_BLAME)
		return false;
	flow->silence_ns = silence_ns;
	if (silence_ns >= timeout_ns) {
		uet_flow_raise(flow, UET_FLOW_DEAD);
		return true;
	}
	if (!initiator->warned && silence_ns >= MIN(WARN_AFTER_NS, timeout_ns / 4)) {
		initiator->warned = true;
		uet_flow_raise(flow, UET_FLOW_QUIET);
	}
	return false;
}

static void ask_again(struct uet_initiator *initiator, uint64_t now_ns)
{
	struct uet_sent *oldest = uet_list_first(&initiator->in_flight, struct uet_sent, link);
	struct uet_flow *flow = initiator->flow;

	if (initiator->target_id) {
		bool several = initiator->unanswered_probes &&
			       now_ns - initiator->heard_ns < PROBE_WAIT_MAX_NS &&
			       flow->granted_bytes >= ROOM_FOR_PROBES_BYTES;

		initiator->probes_due = several ? MIN(PROBES_AT_ONCE, flow->pds->paths) : 1;
		uet_initiator_control_due(initiator);
	} else if (oldest) {
		/* With no answer at all, the silence is this packet's only history. */
		oldest->losses = MAX(oldest->losses + 1U, initiator->unanswered_probes + 1);
		uet_initiator_queue_resend(initiator, oldest);
		uet_flow_insist(flow, uet_paths_scout(&flow->cc.paths, ++initiator->scouts));
	}
	initiator->probed_ns = now_ns;
	initiator->fruitless_probes++;
	initiator->unanswered_probes++;
}

void uet_initiator_on_timer(struct uet_timer *timer, uint64_t now_ns)
{
	struct uet_initiator *initiator = uet_container_of(timer, struct uet_initiator, timer);

	if (due_ns(initiator) > now_ns) {
		uet_initiator_arm(initiator);
	} else if (initiator->closing ? initiator->fruitless_probes >= CLOSE_TRIES
				      : judge_silence(initiator, now_ns)) {
		uet_initiator_destroy(initiator);
	} else if (awaits_answer(initiator)) {
		ask_again(initiator, now_ns);
		uet_initiator_arm(initiator);
	} else if (uet_list_empty(&initiator->queued)) {
		uet_initiator_close(initiator, now_ns);
	}
}
