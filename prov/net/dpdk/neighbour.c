/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/dpdk/neighbour.h"

#include "prov/net/routing.h"

#include <stdlib.h>

#define ASK_AGAIN_NS (100 * UET_MS)
/* The old address stays in use meanwhile. */
#define REFRESH_NS (30 * UET_SECOND)
#define CONSULT_AGAIN_NS (250 * UET_US)
/* Silent neighbours must not use up the pool. */
#define PORT_PARKED_MAX 1024

struct uet_neighbour {
	struct uet_hash_node node;
	struct in6_addr ip;
	unsigned int users;
	bool known;
	struct rte_ether_addr mac;
	uint64_t ask_at_ns;
	size_t parked_count;
	struct rte_mbuf *parked[UET_BURST_PACKETS];
};

static uint64_t hash_of(const struct in6_addr *ip)
{
	return uet_addr_hash(&(struct uet_addr){ .ip = *ip });
}

static struct uet_neighbour *find(struct uet_port *port, const struct in6_addr *ip)
{
	uint64_t hash = hash_of(ip);

	uet_hash_for_each_match (neighbour, &port->neighbours, hash, struct uet_neighbour, node)
		if (uet_ip_equal(&neighbour->ip, ip))
			return neighbour;
	return nullptr;
}

struct uet_neighbour *uet_neighbour_get(struct uet_port *port, const struct in6_addr *ip)
{
	struct uet_neighbour *neighbour;

	pthread_mutex_lock(&port->lock);
	neighbour = find(port, ip) ?: calloc(1, sizeof(*neighbour));
	if (neighbour && !neighbour->users++) {
		neighbour->ip = *ip;
		uet_hash_insert(&port->neighbours, &neighbour->node, hash_of(ip));
	}
	pthread_mutex_unlock(&port->lock);
	return neighbour;
}

/* Returns how many frames were parked; they are now the caller's. */
static size_t unpark(struct uet_port *port, struct uet_neighbour *neighbour)
{
	size_t count = neighbour->parked_count;

	port->parked_frames -= count;
	neighbour->parked_count = 0;
	return count;
}

void uet_neighbour_put(struct uet_port *port, struct uet_neighbour *neighbour)
{
	pthread_mutex_lock(&port->lock);
	if (!--neighbour->users) {
		rte_pktmbuf_free_bulk(neighbour->parked, unpark(port, neighbour));
		uet_hash_remove(&port->neighbours, &neighbour->node);
		free(neighbour);
	}
	pthread_mutex_unlock(&port->lock);
}

static void say(struct uet_port *port, struct uet_discovery message)
{
	struct rte_mbuf *frame = rte_pktmbuf_alloc(port->device.pool);

	if (!frame)
		return;
	message.sender_mac = port->device.mac;
	uet_discovery_write(frame, &message);
	uet_port_transmit(port, &frame, 1);
}

void uet_neighbours_announce(struct uet_port *port, const struct in6_addr *ip)
{
	say(port, (struct uet_discovery){ .sender = *ip, .target = *ip });
}

static size_t deliver(struct uet_port *port, const struct uet_neighbour *neighbour,
		      struct rte_mbuf **frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		uet_frame_ethernet(frames[i])->dst_addr = neighbour->mac;
	return uet_port_transmit(port, frames, count);
}

static size_t park(struct uet_port *port, struct uet_neighbour *neighbour, struct rte_mbuf **frames,
		   size_t count)
{
	size_t room = MIN(UET_ARRAY_SIZE(neighbour->parked) - neighbour->parked_count,
			  PORT_PARKED_MAX - port->parked_frames);
	size_t kept = MIN(count, room);

	for (size_t i = 0; i < kept; i++)
		neighbour->parked[neighbour->parked_count++] = frames[i];
	port->parked_frames += kept;
	rte_pktmbuf_free_bulk(frames + kept, count - kept);
	return count - kept;
}

static void learn(struct uet_port *port, struct uet_neighbour *neighbour,
		  const struct rte_ether_addr *mac, uint64_t now_ns)
{
	neighbour->known = true;
	neighbour->mac = *mac;
	neighbour->ask_at_ns = now_ns + REFRESH_NS;
	deliver(port, neighbour, neighbour->parked, unpark(port, neighbour));
}

static void consult_kernel(struct uet_port *port, struct uet_neighbour *neighbour, uint64_t now_ns)
{
	struct rte_ether_addr mac;

	if (uet_routing_neighbour(&neighbour->ip, port->device.ifindex, (void *)mac.addr_bytes))
		learn(port, neighbour, &mac, now_ns);
	else if (now_ns < neighbour->ask_at_ns)
		port->consult_at_ns = now_ns + CONSULT_AGAIN_NS;
}

void uet_neighbours_consult_kernel(struct uet_port *port, uint64_t now_ns)
{
	if (now_ns < port->consult_at_ns)
		return;
	port->consult_at_ns = now_ns + ASK_AGAIN_NS;
	for (size_t bucket = 0; bucket <= port->neighbours.mask; bucket++)
		uet_hash_for_each_match (neighbour, &port->neighbours, bucket, struct uet_neighbour,
					 node)
			if (neighbour->parked_count)
				consult_kernel(port, neighbour, now_ns);
}

[[gnu::cold]] static void ask(struct uet_port *port, struct uet_neighbour *neighbour,
			      const struct in6_addr *asker, uint64_t now_ns)
{
	/* What has waited through a whole question is being sent again by now. */
	rte_pktmbuf_free_bulk(neighbour->parked, unpark(port, neighbour));
	neighbour->ask_at_ns = now_ns + ASK_AGAIN_NS;
	if (port->device.isolated) {
		uet_routing_rouse_neighbour(asker, &neighbour->ip, port->device.ifindex);
		consult_kernel(port, neighbour, now_ns);
	} else {
		say(port, (struct uet_discovery){
				  .is_question = true, .sender = *asker, .target = neighbour->ip });
	}
}

size_t uet_neighbour_send(struct uet_port *port, struct uet_neighbour *neighbour,
			  const struct in6_addr *asker, struct rte_mbuf **frames, size_t count,
			  uint64_t now_ns, int *error)
{
	size_t dropped;

	pthread_mutex_lock(&port->lock);
	if (uet_unlikely(now_ns >= neighbour->ask_at_ns))
		ask(port, neighbour, asker, now_ns);
	dropped = neighbour->known ? deliver(port, neighbour, frames, count)
				   : park(port, neighbour, frames, count);
	if (uet_unlikely(dropped)) {
		*error = neighbour->known ? ENOBUFS : EHOSTUNREACH;
		if (port->closed || !uet_device_link_up(&port->device))
			*error = ENETDOWN;
	}
	pthread_mutex_unlock(&port->lock);
	return dropped;
}

void uet_neighbours_hear(struct uet_port *port, const struct uet_discovery *message, bool for_us,
			 uint64_t now_ns)
{
	struct uet_neighbour *neighbour = find(port, &message->sender);

	if (!rte_is_valid_assigned_ether_addr(&message->sender_mac))
		return;
	/* Two ports with one address must not answer each other's announcements for ever. */
	if (message->is_question && for_us && !uet_ip_equal(&message->sender, &message->target))
		say(port, (struct uet_discovery){ .sender = message->target,
						  .target = message->sender,
						  .target_mac = message->sender_mac });
	if (neighbour)
		learn(port, neighbour, &message->sender_mac, now_ns);
}
