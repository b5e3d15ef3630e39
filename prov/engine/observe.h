/* SPDX-License-Identifier: BSD-2-Clause */
/* Counts each packet for its peer and path, and puts it in the event ring while that is on. */
#pragma once

#include "prov/engine/state.h"

static inline bool uet_tracing(const struct uet_engine *engine)
{
	return engine->ses.now_ns <
	       atomic_load_explicit(&engine->watch.live->head.trace_until_ns, memory_order_relaxed);
}

void uet_trace_send(const struct uet_engine *engine, const struct uet_flow *flow, uint8_t entropy,
		    const struct uet_packet *packet, size_t payload_len);
void uet_trace_receive(const struct uet_engine *engine, const struct uet_flow *flow,
		       const struct uet_receipt *receipt, const struct uet_packet *packet);

static inline bool uet_packet_is_resend(const struct uet_packet *packet)
{
	if (packet->next_hdr != UET_HDR_REQUEST || packet->type == UET_PDS_UUD_REQ)
		return false;
	return packet->type == UET_PDS_RUDI_REQ ? packet->rudi.retx : packet->request.retx;
}

static inline void uet_observe_send(struct uet_outbox *outbox, struct uet_route *route,
				    uint8_t entropy, const struct uet_packet *packet,
				    size_t payload_len)
{
	struct uet_engine *engine = uet_container_of(outbox, struct uet_engine, outbox);
	const struct uet_flow *flow =
		&uet_container_of(route, struct uet_contact, route)->peer.flow;

	if (payload_len || packet->next_hdr != UET_HDR_NONE) {
		flow->live->paths[entropy].tx_bytes += payload_len;
		flow->live->paths[entropy].tx_packets++;
		if (uet_unlikely(uet_packet_is_resend(packet)))
			flow->live->resends++;
	}
	if (uet_unlikely(uet_tracing(engine)))
		uet_trace_send(engine, flow, entropy, packet, payload_len);
}

/* For a request or a control packet. */
static inline void uet_observe_receive(const struct uet_engine *engine, const struct uet_flow *flow,
				       const struct uet_receipt *receipt,
				       const struct uet_packet *packet)
{
	flow->live->rx_bytes += packet->payload_len;
	if (uet_unlikely(uet_tracing(engine)))
		uet_trace_receive(engine, flow, receipt, packet);
}

/* For an ACK, a NACK or a RUDI response, before delivery forgets the request that it answers. */
void uet_observe_answer(struct uet_engine *engine, const struct uet_receipt *receipt,
			const struct uet_packet *packet);
