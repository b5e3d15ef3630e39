/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The verbs back end: packets in UD queue pairs over RoCEv2. Each endpoint also has a udp back end
 * at the same address, which carries the greetings, and whatever verbs cannot: packets to a peer
 * that RoCE is not known to reach. So a peer on any back end can be reached.
 */
#include "prov/net/lull.h"
#include "prov/net/udp/udp.h"
#include "prov/net/verbs/greeting.h"
#include "prov/net/verbs/queues.h"

#include <stdlib.h>

struct endpoint {
	struct uet_net net;
	struct uet_net *udp;
	struct uet_lull udp_lull;
	struct uet_greeter greeter;
	uint64_t discarded;
	struct uet_rx_train trains[UET_RECEIVE_BATCH + UET_UDP_RX_SLOTS];
	struct uet_queues queues;
};

static struct endpoint *endpoint_of(struct uet_net *net)
{
	return uet_container_of(net, struct endpoint, net);
}

static int open_route(struct uet_net *net, struct uet_route *route)
{
	struct endpoint *endpoint = endpoint_of(net);
	struct uet_verbs_peer *peer = calloc(1, sizeof(*peer));

	if (!peer)
		return -ENOMEM;
	peer->udp_route.to = route->to;
	if (endpoint->udp->ops->open_route(endpoint->udp, &peer->udp_route)) {
		free(peer);
		return -ENOMEM;
	}
	uet_hash_insert(&endpoint->greeter.peers, &peer->node, uet_addr_hash(&route->to));
	*route = peer->udp_route;
	route->max_packet = MIN(route->max_packet, endpoint->queues.roce.mtu);
	route->train_bytes = 0;
	route->state = peer;
	return 0;
}

static void close_route(struct uet_net *net, struct uet_route *route)
{
	struct endpoint *endpoint = endpoint_of(net);
	struct uet_verbs_peer *peer = route->state;

	uet_hash_remove(&endpoint->greeter.peers, &peer->node);
	endpoint->udp->ops->close_route(endpoint->udp, &peer->udp_route);
	free(peer);
}

static size_t send_by_udp(struct endpoint *endpoint, struct uet_burst *burst)
{
	struct uet_route *route = burst->route;
	struct uet_verbs_peer *peer = route->state;
	size_t lost;

	burst->route = &peer->udp_route;
	lost = endpoint->udp->ops->send(endpoint->udp, burst);
	burst->route = route;
	if (lost)
		endpoint->net.last_send_errno = endpoint->udp->last_send_errno;
	return lost;
}

static bool fits(const struct uet_burst *burst, uint16_t mtu)
{
	for (size_t i = 0; i < burst->count; i++)
		if (burst->packets[i].len > mtu)
			return false;
	return true;
}

static size_t send_burst(struct uet_net *net, struct uet_burst *burst)
{
	struct endpoint *endpoint = endpoint_of(net);
	struct uet_verbs_peer *peer = burst->route->state;
	uint64_t now_ns = uet_monotonic_ns();

	if (uet_unlikely(now_ns >= peer->ask_at_ns))
		uet_greeter_ask(&endpoint->greeter, peer, now_ns);
	if (fits(burst, peer->mtu))
		return uet_queues_send(&endpoint->queues, burst, peer->qp, &net->last_send_errno);
	uet_lull_note_traffic(&endpoint->udp_lull, now_ns);
	return send_by_udp(endpoint, burst);
}

static size_t receive_by_udp(struct endpoint *endpoint, uint64_t now_ns)
{
	const struct uet_rx_train *received;
	size_t count;

	if (!uet_lull_should_look(&endpoint->udp_lull, now_ns))
		return 0;
	count = endpoint->udp->ops->receive(endpoint->udp, &received);
	memcpy(endpoint->trains, received, count * sizeof(*received));
	count = uet_greeter_hear(&endpoint->greeter, endpoint->trains, count, now_ns);
	if (count)
		uet_lull_note_traffic(&endpoint->udp_lull, now_ns);
	return count;
}

static size_t receive_trains(struct uet_net *net, const struct uet_rx_train **trains)
{
	struct endpoint *endpoint = endpoint_of(net);
	uint64_t now_ns = uet_monotonic_ns();
	size_t count = receive_by_udp(endpoint, now_ns);
	struct uet_rx_train *by_roce = endpoint->trains + count;
	size_t arrived = uet_queues_receive(&endpoint->queues, by_roce, &endpoint->discarded);

	count += uet_greeter_hear(&endpoint->greeter, by_roce, arrived, now_ns);
	net->rx_backlog = endpoint->udp->rx_backlog;
	net->rx_discarded = endpoint->discarded + endpoint->udp->rx_discarded;
	*trains = endpoint->trains;
	return count;
}

static void prepare_sleep(struct uet_net *net, struct uet_sleep *sleep)
{
	uet_lull_look_next_time(&endpoint_of(net)->udp_lull);
	uet_queues_prepare_sleep(&endpoint_of(net)->queues, sleep);
}

static void close_endpoint(struct uet_net *net)
{
	struct endpoint *endpoint = endpoint_of(net);

	uet_queues_close(&endpoint->queues);
	uet_hash_fini(&endpoint->greeter.peers);
	endpoint->udp->ops->close(endpoint->udp);
	free(endpoint);
}

static const struct uet_net_ops verbs_ops = {
	.now_ns = uet_net_monotonic_ns,
	.open_route = open_route,
	.close_route = close_route,
	.send = send_burst,
	.receive = receive_trains,
	.prepare_sleep = prepare_sleep,
	.close = close_endpoint,
};

static int open_endpoint(const struct uet_settings *settings, const struct uet_addr *local,
			 struct uet_net **net, struct uet_net_failure *failure)
{
	struct endpoint *endpoint = calloc(1, sizeof(*endpoint));
	struct uet_queues *queues;
	int error;

	if (!endpoint)
		return uet_net_fail(failure, -ENOMEM, "out of memory");
	error = uet_udp_open(settings, local, &endpoint->udp, failure);
	if (error) {
		free(endpoint);
		return error;
	}
	queues = &endpoint->queues;
	uet_hash_init(&endpoint->greeter.peers);
	error = uet_queues_open(queues, &endpoint->udp->local, settings->paths, failure);
	if (error) {
		close_endpoint(&endpoint->net);
		return error;
	}
	endpoint->greeter.udp = endpoint->udp;
	endpoint->greeter.queues = queues;
	endpoint->net = (struct uet_net){
		.ops = &verbs_ops,
		.local = endpoint->udp->local,
		.wait_fd = endpoint->udp->wait_fd,
		/* A slot holds one packet however short, so leave some for acknowledgements. */
		.rx_capacity = (size_t)queues->receive_slots * 3 / 4 * queues->roce.mtu,
	};
	*net = &endpoint->net;
	return 0;
}

const struct uet_module uet_module = { .version = PACKAGE_VERSION, .open = open_endpoint };
