/* SPDX-License-Identifier: BSD-2-Clause */
/* A message's way through an initiator: queued, cut into packets, sent, and finished. */
#include "prov/pds/initiator.h"

#define FIRST_RING_SIZE 8
/* Asking this often keeps ACKs coming well before a window runs out. */
#define ASKS_PER_WINDOW 4
#define ASK_EVERY_PACKETS 128

/* What a queued message adds to its flow's backlog; later packets' headers are left out. */
static uint64_t backlog_of(const struct uet_message *message)
{
	return (message->stopped ? 0 : message->len - message->cut_bytes) + UET_REQUEST_OVERHEAD;
}

/* After a pause, a sender may again run a first window ahead of its credit. */
static void renew_advance(struct uet_initiator *initiator)
{
	struct uet_credit *credit = &initiator->credit;
	uint64_t reach_bytes =
		credit->spent_bytes + uet_cc_first_window_bytes(&initiator->flow->link);

	credit->advance_bytes =
		MAX(credit->advance_bytes, uet_sub_or_zero(reach_bytes, credit->granted_bytes));
}

void uet_initiator_enqueue(struct uet_initiator *initiator, struct uet_message *message)
{
	if (uet_unlikely(initiator->credit.needed) && !uet_flow_busy(initiator->flow))
		renew_advance(initiator);
	message->initiator = initiator;
	uet_list_append(&initiator->queued, &message->link);
	initiator->flow->backlog_bytes += backlog_of(message);
	initiator->flow->backlog_messages++;
	if (uet_unlikely(uet_initiator_lacks_credit(initiator)))
		uet_initiator_arm(initiator);
}

static void dequeue(struct uet_initiator *initiator, struct uet_message *message)
{
	uet_list_remove(&message->link);
	initiator->flow->backlog_bytes -= backlog_of(message);
	initiator->flow->backlog_messages--;
}

static void finish(struct uet_initiator *initiator, struct uet_message *message)
{
	uet_list_remove(&message->link);
	message->initiator = nullptr;
	uet_list_append(&initiator->flow->pds->finished, &message->link);
}

void uet_message_stop(struct uet_message *message)
{
	struct uet_initiator *initiator = message->stopped ? nullptr : message->initiator;

	message->stopped = true;
	if (!initiator)
		return;
	/* A stopped message that is still queued ends with one empty packet. */
	initiator->flow->backlog_bytes -= message->len - message->cut_bytes;
	uet_flow_review(initiator->flow);
}

static uint16_t next_piece_len(const struct uet_flow *flow, const struct uet_message *message)
{
	uint64_t left = MIN(message->len - message->cut_bytes,
			    UET_LINK_BYTES - message->cut_bytes % UET_LINK_BYTES);

	return message->stopped ? 0 : MIN(left, flow->payload_bytes);
}

uint32_t uet_initiator_next_bytes(const struct uet_initiator *initiator)
{
	const struct uet_sent *lost = uet_list_first(&initiator->lost, struct uet_sent, link);

	if (lost)
		return uet_sent_bytes(lost);
	return UET_REQUEST_OVERHEAD +
	       next_piece_len(initiator->flow,
			      uet_container_of(initiator->queued.next, struct uet_message, link));
}

[[gnu::cold]] static bool grow_ring(struct uet_initiator *initiator)
{
	uint32_t size = MAX(2 * initiator->by_psn_size, FIRST_RING_SIZE);
	struct uet_sent **ring = calloc(size, sizeof(struct uet_sent *));

	if (!ring)
		return false;
	for (uint32_t psn = initiator->cack_psn + 1; psn != initiator->next_psn; psn++)
		ring[psn & (size - 1)] = *uet_initiator_slot(initiator, psn);
	free(initiator->by_psn);
	initiator->by_psn = ring;
	initiator->by_psn_size = size;
	return true;
}

/* Gives the next piece of the oldest queued message a PSN. */
static struct uet_sent *cut(struct uet_initiator *initiator)
{
	struct uet_message *message =
		uet_container_of(initiator->queued.next, struct uet_message, link);
	struct uet_flow *flow = initiator->flow;
	uint16_t len = next_piece_len(flow, message);
	struct uet_sent *sent;

	if (uet_initiator_outstanding(initiator) == initiator->by_psn_size && !grow_ring(initiator))
		return nullptr;
	sent = uet_pool_get(&flow->pds->sent_packets);
	if (uet_unlikely(!sent))
		return nullptr;

	if (message->cut_bytes % UET_LINK_BYTES == 0)
		message->id = initiator->next_message_id++;
	*sent = (struct uet_sent){ .piece = { .message = message,
					      .offset = message->cut_bytes,
					      .len = len,
					      .message_id = message->id },
				   .psn = initiator->next_psn++ };
	*uet_initiator_slot(initiator, sent->psn) = sent;
	initiator->awaits_verdict = message->doubtful && !message->cut_bytes;
	message->cut_bytes += len;
	flow->backlog_bytes -= len;
	flow->pds->counters->tx_bytes += message->returned ? 0 : len;

	if (message->cut_bytes == message->len || message->stopped) {
		dequeue(initiator, message);
		message->cut_bytes = message->len;
		message->last_psn = sent->psn;
		uet_list_append(&initiator->unacked, &message->link);
		initiator->completion_unasked |= message->urgent;
	}
	return sent;
}

/* An ACK costs as much as a message, so we ask only when a completion or the window waits. */
static bool ask_for_ack(struct uet_initiator *initiator, const struct uet_sent *sent)
{
	uint32_t window_bytes = uet_flow_window_bytes(initiator->flow);
	bool window_waits, completion_waits;

	initiator->unasked_bytes += uet_sent_bytes(sent);
	initiator->unasked_packets++;
	window_waits = initiator->unasked_packets >= ASK_EVERY_PACKETS ||
		       (initiator->unasked_bytes >= window_bytes / ASKS_PER_WINDOW &&
			initiator->flow->inflight_bytes >= window_bytes / 2);
	completion_waits = initiator->completion_unasked && uet_list_empty(&initiator->queued);
	if (sent->sends == 1 && !window_waits && !completion_waits && !initiator->awaits_verdict)
		return false;
	initiator->unasked_bytes = initiator->unasked_packets = 0;
	if (sent->sends == 1)
		initiator->completion_unasked = false;
	return true;
}

static void spend_credit(struct uet_initiator *initiator, const struct uet_sent *sent,
			 struct uet_packet *packet)
{
	initiator->credit.spent_bytes += uet_sent_bytes(sent);
	packet->type = initiator->mode == UET_MODE_ROD ? UET_PDS_ROD_CC_REQ : UET_PDS_RUD_CC_REQ;
	packet->request.credit_target = uet_credit_wanted(initiator);
}

static void fill_header(struct uet_initiator *initiator, const struct uet_sent *sent,
			struct uet_packet *packet)
{
	struct uet_counters *counters = initiator->flow->pds->counters;

	packet->next_hdr = UET_HDR_REQUEST;
	if (uet_unlikely(initiator->mode == UET_MODE_RUDI)) {
		packet->type = UET_PDS_RUDI_REQ;
		packet->rudi =
			(struct uet_pds_rudi){ .pkt_id = sent->psn, .retx = sent->sends > 1 };
		counters->tx_rudi_packets++;
		return;
	}
	packet->type = initiator->mode == UET_MODE_ROD ? UET_PDS_ROD_REQ : UET_PDS_RUD_REQ;
	packet->stamp = uet_session_stamp(&initiator->session, sent->psn);
	packet->request = (struct uet_pds_request){ .psn = sent->psn,
						    .clear_psn = initiator->cack_psn,
						    .start_psn = initiator->start_psn,
						    .spdcid = initiator->id,
						    .dpdcid = initiator->target_id,
						    .retx = sent->sends > 1,
						    .ar = ask_for_ack(initiator, sent),
						    .syn = !initiator->target_id };
	if (uet_unlikely(initiator->credit.needed))
		spend_credit(initiator, sent, packet);
	counters->tx_rod_packets += initiator->mode == UET_MODE_ROD;
	counters->tx_rud_packets += initiator->mode == UET_MODE_RUD;
}

struct uet_sent *uet_initiator_send(struct uet_initiator *initiator, uint64_t now_ns,
				    struct uet_packet *packet)
{
	struct uet_sent *sent = uet_list_first(&initiator->lost, struct uet_sent, link);
	bool was_idle = uet_list_empty(&initiator->in_flight);
	struct uet_flow *flow = initiator->flow;

	if (uet_unlikely(sent)) {
		uet_initiator_withdraw(initiator, sent);
		flow->pds->counters->retransmits++;
	} else {
		sent = cut(initiator);
		if (uet_unlikely(!sent))
			return nullptr;
		/* A RUDI response names nothing of ours but this and the packet. */
		if (initiator->mode == UET_MODE_RUDI)
			sent->piece.message_id = initiator->id;
	}
	sent->sends += sent->sends < 3;
	sent->sent_ns = now_ns;
	uet_list_append(&initiator->in_flight, &sent->link);
	flow->inflight_bytes += uet_sent_bytes(sent);
	sent->loads_link = uet_flow_loads_link(flow);
	flow->pds->egress.inflight_bytes += sent->loads_link * uet_sent_bytes(sent);
	flow->inflight_packets++;
	fill_header(initiator, sent, packet);

	if (was_idle && !initiator->unanswered_probes)
		initiator->heard_ns = now_ns;
	if (was_idle || !initiator->unasked_packets)
		uet_initiator_arm(initiator);
	return sent;
}

void uet_initiator_withdraw(struct uet_initiator *initiator, struct uet_sent *sent)
{
	struct uet_flow *flow = initiator->flow;

	uet_list_remove(&sent->link);
	if (sent->lost) {
		flow->backlog_bytes -= uet_sent_bytes(sent);
		sent->lost = false;
	} else {
		flow->inflight_bytes -= uet_sent_bytes(sent);
		flow->pds->egress.inflight_bytes -= sent->loads_link * uet_sent_bytes(sent);
		flow->inflight_packets--;
	}
}

void uet_initiator_advance(struct uet_initiator *initiator, uint32_t psn)
{
	while (initiator->cack_psn != psn) {
		struct uet_sent *sent = *uet_initiator_slot(initiator, ++initiator->cack_psn);

		if (uet_list_linked(&sent->link))
			uet_initiator_withdraw(initiator, sent);
		uet_pool_put(&initiator->flow->pds->sent_packets, sent);
	}
	initiator->awaits_verdict &= uet_initiator_outstanding(initiator) > 0;
	uet_list_for_each (message, &initiator->unacked, struct uet_message, link) {
		if (uet_psn_diff(message->last_psn, psn) > 0)
			break;
		finish(initiator, message);
	}
}

void uet_initiator_fail_messages(struct uet_initiator *initiator)
{
	uet_list_for_each (message, &initiator->unacked, struct uet_message, link)
		message->failed = true;
	uet_initiator_advance(initiator, initiator->next_psn - 1);
	uet_list_for_each (message, &initiator->queued, struct uet_message, link) {
		dequeue(initiator, message);
		message->failed = true;
		finish(initiator, message);
	}
}
