/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/engine/observe.h"

#include "prov/pds/initiator.h"

#define RTT_SMOOTHING 8
#define PREFETCH_EVENTS 8

/* What ACKs, NACKs and RUDI responses have in common. */
struct answer {
	uint32_t psn;
	uint16_t pdc, service_time;
	bool names_request, retx;
	uint8_t flags;
};

/* Encoding them again gives plain headers, whatever sealed or sliced them on the wire. */
[[gnu::noinline]] static size_t keep_headers(uint8_t *kept, const struct uet_packet *packet)
{
	uint8_t headers[UET_HEADER_MAX];
	size_t len = uet_wire_encode(packet, headers);

	memcpy(kept, headers, MIN(len, UET_LIVE_HEADER_BYTES));
	return len;
}

[[gnu::always_inline]] static inline void record(struct uet_live *live, const struct uet_flow *flow,
						 const struct uet_packet *packet,
						 struct uet_event event)
{
	uint64_t count = atomic_load_explicit(&live->head.event_count, memory_order_relaxed);

	/* The ring is larger than the cache. */
	__builtin_prefetch(&live->events[(count + PREFETCH_EVENTS) % UET_LIVE_EVENTS], 1);
	event.peer = flow->live - live->peers;
	event.window_bytes = uet_flow_window_bytes(flow);
	event.inflight_bytes = flow->inflight_bytes;
	if (atomic_load_explicit(&live->head.trace_headers, memory_order_relaxed))
		event.header_len = keep_headers(live->headers[count % UET_LIVE_EVENTS], packet);
	live->events[count % UET_LIVE_EVENTS] = event;
	atomic_store_explicit(&live->head.event_count, count + 1, memory_order_release);
}

void uet_trace_send(const struct uet_engine *engine, const struct uet_flow *flow, uint8_t entropy,
		    const struct uet_packet *packet, size_t payload_len)
{
	record(engine->watch.live, flow, packet,
	       (struct uet_event){ .time_ns = engine->ses.now_ns,
				   .payload_len = payload_len,
				   .path = entropy,
				   .flags =
					   UET_EVENT_SENT |
					   (uet_packet_is_resend(packet) ? UET_EVENT_RESENT : 0) });
}

static struct uet_event event_of(const struct uet_receipt *receipt, const struct uet_packet *packet)
{
	return (struct uet_event){ .time_ns = receipt->arrival_ns,
				   .payload_len = packet->payload_len,
				   .path = receipt->source_port };
}

void uet_trace_receive(const struct uet_engine *engine, const struct uet_flow *flow,
		       const struct uet_receipt *receipt, const struct uet_packet *packet)
{
	record(engine->watch.live, flow, packet, event_of(receipt, packet));
}

static struct answer read_answer(const struct uet_packet *packet)
{
	const struct uet_pds_nack *nack = &packet->nack;
	const struct uet_pds_ack *ack = &packet->ack;

	if (packet->type == UET_PDS_RUDI_RESP)
		return (struct answer){ .psn = packet->rudi.pkt_id,
					.pdc = packet->response.message_id,
					.names_request = true,
					.retx = packet->rudi.retx,
					.flags = packet->rudi.marked ? UET_EVENT_MARKED : 0 };
	if (packet->type == UET_PDS_NACK)
		return (struct answer){ .psn = nack->nack_psn,
					.pdc = nack->dpdcid,
					.service_time = UET_SERVICE_TIME_OVERFLOW,
					.names_request =
						nack->nack_code == UET_NACK_TRIMMED ||
						nack->nack_code == UET_NACK_TRIMMED_LASTHOP,
					.retx = nack->retx,
					.flags = UET_EVENT_TRIMMED };
	return (struct answer){ .psn = ack->ack_psn,
				.pdc = ack->dpdcid,
				.service_time = ack->service_time,
				.names_request = !ack->probe,
				.retx = ack->retx,
				.flags = ack->marked ? UET_EVENT_MARKED : 0 };
}

/* Returns the round trip, or 0 if the answer times none. */
static uint32_t credit_path(struct uet_live_path *path, const struct answer *answer,
			    uint64_t elapsed_ns)
{
	uint64_t service_ns = (uint64_t)answer->service_time * UET_SERVICE_TIME_UNIT_NS;
	uint32_t rtt_ns = MIN(uet_sub_or_zero(elapsed_ns, service_ns), UINT32_MAX);

	path->marks += answer->flags == UET_EVENT_MARKED;
	path->trims += answer->flags == UET_EVENT_TRIMMED;
	if (answer->service_time == UET_SERVICE_TIME_OVERFLOW || !rtt_ns)
		return 0;
	path->rtt_ns = ((path->rtt_ns ?: rtt_ns) * (RTT_SMOOTHING - 1) + rtt_ns) / RTT_SMOOTHING;
	return rtt_ns;
}

void uet_observe_answer(struct uet_engine *engine, const struct uet_receipt *receipt,
			const struct uet_packet *packet)
{
	struct answer answer = read_answer(packet);
	const struct uet_initiator *initiator = uet_ids_find(&engine->pds.initiators, answer.pdc);
	struct uet_event event = event_of(receipt, packet);
	const struct uet_sent *sent;
	const struct uet_flow *flow;

	if (!initiator || !uet_ip_equal(&initiator->flow->addr.ip, &receipt->from.ip))
		return;
	flow = initiator->flow;
	flow->live->rx_bytes += packet->payload_len;
	sent = answer.names_request ? uet_initiator_find_sent(initiator, answer.psn) : nullptr;
	/* Of a request that went several times, only the latest copy's path is known. */
	if (sent && uet_list_linked(&sent->link) && sent->sends == 1 + answer.retx) {
		event.flags = answer.flags;
		event.rtt_ns = credit_path(&flow->live->paths[sent->entropy], &answer,
					   uet_sub_or_zero(receipt->arrival_ns, sent->sent_ns));
	}
	if (uet_unlikely(uet_tracing(engine)))
		record(engine->watch.live, flow, packet, event);
}
