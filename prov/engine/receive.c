/* SPDX-License-Identifier: BSD-2-Clause */
/* The way up: each packet is decoded, checked, and given to the layer that it is for. */
#include "prov/engine/observe.h"
#include "prov/pds/initiator.h"
#include "prov/ses/recv.h"
#include "prov/ses/rma.h"
#include "prov/ses/send.h"

/* Each but the first is a reason to count the packet and drop it. */
enum fate {
	TAKEN,
	MALFORMED,
	FOREIGN,
	STALE,
	NO_ROOM,
};

static bool identify(struct uet_receipt *receipt, uint32_t initiator)
{
	receipt->from.port = uet_initiator_port(initiator);
	receipt->from.token = uet_initiator_incarnation(initiator);
	return receipt->from.port && receipt->from.token;
}

static enum fate check_request(const struct uet_engine *engine, struct uet_receipt *receipt,
			       const struct uet_packet *packet)
{
	const struct uet_ses_request *header = &packet->ses;

	if (packet->next_hdr != UET_HDR_REQUEST || packet->payload_len > UET_PAYLOAD_MAX ||
	    !identify(receipt, header->initiator))
		return MALFORMED;
	/* A trailer that we do not expect must not pass for data. */
	if (header->som ? !header->eom && packet->payload_len >= header->request_length
			: header->payload_length != packet->payload_len)
		return MALFORMED;
	/* Compare values are the one payload that request_length does not cover. */
	if (header->message_offset + packet->payload_len > header->request_length &&
	    !(header->som && header->opcode == UET_OPCODE_FETCHING_ATOMIC))
		return MALFORMED;
	if (!uet_ses_addressed(&engine->ses, header) ||
	    engine->ses.datagram != (packet->type == UET_PDS_UUD_REQ))
		return FOREIGN;
	return TAKEN;
}

[[gnu::cold]] static struct uet_target *open_target(struct uet_engine *engine,
						    const struct uet_receipt *receipt,
						    const struct uet_pds_request *request,
						    enum uet_mode mode)
{
	struct uet_contact *contact = uet_engine_contact(engine, &receipt->from);

	return contact ? uet_target_open(&contact->peer.flow, receipt, request, mode) : nullptr;
}

static bool asks_for_credit(const struct uet_packet *packet)
{
	return packet->type == UET_PDS_RUD_CC_REQ || packet->type == UET_PDS_ROD_CC_REQ;
}

static enum fate on_request(struct uet_engine *engine, const struct uet_receipt *receipt,
			    const struct uet_packet *packet)
{
	bool ordered = packet->type == UET_PDS_ROD_REQ || packet->type == UET_PDS_ROD_CC_REQ;
	enum uet_mode mode = ordered ? UET_MODE_ROD : UET_MODE_RUD;
	const struct uet_pds_request *request = &packet->request;
	struct uet_target *target = uet_target_find(&engine->pds, receipt, request);
	enum uet_psn_class class;

	if (uet_unlikely(!target))
		target = open_target(engine, receipt, request, mode);
	if (uet_unlikely(!target || target->closed))
		return STALE;
	if (uet_unlikely(target->mode != mode))
		return MALFORMED;

	uet_observe_receive(engine, target->flow, receipt, packet);
	class = uet_target_classify(target, request->psn);
	if (uet_unlikely(class == UET_PSN_BEYOND_WINDOW))
		return STALE;
	if (uet_unlikely(asks_for_credit(packet)))
		uet_grant_on_demand(target, request->credit_target, receipt->now_ns);
	if (uet_unlikely(class == UET_PSN_DUPLICATE))
		uet_target_on_duplicate(target, receipt, request);
	else if (uet_unlikely(engine->pds.closing))
		uet_target_ack_now(target);
	else
		uet_stream_receive(target, receipt, packet);
	return TAKEN;
}

static enum fate on_idempotent_request(struct uet_engine *engine, const struct uet_receipt *receipt,
				       const struct uet_packet *packet)
{
	struct uet_contact *contact = uet_engine_contact(engine, &receipt->from);
	struct uet_packet response;
	struct uet_iov payload;
	uint8_t entropy;

	if (!contact)
		return NO_ROOM;
	uet_observe_receive(engine, &contact->peer.flow, receipt, packet);
	uet_rma_on_idempotent(&engine->ses, receipt, packet, &response, &payload);
	entropy = uet_flow_reply_entropy(&contact->peer.flow, receipt->source_port);
	/* It may be the response that is too long, and only the initiator can tell. */
	if (uet_unlikely(receipt->sliced))
		uet_slices_send(engine, &contact->route, entropy, &response, &payload);
	else
		uet_outbox_add(&engine->outbox, &contact->route, entropy, &response, &payload);
	return TAKEN;
}

static enum fate on_datagram(struct uet_engine *engine, const struct uet_receipt *receipt,
			     const struct uet_packet *packet)
{
	struct uet_request request = { &packet->ses, packet->payload, packet->payload_len, 0 };
	struct uet_contact *contact;

	if (packet->ses.opcode != UET_OPCODE_DATAGRAM_SEND ||
	    packet->ses.request_length != request.len)
		return MALFORMED;
	contact = uet_engine_contact(engine, &receipt->from);
	if (!contact)
		return NO_ROOM;
	uet_observe_receive(engine, &contact->peer.flow, receipt, packet);
	if (engine->tap)
		engine->tap(engine->tap_context,
			    &(struct fi_uet_datagram){ packet->payload, request.len,
						       receipt->arrival_ns, receipt->source_port });
	else if (!uet_recv_on_datagram(&contact->peer, &request))
		return NO_ROOM;
	engine->counters.rx_bytes += request.len;
	return TAKEN;
}

static enum fate on_any_request(struct uet_engine *engine, struct uet_receipt *receipt,
				const struct uet_packet *packet)
{
	enum fate fate = check_request(engine, receipt, packet);

	if (uet_unlikely(fate != TAKEN))
		return fate;
	if (packet->type == UET_PDS_UUD_REQ)
		return on_datagram(engine, receipt, packet);
	if (packet->type == UET_PDS_RUDI_REQ)
		return on_idempotent_request(engine, receipt, packet);
	if (uet_unlikely(!packet->request.spdcid))
		return MALFORMED;
	return on_request(engine, receipt, packet);
}

static enum fate on_idempotent_response(struct uet_engine *engine,
					const struct uet_receipt *receipt,
					const struct uet_packet *packet)
{
	struct uet_piece piece;

	if (packet->next_hdr != UET_HDR_RESPONSE && packet->next_hdr != UET_HDR_RESPONSE_DATA)
		return MALFORMED;
	uet_observe_answer(engine, receipt, packet);
	if (!uet_initiator_on_rudi(&engine->pds, receipt, packet, &piece))
		return STALE;
	uet_send_on_returned(&piece, packet->payload);
	engine->counters.rx_bytes += packet->payload_len;
	return TAKEN;
}

static enum fate on_control(struct uet_engine *engine, struct uet_receipt *receipt,
			    const struct uet_packet *packet)
{
	struct uet_target *target;

	if (packet->request.syn || !identify(receipt, packet->control.initiator))
		return MALFORMED;
	target = uet_target_find(&engine->pds, receipt, &packet->request);
	if (!target) {
		/* Without SYN this only sends the NACK, which tells of a restart at once. */
		open_target(engine, receipt, &packet->request, UET_MODE_RUD);
		return STALE;
	}
	/* Each probe gets its own answer, since each answer has its own way back. */
	if (target->trigger.probe && uet_list_linked(&target->link) && !target->closed)
		uet_engine_send_control(engine);
	uet_observe_receive(engine, target->flow, receipt, packet);
	if (!uet_target_on_control(target, receipt, packet))
		return STALE;
	uet_stream_retry(target);
	return TAKEN;
}

static enum fate dispatch(struct uet_engine *engine, struct uet_receipt *receipt,
			  const struct uet_packet *packet)
{
	switch (packet->type) {
	case UET_PDS_RUD_REQ:
	case UET_PDS_ROD_REQ:
	case UET_PDS_RUD_CC_REQ:
	case UET_PDS_ROD_CC_REQ:
	case UET_PDS_RUDI_REQ:
	case UET_PDS_UUD_REQ:
		return on_any_request(engine, receipt, packet);
	case UET_PDS_ACK_CC:
		uet_observe_answer(engine, receipt, packet);
		return uet_initiator_on_ack(&engine->pds, receipt, &packet->ack) ? TAKEN : STALE;
	case UET_PDS_NACK:
		uet_observe_answer(engine, receipt, packet);
		return uet_initiator_on_nack(&engine->pds, receipt, &packet->nack) ? TAKEN : STALE;
	case UET_PDS_RUDI_RESP:
		return on_idempotent_response(engine, receipt, packet);
	case UET_PDS_CONTROL:
		return on_control(engine, receipt, packet);
	default:
		return MALFORMED;
	}
}

static enum fate admit(struct uet_engine *engine, struct uet_receipt *receipt,
		       const struct uet_packet *packet)
{
	if (engine->pds.secure && !uet_session_screen(&engine->pds, receipt, packet))
		return STALE;
	return dispatch(engine, receipt, packet);
}

static bool is_slice(const struct uet_packet *packet)
{
	return packet->type == UET_PDS_CONTROL && packet->control.ctl_type == UET_CONTROL_SLICE;
}

[[gnu::cold]] static enum fate on_slice(struct uet_engine *engine, struct uet_receipt receipt,
					struct uet_packet *packet)
{
	struct iovec whole;

	if (!identify(&receipt, packet->control.initiator) ||
	    !uet_slices_receive(&engine->slices, &receipt, packet, &whole))
		return MALFORMED;
	if (!whole.iov_len)
		return TAKEN;
	receipt.sliced = true;
	return uet_wire_decode(packet, whole.iov_base, whole.iov_len) && !is_slice(packet)
		       ? admit(engine, &receipt, packet)
		       : MALFORMED;
}

/* Whom to tell of a trimmed request: its SES header says, if that is left, or else its PDC. */
static struct uet_flow *trimmed_sender(struct uet_engine *engine, struct uet_receipt *receipt,
				       const struct uet_packet *packet)
{
	struct uet_contact *contact;
	struct uet_target *target;

	if (packet->next_hdr == UET_HDR_REQUEST) {
		contact = identify(receipt, packet->ses.initiator) &&
					  uet_ses_addressed(&engine->ses, &packet->ses)
				  ? uet_engine_contact(engine, &receipt->from)
				  : nullptr;
		return contact ? &contact->peer.flow : nullptr;
	}
	if (packet->type == UET_PDS_RUDI_REQ)
		return nullptr;
	target = uet_ids_find(&engine->pds.targets, packet->request.dpdcid);
	return target && target->initiator_id == packet->request.spdcid &&
			       uet_ip_equal(&target->flow->addr.ip, &receipt->from.ip)
		       ? target->flow
		       : nullptr;
}

/* Nothing else is done on its word, for it has lost its integrity check. */
[[gnu::cold]] static void on_trimmed(struct uet_engine *engine, struct uet_receipt *receipt,
				     const uint8_t *data, size_t len, enum uet_nack_code code)
{
	struct uet_packet packet, nack = { .type = UET_PDS_NACK };
	struct uet_flow *flow;

	engine->counters.rx_trimmed++;
	if (engine->pds.secure || !uet_wire_decode_trimmed(&packet, data, len))
		return;
	if (packet.type == UET_PDS_RUDI_REQ && packet.next_hdr == UET_HDR_REQUEST)
		nack.nack = (struct uet_pds_nack){ .nack_psn = packet.rudi.pkt_id,
						   .dpdcid = packet.ses.message_id,
						   .retx = packet.rudi.retx,
						   .rudi = true };
	else if (packet.type == UET_PDS_RUD_REQ || packet.type == UET_PDS_ROD_REQ ||
		 asks_for_credit(&packet))
		nack.nack = (struct uet_pds_nack){ .nack_psn = packet.request.psn,
						   .dpdcid = packet.request.spdcid,
						   .retx = packet.request.retx };
	else
		return;
	nack.nack.nack_code = code;
	nack.nack.marked = receipt->marked;
	flow = trimmed_sender(engine, receipt, &packet);
	if (flow)
		uet_outbox_add(&engine->outbox, &uet_contact_of(flow)->route,
			       uet_flow_reply_entropy(flow, receipt->source_port), &nack, nullptr);
}

/* The NACK that a packet with @tos calls for; 0 if it is whole. */
static enum uet_nack_code trim_code(const struct uet_engine *engine, uint8_t tos)
{
	const uint8_t *dscp = engine->settings->dscp;

	if (tos >> UET_DSCP_SHIFT == dscp[UET_CLASS_TRIMMED])
		return UET_NACK_TRIMMED;
	return tos >> UET_DSCP_SHIFT == dscp[UET_CLASS_TRIMMED_LAST_HOP] ? UET_NACK_TRIMMED_LASTHOP
									 : 0;
}

[[gnu::cold]] static void count_drop(struct uet_counters *counters, enum fate fate)
{
	counters->rx_malformed += fate == MALFORMED;
	counters->rx_foreign += fate == FOREIGN;
	counters->rx_stale += fate == STALE;
	counters->rx_no_room += fate == NO_ROOM;
}

/* A rank of another release is named and refused, so that its job fails at once. */
[[gnu::cold]] static enum fate on_undecodable(struct uet_engine *engine,
					      struct uet_receipt *receipt,
					      const struct uet_opened *opened)
{
	struct uet_packet packet;
	unsigned int revision = uet_wire_other_revision(&packet, opened->data, opened->len);
	struct uet_contact *contact = revision && check_request(engine, receipt, &packet) == TAKEN
					      ? uet_engine_contact(engine, &receipt->from)
					      : nullptr;

	if (contact) {
		uet_engine_report_revision(engine, contact, revision);
		uet_pds_refuse(&contact->peer.flow, receipt, &packet.request,
			       UET_NACK_CLOSING_IN_ERR);
	}
	return MALFORMED;
}

static enum fate take(struct uet_engine *engine, struct uet_receipt *receipt,
		      const struct uet_opened *opened)
{
	struct uet_packet packet;

	if (uet_unlikely(!uet_wire_decode(&packet, opened->data, opened->len)))
		return on_undecodable(engine, receipt, opened);
	if (opened->bare && !uet_guard_may_go_bare(&packet))
		return MALFORMED;
	receipt->stamp = opened->stamp;
	return uet_unlikely(is_slice(&packet)) ? on_slice(engine, *receipt, &packet)
					       : admit(engine, receipt, &packet);
}

static void receive_train(struct uet_engine *engine, const struct uet_rx_train *train,
			  uint64_t now_ns)
{
	struct uet_receipt receipt = { .from.ip = train->from,
				       .source_port = train->from_port,
				       .marked = (train->tos & UET_ECN_MASK) == UET_ECN_CE,
				       .arrival_ns = MIN(train->arrival_ns, now_ns),
				       .now_ns = now_ns };
	enum uet_nack_code trimmed = trim_code(engine, train->tos);
	uint32_t offset = 0;

	do {
		uint32_t len = MIN(train->packet_len, train->len - offset);
		struct uet_opened opened = { .data = train->data + offset, .len = len };
		enum fate fate = TAKEN;

		if (uet_unlikely(trimmed))
			on_trimmed(engine, &receipt, opened.data, len, trimmed);
		else if (uet_guard_open(&engine->guard, train, &opened)) /* it counts its drops */
			fate = take(engine, &receipt, &opened);
		if (uet_unlikely(fate != TAKEN))
			count_drop(&engine->counters, fate);
		engine->counters.rx_packets++;
		engine->counters.rx_shm_packets += train->in_memory;
		offset += len;
	} while (offset < train->len);
}

bool uet_engine_receive(struct uet_engine *engine)
{
	const struct uet_rx_train *trains;
	uint64_t now_ns = uet_engine_now_ns(engine);
	size_t count = engine->net->ops->receive(engine->net, &trains);

	/* Round trips through memory steer nothing, and are not worth a second reading. */
	if (count && !trains->in_memory)
		now_ns = uet_engine_now_ns(engine);

	engine->pds.share.capacity_bytes = engine->net->rx_capacity;
	engine->pds.share.backlog_bytes = engine->net->rx_backlog;
	engine->counters.rx_malformed += engine->net->rx_discarded - engine->rx_discarded;
	engine->rx_discarded = engine->net->rx_discarded;
	if (count) {
		uet_guard_refresh(&engine->guard, now_ns);
		uet_watch_stir(&engine->watch);
	}
	for (size_t i = 0; i < count; i++)
		receive_train(engine, &trains[i], now_ns);
	uet_outbox_flush(&engine->outbox);
	return count;
}
