/* SPDX-License-Identifier: BSD-2-Clause */
/* Opening and closing the udp back end and its routes. */
#include "prov/net/udp/udp.h"

#include "common/fd.h"
#include "prov/net/routing.h"

#include <errno.h>
#include <net/ethernet.h>
#include <netinet/udp.h>
#include <stdlib.h>

/*
 * Where several NICs reach a peer, the routing table prefers the same one for every source
 * address. Binding the sockets to their device would cure that, but would cut off the peers that
 * only another device reaches. So we steer just the routes that need it.
 */
static bool needs_steering(const struct uet_udp *udp, const struct in6_addr *to)
{
	const struct in6_addr *from = &udp->net.local.ip;
	struct uet_hop hop;

	return udp->iface.index && uet_routing_hop(from, to, 0, &hop) && !hop.local &&
	       hop.ifindex != udp->iface.index &&
	       uet_routing_hop(from, to, udp->iface.index, &hop) && hop.ifindex == udp->iface.index;
}

static int open_route(struct uet_net *net, struct uet_route *route)
{
	struct uet_udp *udp = uet_udp_of(net);
	const struct in6_addr *to = &route->to.ip;
	bool steered = needs_steering(udp, to);
	unsigned int mtu = uet_routing_mtu(&net->local.ip, to, steered ? udp->iface.index : 0);

	route->max_packet = uet_net_max_packet(to, mtu ?: udp->iface.mtu);
	/* Even without the offload, packets on one socket share a system call. */
	route->train_bytes = UET_UDP_TRAIN_BYTES;
	route->bits_per_s = udp->iface.bits_per_s ?: UET_GUESSED_BITS_PER_S;
	route->rate_is_true = uet_iface_knows_rate(&udp->iface);
	route->jitter_ns = UET_HOST_JITTER_NS;
	route->state = steered ? &udp->iface : nullptr;
	return 0;
}

static void close_route(struct uet_net *net, struct uet_route *route)
{
	route->state = nullptr;
}

static void close_udp(struct uet_net *net)
{
	struct uet_udp *udp = uet_udp_of(net);

	if (udp->shortcuts.allowed)
		atomic_store(&udp->senders->claimed, false);
	if (udp->senders)
		uet_udp_senders_put(udp->senders);
	uet_udp_rx_fini(udp);
	uet_fd_close(net->wait_fd);
	free(udp);
}

static const struct uet_net_ops udp_ops = {
	.now_ns = uet_net_monotonic_ns,
	.open_route = open_route,
	.close_route = close_route,
	.send = uet_udp_send,
	.receive = uet_udp_receive,
	.close = close_udp,
};

int uet_udp_open(const struct uet_settings *settings, const struct uet_addr *local,
		 struct uet_net **net, struct uet_net_failure *failure)
{
	struct uet_udp *udp = calloc(1, sizeof(*udp));
	int fd;

	if (!udp)
		return uet_net_fail(failure, -ENOMEM, "out of memory");
	udp->net = (struct uet_net){ .ops = &udp_ops, .local = *local };
	/* An address can be ours with no interface listing it, as 127.0.0.2 is. */
	if (uet_iface_find(&local->ip, &udp->iface))
		udp->iface = (struct uet_iface){ .mtu = ETHERMTU };

	fd = udp->net.wait_fd = uet_socket_claim(settings, &udp->net.local, failure);
	if (fd < 0) {
		close_udp(&udp->net);
		return fd;
	}
	uet_udp_prepare_sender(fd, &local->ip);
	/* A kernel that lacks the offload would ignore our request and send one long datagram. */
	udp->can_segment = uet_socket_set(fd, SOL_UDP, UDP_SEGMENT, 0);

	udp->senders = uet_udp_senders_get(settings, &local->ip);
	if (!udp->senders || !uet_udp_rx_init(udp)) {
		close_udp(&udp->net);
		return uet_net_fail(failure, -ENOMEM, "out of memory");
	}
	udp->shortcuts.allowed = !atomic_exchange(&udp->senders->claimed, true);
	*net = &udp->net;
	return 0;
}
