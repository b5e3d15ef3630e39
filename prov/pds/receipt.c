/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Which requests a target has, and the ACKs that say so. Each ACK tells all that there is to
 * tell, so that a lost one costs nothing once the next arrives.
 */
#include "prov/pds/target.h"

#define BULK_PAYLOAD_BYTES UET_PAYLOAD_MIN
#define BULK_ACK_HASTE 4
/* Peers that take turns to send less than this are in conversation, and not streaming. */
#define TURN_BYTES (128 * UET_KIB)
#define RCVD_BYTES_UNIT 256
#define CLOSE_REPEAT_NS (5 * UET_MS)

static size_t word_of(uint32_t psn)
{
	return psn / 64 % UET_PSN_WORDS;
}

static uint64_t bit_of(uint32_t psn)
{
	return UINT64_C(1) << (psn % 64);
}

enum uet_psn_class uet_target_classify(const struct uet_target *target, uint32_t psn)
{
	int32_t ahead = uet_psn_diff(psn, target->cack_psn);

	if (ahead > UET_PSN_WINDOW || ahead < -2 * UET_PSN_WINDOW)
		return UET_PSN_BEYOND_WINDOW;
	return ahead <= 0 || target->arrived[word_of(psn)] & bit_of(psn) ? UET_PSN_DUPLICATE
									 : UET_PSN_NEW;
}

void uet_target_ack_now(struct uet_target *target)
{
	if (!uet_list_linked(&target->link))
		uet_list_append(&target->flow->pds->acks_due, &target->link);
}

static void ack_by(struct uet_target *target, uint64_t due_ns)
{
	if (due_ns >= target->ack_by_ns)
		return;
	target->ack_by_ns = due_ns;
	uet_timer_fire_by(target->flow->pds->timers, &target->timer, due_ns);
}

/* Bulk data wants prompt news of its paths, and a gap may be a loss. Otherwise an ACK only delays
 * the next reply. */
static void ack_in_time(struct uet_target *target, uint32_t psn, size_t payload_len,
			uint64_t now_ns)
{
	const struct uet_flow *flow = target->flow;
	uint64_t delay_ns = uet_flow_ack_delay_ns(flow);
	bool gap = !uet_target_is_next(target, psn);
	bool bulk = payload_len >= flow->payload_bytes &&
		    (gap || flow->unanswered_bytes > TURN_BYTES || flow->backlog_bytes);

	if (target->ack_by_ns == UET_NEVER)
		target->ack_limit_ns = now_ns + UET_ACK_DELAYS_MAX * delay_ns;
	if (bulk)
		delay_ns /= BULK_ACK_HASTE;
	if (bulk || gap)
		target->ack_limit_ns =
			MIN(target->ack_limit_ns, MIN(target->ack_by_ns, now_ns + delay_ns));
	target->ack_by_ns = UET_NEVER;
	ack_by(target, MIN(now_ns + delay_ns, target->ack_limit_ns));
}

static void note_trigger(struct uet_target *target, const struct uet_receipt *receipt,
			 const struct uet_pds_request *request)
{
	target->silent_checks = 0;
	target->flow->heard_ns = receipt->now_ns;
	/* A mark must go back with the PSN that it came on, and a probe must get its answer. */
	if (uet_list_linked(&target->link) && (target->trigger.marked || target->trigger.probe))
		return;
	target->trigger = (struct uet_trigger){ .arrival_ns = receipt->arrival_ns,
						.psn = request->psn,
						.source_port = receipt->source_port,
						.marked = receipt->marked,
						.retx = request->retx };
}

void uet_target_admit(struct uet_target *target, const struct uet_receipt *receipt,
		      const struct uet_pds_request *request, size_t payload_len)
{
	struct uet_flow *flow = target->flow;

	target->arrived[word_of(request->psn)] |= bit_of(request->psn);
	if (uet_psn_diff(request->psn, target->highest_psn) > 0)
		target->highest_psn = request->psn;
	target->received_bytes += payload_len + UET_REQUEST_OVERHEAD;
	flow->unanswered_bytes += payload_len;
	flow->pds->counters->rx_bytes += payload_len;
	flow->pds->counters->rx_ecn_marks += receipt->marked;
	note_trigger(target, receipt, request);

	if (payload_len >= BULK_PAYLOAD_BYTES && !flow->link.reserved_bytes)
		uet_share_note_sender(&flow->pds->share, &flow->receive_epoch, receipt->now_ns);
	if (request->ar && (!target->asked || uet_psn_diff(request->psn, target->asked_psn) > 0)) {
		target->asked = true;
		target->asked_psn = request->psn;
	}
	if (request->ar || request->syn || receipt->marked)
		uet_target_ack_now(target);
	else
		ack_in_time(target, request->psn, payload_len, receipt->now_ns);
}

void uet_target_settle(struct uet_target *target, uint32_t psn)
{
	target->settled[word_of(psn)] |= bit_of(psn);
	for (psn = target->cack_psn + 1; target->settled[word_of(psn)] & bit_of(psn); psn++) {
		target->settled[word_of(psn)] &= ~bit_of(psn);
		target->arrived[word_of(psn)] &= ~bit_of(psn);
		target->cack_psn = psn;
	}
	/* A request that asked may have overtaken others; their arrival answers it again. */
	if (target->asked && uet_psn_diff(target->cack_psn, target->asked_psn) >= 0) {
		target->asked = false;
		uet_target_ack_now(target);
	} else if (target->ack_by_ns == UET_NEVER) {
		uet_target_ack_now(target);
	}
}

void uet_target_on_duplicate(struct uet_target *target, const struct uet_receipt *receipt,
			     const struct uet_pds_request *request)
{
	target->flow->pds->counters->rx_duplicates++;
	target->duplicates += target->duplicates < UINT8_MAX;
	note_trigger(target, receipt, request);
	uet_target_ack_now(target);
}

bool uet_target_can_respond(struct uet_target *target, uint32_t psn)
{
	/* Responses beyond a gap cannot be cleared, so the last place is kept for what fills it. */
	if (target->response_count + !uet_target_is_next(target, psn) >= UET_ACK_RESPONSES_MAX)
		return false;
	if (!target->responses)
		target->responses = calloc(UET_ACK_RESPONSES_MAX, sizeof(*target->responses));
	return target->responses;
}

void uet_target_respond(struct uet_target *target, uint32_t psn,
			const struct uet_ses_response *response)
{
	target->responses[target->response_count++] = (struct uet_psn_response){ psn, *response };
	uet_target_ack_now(target);
}

bool uet_target_clear(struct uet_target *target, uint32_t clear_psn)
{
	uint8_t count = target->response_count;

	if (!count || uet_psn_diff(clear_psn, target->cack_psn) > 0)
		return false;
	target->response_count = 0;
	for (uint8_t i = 0; i < count; i++)
		if (uet_psn_diff(target->responses[i].psn, clear_psn) > 0)
			target->responses[target->response_count++] = target->responses[i];
	return target->response_count < count;
}

static void fill_sack(const struct uet_target *target, struct uet_pds_ack *ack)
{
	uint32_t first_psn = target->cack_psn + 1;
	uint32_t last_psn =
		target->highest_psn == target->cack_psn ? first_psn : target->highest_psn;

	ack->sack_psn = first_psn - first_psn % 64;
	ack->sack_words = (last_psn - ack->sack_psn) / 64 + 1;
	for (uint32_t word = 0; word < ack->sack_words; word++)
		ack->sack[word] =
			target->closed ? 0 : target->arrived[word_of(ack->sack_psn + 64 * word)];
	/* The ring's ends can share a word. */
	ack->sack[0] &= ~(bit_of(first_psn) - 1);
	ack->sack[ack->sack_words - 1] &= bit_of(last_psn) | (bit_of(last_psn) - 1);
}

static enum uet_ack_request request_of(const struct uet_target *target)
{
	if (target->closed)
		return UET_ACK_REQUEST_NONE;
	if (target->flow->pds->closing)
		return UET_ACK_REQUEST_CLOSE;
	/* While there is room, the initiator's next request clears at no cost. */
	return target->response_count >= UET_ACK_RESPONSES_MAX / 2 ? UET_ACK_REQUEST_CLEAR
								   : UET_ACK_REQUEST_NONE;
}

static void fill_trigger(const struct uet_target *target, uint64_t now_ns, struct uet_pds_ack *ack)
{
	const struct uet_trigger *trigger = &target->trigger;
	uint64_t service_ns = uet_sub_or_zero(now_ns, trigger->arrival_ns);

	ack->ack_psn = trigger->psn;
	ack->marked = trigger->marked;
	ack->retx = trigger->retx;
	ack->probe = trigger->probe;
	ack->probe_opaque = trigger->probe_opaque;
	ack->service_time = MIN(service_ns / UET_SERVICE_TIME_UNIT_NS, UET_SERVICE_TIME_OVERFLOW);
}

void uet_target_build_ack(struct uet_target *target, uint64_t now_ns, struct uet_packet *packet,
			  struct uet_heading *heading)
{
	struct uet_pds *pds = target->flow->pds;
	struct uet_pds_ack *ack = &packet->ack;

	*heading = (struct uet_heading){ .flow = target->flow,
					 .entropy = uet_flow_reply_entropy(
						 target->flow, target->trigger.source_port) };
	packet->type = UET_PDS_ACK_CC;
	packet->stamp = uet_session_stamp(&target->session, target->cack_psn);
	ack->cack_psn = target->cack_psn;
	ack->spdcid = target->id;
	ack->dpdcid = target->initiator_id;
	ack->request = request_of(target);
	ack->cc_type = UET_CC_TYPE_NSCC;
	ack->mpr = UET_PSN_WINDOW / UET_MPR_UNIT;
	ack->rcvd_bytes = target->grant.asked
				  ? target->grant.granted
				  : howmany(target->received_bytes, RCVD_BYTES_UNIT) & 0xffffff;
	ack->ooo_count = (uint16_t)(now_ns / UET_TICK_NS);
	ack->duplicates = target->duplicates;
	ack->response_count = target->response_count;
	for (uint8_t i = 0; i < target->response_count; i++)
		ack->responses[i] = target->responses[i];
	fill_trigger(target, now_ns, ack);
	fill_sack(target, ack);
	uet_share_advertise(&pds->share, ack);

	pds->counters->tx_acks++;
	target->duplicates = 0;
	target->trigger.marked = false;
	target->ack_by_ns = UET_NEVER;
	uet_list_remove(&target->link);
	if (target->closed)
		uet_target_end(target, now_ns);
	else if (pds->closing)
		ack_by(target, now_ns + CLOSE_REPEAT_NS);
}
