/* SPDX-License-Identifier: BSD-2-Clause */
/* The peer table. A contact is made on first use, and kept a while after its last. */
#include "prov/engine/state.h"

#define UDP_HEADER_BYTES 8
#define IPV4_HEADER_BYTES 20
#define IPV6_HEADER_BYTES 40
#define HEADROOM (UET_REQUEST_HEADER_BYTES + UET_ATOMIC_HEADER_BYTES)

size_t uet_engine_datagram_room(const struct uet_settings *settings, size_t max_packet)
{
	if (settings->payload_bytes)
		return settings->payload_bytes;
	return UET_CLAMP(uet_sub_or_zero(max_packet, HEADROOM + uet_guard_overhead(settings)),
			 UET_PAYLOAD_MIN, UET_PAYLOAD_MAX);
}

size_t uet_engine_datagram_max(const struct uet_settings *settings, const struct in6_addr *ip,
			       unsigned int mtu)
{
	size_t headers =
		UDP_HEADER_BYTES + (uet_ip_is_v4(ip) ? IPV4_HEADER_BYTES : IPV6_HEADER_BYTES);

	return uet_engine_datagram_room(settings, uet_sub_or_zero(mtu, headers));
}

static uint32_t payload_for(const struct uet_settings *settings, const struct uet_route *route)
{
	uint32_t payload = uet_engine_datagram_room(settings, route->max_packet);
	uint32_t headers = UET_REQUEST_HEADER_BYTES + uet_guard_overhead(settings);
	uint32_t packets, smaller;

	payload -= payload % UET_PAYLOAD_STEP;
	if (settings->payload_bytes || payload == UET_PAYLOAD_MIN)
		return payload;
	/* One step less is worth it where a train then holds one packet more: 8 of 8064, not 7. */
	packets = route->train_bytes / (payload + headers);
	smaller = payload - UET_PAYLOAD_STEP;
	return payload == UET_PAYLOAD_MAX && route->train_bytes / (smaller + headers) > packets
		       ? smaller
		       : payload;
}

[[gnu::cold]] static struct uet_contact *create(struct uet_engine *engine,
						const struct uet_addr *addr)
{
	struct uet_contact *contact = calloc(1, sizeof(*contact));
	struct uet_route *route;
	uint32_t payload, packets;

	if (!contact)
		return nullptr;
	route = &contact->route;
	route->to = *addr;
	if (engine->net->ops->open_route(engine->net, route)) {
		free(contact);
		return nullptr;
	}
	payload = payload_for(engine->settings, route);
	packets =
		route->train_bytes / (payload + UET_REQUEST_HEADER_BYTES + engine->guard.overhead);
	uet_flow_init(
		&contact->peer.flow, &engine->pds, addr,
		&(struct uet_link){ .bits_per_s = route->bits_per_s,
				    .rate_is_true = route->rate_is_true,
				    .jitter_ns = route->jitter_ns,
				    .wall_offset_ns = engine->net->wall_offset_ns,
				    .packet_bytes = payload + UET_REQUEST_OVERHEAD,
				    .train_bytes = packets * (payload + UET_REQUEST_OVERHEAD) },
		payload);
	uet_peer_init(&contact->peer, &engine->ses);
	uet_watch_add_contact(&engine->watch, contact);
	uet_hash_insert(&engine->contacts, &contact->node, contact->peer.addr_hash);
	return contact;
}

static bool is_for(const struct uet_contact *contact, const struct uet_addr *addr)
{
	const struct uet_addr *known = &contact->peer.flow.addr;

	return uet_addr_same_port(known, addr) &&
	       uet_addr_incarnation(known) == uet_addr_incarnation(addr);
}

static struct uet_contact *look_up(struct uet_engine *engine, const struct uet_addr *addr)
{
	uet_hash_for_each_match (contact, &engine->contacts, uet_addr_hash(addr),
				 struct uet_contact, node)
		if (is_for(contact, addr))
			return contact;
	return create(engine, addr);
}

struct uet_contact *uet_engine_contact(struct uet_engine *engine, const struct uet_addr *addr)
{
	struct uet_contact *contact = engine->last_contact;

	if (!contact || !is_for(contact, addr))
		contact = engine->last_contact = look_up(engine, addr);
	/* A packet gives only half of the token, and an address vector all of it. */
	if (contact && addr->token != uet_addr_incarnation(addr))
		contact->peer.flow.addr.token = addr->token;
	return contact;
}

void uet_engine_forget_contacts(struct uet_engine *engine, size_t kept)
{
	uet_list_for_each (flow, &engine->pds.unused_flows, struct uet_flow, unused_link) {
		struct uet_contact *contact = uet_contact_of(flow);

		if (engine->pds.unused_flow_count <= kept)
			break;
		engine->last_contact = nullptr;
		uet_hash_remove(&engine->contacts, &contact->node);
		uet_watch_remove_contact(&engine->watch, contact);
		uet_peer_fini(&contact->peer);
		uet_flow_fini(flow);
		engine->net->ops->close_route(engine->net, &contact->route);
		free(contact);
	}
}
