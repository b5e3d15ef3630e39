/* SPDX-License-Identifier: BSD-2-Clause */
/* What an initiator learns from ACKs, NACKs and RUDI responses. */
#include "prov/pds/initiator.h"

/*
 * A late path rests for this many times its lateness. A link is shared by several paths, and with
 * longer rests or a finer margin they all leave it at once, and it runs dry.
 */
#define REST_PER_LATENESS 2
#define USUAL_MARGIN_DIVISOR 6
#define REST_PER_MARKED_LATENESS 8
#define REST_PER_MARK_RTTS 1

/* One answer, as it is worked through. */
struct answer {
	const struct uet_receipt *receipt;
	uint64_t returned_ns; /* when it would have come had the target sent it at once; or 0 */
	const struct uet_sent *trigger;
	const struct uet_pds_ack *ack; /* NULL for a RUDI response */
	struct uet_cc_ack cc;
};

static struct uet_initiator *find(struct uet_pds *pds, const struct uet_receipt *receipt,
				  uint16_t id)
{
	struct uet_initiator *initiator = uet_ids_find(&pds->initiators, id);

	return initiator && uet_ip_equal(&initiator->flow->addr.ip, &receipt->from.ip) ? initiator
										       : nullptr;
}

static void take_sample(struct uet_initiator *initiator, struct answer *answer, uint64_t sent_ns,
			uint32_t len, uint8_t entropy)
{
	struct uet_flow *flow = initiator->flow;
	/* A window that congestion has made small is no sign of calm. */
	bool calm =
		flow->inflight_bytes <= MIN(2 * flow->link.packet_bytes, flow->cc.cwnd_bytes / 4);

	initiator->latest_arrived_ns = MAX(initiator->latest_arrived_ns, sent_ns);
	if (answer->returned_ns <= sent_ns)
		return;
	answer->cc.timed = true;
	answer->cc.entropy = entropy;
	answer->cc.delay_ns = uet_rtt_sample(
		&flow->cc.rtt, &(struct uet_rtt_sample){ .ns = answer->returned_ns - sent_ns,
							 .now_ns = answer->receipt->now_ns,
							 .full = len >= flow->payload_bytes,
							 .marked = answer->cc.marked,
							 .calm = calm });
	if (answer->ack)
		answer->cc.delay_ns -=
			uet_way_back_queued_ns(&flow->cc.way_back, answer->ack->ooo_count,
					       answer->receipt->arrival_ns, answer->cc.delay_ns);
}

/* Only if it is certain which copy was answered does the answer time a round trip. */
static void note_trigger(struct uet_initiator *initiator, struct answer *answer, uint32_t psn,
			 bool retx)
{
	const struct uet_sent *sent = uet_initiator_find_sent(initiator, psn);

	if (!sent || !uet_list_linked(&sent->link) || sent->sends != 1 + retx)
		return;
	answer->trigger = sent;
	take_sample(initiator, answer, sent->sent_ns, sent->piece.len, sent->entropy);
}

/* Marks and weights act on a queue sooner and surer, and this is then only a back-stop. */
static uint64_t usual_rtt_ns(const struct uet_flow *flow)
{
	const struct uet_cc *cc = &flow->cc;
	bool back_stop = cc->switches_mark || uet_cc_weighs_paths(cc);

	return cc->rtt.smooth_ns + flow->link.jitter_ns +
	       (back_stop ? cc->rtt.smooth_ns : cc->rtt.smooth_ns / USUAL_MARGIN_DIVISOR);
}

/* Only the trigger is timed. Any other packet came between the answer before and this one. */
static void judge_path(const struct uet_initiator *initiator, const struct answer *answer,
		       const struct uet_sent *sent)
{
	uint64_t earliest_ns = sent == answer->trigger
				       ? answer->returned_ns
				       : MIN(initiator->answered_ns, answer->returned_ns);
	struct uet_flow *flow = initiator->flow;
	uint64_t smooth_ns = flow->cc.rtt.smooth_ns, now_ns = answer->receipt->now_ns;
	uint64_t usual_ns = usual_rtt_ns(flow);
	uint64_t late_ns = uet_sub_or_zero(earliest_ns, sent->sent_ns + usual_ns);
	struct uet_paths *paths = &flow->cc.paths;

	/* How late an ACK's news is does not depend on the path, so the weights average it out. */
	if (sent->leads_train && uet_cc_weighs_paths(&flow->cc) &&
	    answer->returned_ns > sent->sent_ns)
		uet_balance_on_answer(&paths->balance, sent->entropy,
				      answer->returned_ns - sent->sent_ns);
	/* A marked packet is answered at once, so a mark is the trigger's alone. */
	if (answer->cc.marked && sent == answer->trigger)
		uet_paths_on_trouble(
			paths, sent->entropy, UET_PATH_CONGESTED,
			MAX(REST_PER_MARK_RTTS * smooth_ns, REST_PER_MARKED_LATENESS * late_ns),
			now_ns);
	else if (!sent->leads_train)
		return;
	else if (late_ns)
		uet_paths_on_trouble(paths, sent->entropy, UET_PATH_CONGESTED,
				     REST_PER_LATENESS * late_ns, now_ns);
	else if (answer->returned_ns <= sent->sent_ns + usual_ns)
		uet_paths_on_success(paths, sent->entropy);
}

static void note_arrival(struct uet_initiator *initiator, struct answer *answer, uint32_t psn)
{
	struct uet_sent *sent = uet_initiator_find_sent(initiator, psn);

	if (!sent || !uet_list_linked(&sent->link))
		return;
	if (sent->sends == 1)
		initiator->latest_arrived_ns = MAX(initiator->latest_arrived_ns, sent->sent_ns);
	if (sent->sends == 1 || sent == answer->trigger)
		judge_path(initiator, answer, sent);
	if (uet_unlikely(sent->piece.sliced) && sent->piece.len <= initiator->flow->payload_bytes)
		uet_sizing_suspect(initiator, answer->receipt->now_ns);
	if (uet_unlikely(initiator->in_flight.next != &sent->link) && !sent->leads_train)
		uet_initiator_find_gap(initiator, sent, answer->receipt->now_ns);
	answer->cc.bytes += uet_sent_bytes(sent);
	uet_initiator_withdraw(initiator, sent);
}

/* Any response but the default means that the target wants no more of the message. */
static void note_response(struct uet_initiator *initiator, uint32_t psn,
			  const struct uet_ses_response *response)
{
	struct uet_sent *sent = uet_initiator_find_sent(initiator, psn);

	if (!sent || sent->piece.message->return_code != UET_RC_NULL)
		return;
	sent->piece.message->return_code = response->return_code;
	sent->piece.message->overflow = response->list == UET_LIST_OVERFLOW;
	uet_message_stop(sent->piece.message);
}

static void note_life(struct uet_initiator *initiator, uint64_t now_ns)
{
	initiator->unanswered_probes = initiator->scouts = 0;
	initiator->warned = false;
	initiator->heard_ns = initiator->flow->heard_ns = now_ns;
}

static void conclude(struct uet_initiator *initiator, struct answer *answer, uint32_t cack_psn)
{
	struct uet_flow *flow = initiator->flow;
	uint64_t now_ns = answer->receipt->now_ns;

	if (answer->cc.bytes || cack_psn != initiator->cack_psn)
		initiator->fruitless_probes = 0;
	note_life(initiator, now_ns);
	initiator->answered_ns = answer->receipt->arrival_ns;
	uet_initiator_advance(initiator, cack_psn);

	answer->cc.now_ns = now_ns;
	answer->cc.inflight_bytes = flow->inflight_bytes;
	flow->pds->counters->window_decreases += uet_cc_on_ack(&flow->cc, &answer->cc);
	if (uet_unlikely(now_ns >= flow->sizing.due_ns))
		uet_sizing_on_due(initiator, now_ns);
	uet_initiator_find_losses(initiator, now_ns);
	uet_initiator_arm(initiator);
	uet_flow_review(flow);
	uet_egress_review(&flow->pds->egress, now_ns);
}

static void note_probe_answer(struct uet_initiator *initiator, struct answer *answer,
			      uint16_t number)
{
	struct uet_probe *probe = &initiator->probes[number % UET_PROBES_TRACKED];

	if ((uint16_t)(initiator->next_probe - 1 - number) >= UET_PROBES_TRACKED || !probe->sent_ns)
		return;
	if (probe->trial_bytes)
		uet_sizing_on_answer(initiator, probe, answer->receipt->now_ns);
	else
		take_sample(initiator, answer, probe->sent_ns, 0, probe->entropy);
	probe->sent_ns = 0;
}

static void take_limits(struct uet_initiator *initiator, const struct uet_pds_ack *ack)
{
	initiator->target_id = ack->spdcid;
	initiator->psn_window =
		ack->mpr ? MIN(ack->mpr * UET_MPR_UNIT, UET_PSN_WINDOW) : UET_PSN_WINDOW;
	initiator->flow->granted_bytes = uet_share_granted_bytes(ack);
	if (uet_unlikely(initiator->credit.needed))
		uet_credit_on_grant(&initiator->credit, ack->rcvd_bytes);
}

static void note_lag(struct uet_initiator *initiator, uint64_t arrival_ns, uint64_t service_ns)
{
	struct uet_flow *flow = initiator->flow;
	uint64_t lag_ns = uet_sub_or_zero(service_ns, uet_flow_ack_delay_ns(flow));
	/* One stall makes many ACKs late, and must count once. */
	bool counted = arrival_ns < initiator->answered_ns + service_ns;

	if (!counted || lag_ns < flow->peer_lag_ns)
		flow->peer_lag_ns = (7 * flow->peer_lag_ns + lag_ns) / 8;
}

static void apply_ack(struct uet_initiator *initiator, const struct uet_receipt *receipt,
		      const struct uet_pds_ack *ack)
{
	struct uet_counters *counters = initiator->flow->pds->counters;
	uint64_t service_ns = (uint64_t)ack->service_time * UET_SERVICE_TIME_UNIT_NS;
	uint32_t advance = MAX(uet_psn_diff(ack->cack_psn, initiator->cack_psn), 0);
	struct answer answer = { .receipt = receipt,
				 .ack = ack,
				 .cc = { .marked = ack->marked,
					 .penalty = ack->rcv_cwnd_pend,
					 .restore = ack->restore_cwnd } };

	if (ack->service_time != UET_SERVICE_TIME_OVERFLOW)
		answer.returned_ns = uet_sub_or_zero(receipt->arrival_ns, service_ns);
	note_lag(initiator, receipt->arrival_ns, service_ns);
	take_limits(initiator, ack);
	if (ack->probe)
		note_probe_answer(initiator, &answer, ack->probe_opaque);
	else
		note_trigger(initiator, &answer, ack->ack_psn, ack->retx);

	for (size_t i = 0; i < ack->response_count; i++)
		note_response(initiator, ack->responses[i].psn, &ack->responses[i].response);
	for (uint32_t i = 1; i <= advance; i++)
		note_arrival(initiator, &answer, initiator->cack_psn + i);
	for (uint32_t word = 0; word < ack->sack_words; word++)
		for (uint64_t bits = ack->sack[word]; bits; bits &= bits - 1)
			note_arrival(initiator, &answer,
				     ack->sack_psn + 64 * word + __builtin_ctzll(bits));

	counters->window_penalties += ack->rcv_cwnd_pend > 0;
	counters->needless_retransmits += ack->duplicates;
	if (ack->duplicates)
		uet_initiator_on_needless_resend(initiator);
	conclude(initiator, &answer, initiator->cack_psn + advance);
}

/* Whether @psn is one that this PDC has lately had in play, which a stray packet's seldom is. */
static bool recent_psn(const struct uet_initiator *initiator, uint32_t psn)
{
	return initiator->next_psn - psn <= 2 * UET_PSN_WINDOW;
}

bool uet_initiator_on_ack(struct uet_pds *pds, const struct uet_receipt *receipt,
			  const struct uet_pds_ack *ack)
{
	struct uet_initiator *initiator = find(pds, receipt, ack->dpdcid);

	if (!initiator || initiator->mode == UET_MODE_RUDI || !ack->spdcid ||
	    (initiator->target_id && initiator->target_id != ack->spdcid) ||
	    !recent_psn(initiator, ack->cack_psn))
		return false;
	if (uet_unlikely(initiator->closing)) {
		if (ack->cack_psn == initiator->next_psn)
			uet_initiator_destroy(initiator);
		return true;
	}
	if (ack->cack_psn == initiator->next_psn)
		return false;

	apply_ack(initiator, receipt, ack);
	if (uet_unlikely(ack->request == UET_ACK_REQUEST_CLEAR)) {
		initiator->clear_due = true;
		uet_initiator_control_due(initiator);
	} else if (uet_unlikely(ack->request == UET_ACK_REQUEST_CLOSE)) {
		uet_flow_raise(initiator->flow, UET_FLOW_CLOSED);
		uet_initiator_close(initiator, receipt->now_ns);
	}
	return true;
}

static bool on_trim(struct uet_initiator *initiator, const struct uet_pds_nack *nack,
		    uint64_t now_ns)
{
	struct uet_sent *sent = uet_initiator_find_sent(initiator, nack->nack_psn);

	if (!sent || !uet_list_linked(&sent->link) || sent->lost || nack->retx != (sent->sends > 1))
		return false;
	note_life(initiator, now_ns);
	initiator->fruitless_probes = 0;
	uet_initiator_on_loss(initiator, sent,
			      nack->nack_code == UET_NACK_TRIMMED ? UET_LOSS_TRIMMED
								  : UET_LOSS_TRIMMED_LAST_HOP,
			      now_ns);
	uet_initiator_arm(initiator);
	uet_flow_review(initiator->flow);
	return true;
}

bool uet_initiator_on_nack(struct uet_pds *pds, const struct uet_receipt *receipt,
			   const struct uet_pds_nack *nack)
{
	struct uet_initiator *initiator = find(pds, receipt, nack->dpdcid);
	bool forgot = nack->nack_code == UET_NACK_INV_DPDCID ||
		      nack->nack_code == UET_NACK_PDC_HDR_MISMATCH;

	if (!initiator || !recent_psn(initiator, nack->nack_psn))
		return false;
	if (nack->nack_code == UET_NACK_TRIMMED || nack->nack_code == UET_NACK_TRIMMED_LASTHOP)
		return on_trim(initiator, nack, receipt->now_ns);
	if (initiator->mode == UET_MODE_RUDI)
		return false;
	/* After any other NACK the request is simply resent in time, as if it had been lost. */
	if (!forgot && nack->nack_code != UET_NACK_CLOSING_IN_ERR)
		return true;
	/* Only a request that named the target's PDC can be told that there is none. */
	if (forgot && !initiator->target_id)
		return false;
	if (!initiator->closing)
		uet_flow_raise(initiator->flow, forgot ? UET_FLOW_FORGOT_US : UET_FLOW_CLOSED);
	uet_initiator_destroy(initiator);
	return true;
}

/* With no target to keep count, RUDI works out for itself how far everything has been answered. */
static uint32_t answered_up_to(const struct uet_initiator *initiator)
{
	uint32_t psn = initiator->cack_psn;
	const struct uet_sent *sent;

	while ((sent = uet_initiator_find_sent(initiator, psn + 1)) &&
	       !uet_list_linked(&sent->link))
		psn++;
	return psn;
}

bool uet_initiator_on_rudi(struct uet_pds *pds, const struct uet_receipt *receipt,
			   const struct uet_packet *packet, struct uet_piece *piece)
{
	struct uet_initiator *initiator = find(pds, receipt, packet->response.message_id);
	bool refused = packet->response.return_code > UET_RC_OK;
	struct answer answer = { .receipt = receipt,
				 .returned_ns = receipt->arrival_ns,
				 .cc.marked = packet->rudi.marked };
	const struct uet_sent *sent;

	if (!initiator || initiator->mode != UET_MODE_RUDI)
		return false;
	sent = uet_initiator_find_sent(initiator, packet->rudi.pkt_id);
	if (!sent || !uet_list_linked(&sent->link))
		return false;
	*piece = sent->piece;
	if (!refused && !piece->message->stopped &&
	    packet->payload_len != (piece->message->returned ? piece->len : 0))
		return false;

	if (refused)
		note_response(initiator, sent->psn, &packet->response);
	note_trigger(initiator, &answer, sent->psn, packet->rudi.retx);
	note_arrival(initiator, &answer, sent->psn);
	conclude(initiator, &answer, answered_up_to(initiator));
	return true;
}
