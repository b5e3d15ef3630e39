/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The way down. System calls are the cost, so a lone message leaves at once, and those that follow
 * it back to back are gathered until the next poll or a full burst.
 */
#include "prov/engine/state.h"
#include "prov/ses/recv.h"
#include "prov/ses/send.h"

/* A longer pause between posts means that the application is not streaming. */
#define BACK_TO_BACK_NS (10 * UET_US)
/* An application that only posts still needs its ACKs read and its gathered messages sent. */
#define UNPOLLED_MAX_NS (100 * UET_US)
/* So that a long transmit does not keep ACKs and other peers' packets waiting. */
#define BURSTS_IN_A_ROW 4
#define WORTH_FLUSHING_MESSAGES 16

/* The clock must have been read just now, since it stamps the packets. It is read again after. */
static void send_burst(struct uet_engine *engine, struct uet_flow *flow)
{
	struct uet_route *route = &uet_contact_of(flow)->route;
	uint64_t now_ns = engine->ses.now_ns;
	struct uet_packet packet;
	struct uet_piece piece;
	struct uet_iov payload;
	uint8_t entropy;

	flow->link.reserved_bytes = route->reserved_bytes;
	if (!uet_flow_begin_burst(flow, now_ns))
		return;
	while (!uet_outbox_full(&engine->outbox) &&
	       uet_flow_next(flow, now_ns, &packet, &piece, &entropy)) {
		uet_send_describe(&piece, &packet.ses, &payload);
		if (uet_unlikely(piece.sliced))
			uet_slices_send(engine, route, entropy, &packet, &payload);
		else
			uet_outbox_add(&engine->outbox, route, entropy, &packet, &payload);
	}
	uet_outbox_flush(&engine->outbox);
	uet_flow_end_burst(flow, now_ns);
	uet_engine_now_ns(engine);
}

void uet_engine_send_control(struct uet_engine *engine)
{
	static uint8_t zeros[UET_PACKET_MAX];
	struct uet_heading heading;
	struct uet_iov padding;
	struct uet_packet packet;

	while (uet_pds_control_due(&engine->pds)) {
		uet_pds_next_control(&engine->pds, uet_engine_now_ns(engine), &packet, &heading);
		uet_iov_set(&padding, &(struct iovec){ zeros, heading.padding_bytes }, 1);
		uet_outbox_add(&engine->outbox, &uet_contact_of(heading.flow)->route,
			       heading.entropy, &packet, &padding);
		uet_outbox_flush(&engine->outbox);
	}
}

bool uet_engine_transmit(struct uet_engine *engine)
{
	struct uet_list *ready = &engine->pds.ready;
	bool any = uet_pds_control_due(&engine->pds);

	if (any)
		uet_engine_send_control(engine);
	if (!uet_list_empty(ready))
		uet_engine_now_ns(engine);
	for (size_t bursts = 0; bursts < BURSTS_IN_A_ROW && !uet_list_empty(ready); bursts++) {
		send_burst(engine, uet_container_of(ready->next, struct uet_flow, ready_link));
		any = true;
	}
	engine->gathering &= !uet_list_empty(ready);
	return any;
}

void uet_engine_flush(struct uet_engine *engine)
{
	const struct uet_flow *flow =
		uet_list_first(&engine->pds.ready, struct uet_flow, ready_link);

	if (flow && flow->backlog_messages >= WORTH_FLUSHING_MESSAGES)
		uet_engine_transmit(engine);
}

static bool is_ready(const struct uet_flow *flow)
{
	return uet_list_linked(&flow->ready_link) && flow->egress_turn != UET_FLOW_WAITING;
}

/* Returns whether the application is streaming. */
static bool send_or_gather(struct uet_engine *engine, struct uet_contact *contact, bool more)
{
	struct uet_flow *flow = &contact->peer.flow;
	bool follows = contact->posted_in_poll == engine->polls, streaming;

	/* Joining messages that wait already needs no look at the clock. */
	if (follows && engine->gathering && flow->backlog_messages > 1 &&
	    !uet_flow_burst_full(flow))
		return true;
	uet_engine_now_ns(engine);
	streaming = more || (follows && (engine->gathering ||
					 engine->ses.now_ns - engine->posted_ns < BACK_TO_BACK_NS));
	if (!streaming || uet_flow_burst_full(flow)) {
		/* While streaming, a burst's remainder waits for the messages that will fill it. */
		for (size_t bursts = 0; bursts < BURSTS_IN_A_ROW && is_ready(flow); bursts++) {
			send_burst(engine, flow);
			if (streaming && !uet_flow_burst_full(flow))
				break;
		}
	}
	engine->gathering |= is_ready(flow);
	return streaming;
}

static int send_datagram(struct uet_engine *engine, struct uet_contact *contact,
			 const struct uet_tx_op *op)
{
	size_t room = uet_engine_datagram_room(engine->settings, contact->route.max_packet);
	struct uet_packet packet;
	struct uet_iov payload;
	int err = uet_ses_post_datagram(&contact->peer, op, room, &packet, &payload);

	if (err)
		return err;
	/* With no feedback to steer by, spraying would only reorder. */
	uet_outbox_add(&engine->outbox, &contact->route, 0, &packet, &payload);
	uet_outbox_flush(&engine->outbox);
	uet_engine_forget_contacts(engine, UET_UNUSED_CONTACTS_KEPT);
	return 0;
}

int uet_engine_post_tx(struct uet_engine *engine, const struct uet_tx_op *op)
{
	struct uet_contact *contact = uet_engine_contact(engine, op->to);
	struct uet_send *send;
	bool streaming;
	int err;

	if (uet_unlikely(!contact))
		return -FI_ENOMEM;
	if (uet_unlikely(engine->ses.datagram))
		return send_datagram(engine, contact, op);
	err = uet_ses_post_tx(&contact->peer, op, &send);
	if (uet_unlikely(err)) {
		uet_engine_poll(engine);
		return err;
	}
	streaming = send_or_gather(engine, contact, op->flags & FI_MORE);
	uet_ses_finish_post(send);
	engine->posted_ns = engine->ses.now_ns;
	contact->posted_in_poll = engine->polls;
	if (uet_unlikely(streaming && engine->posted_ns - engine->polled_ns > UNPOLLED_MAX_NS)) {
		contact->posted_in_poll++; /* our own poll does not end the stream */
		uet_engine_poll(engine);
		engine->posted_ns = engine->ses.now_ns;
	}
	return 0;
}

int uet_engine_post_rx(struct uet_engine *engine, const struct uet_rx_op *op)
{
	struct uet_contact *from = op->from ? uet_engine_contact(engine, op->from) : nullptr;
	const struct uet_list *last_ready = engine->pds.ready.prev;
	int err;

	if (uet_unlikely(op->from && !from))
		return -FI_ENOMEM;
	uet_watch_stir(&engine->watch);
	err = uet_ses_post_rx(&engine->ses, op, from ? &from->peer : nullptr);
	/* A deferred message has been asked for. */
	if (uet_unlikely(engine->pds.ready.prev != last_ready))
		uet_engine_transmit(engine);
	return err;
}
