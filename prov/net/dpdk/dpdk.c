/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The dpdk back end: one endpoint's use of the shared port. Each endpoint also has a udp back end
 * at the same address. That keeps others off the UDP port, stops the kernel from answering our
 * packets with ICMP errors, and reaches peers on this host, which no NIC would turn frames back to.
 * Where the kernel does not have the address, the socket only holds the port number.
 */
#include "common/report.h"
#include "prov/net/dpdk/neighbour.h"
#include "prov/net/lull.h"
#include "prov/net/routing.h"
#include "prov/net/udp/udp.h"

#include <linux/filter.h>
#include <net/if_arp.h>
#include <netinet/ip.h>
#include <stdlib.h>

#define RECEIVE_FRAMES 32
#define DYNAMIC_PORTS_FIRST 0xc000

struct endpoint {
	struct uet_net net;
	const struct uet_settings *settings;
	struct uet_iface iface; /* its index is 0 if the kernel does not have it */
	struct uet_port *port;
	struct uet_net *kernel;
	struct uet_lull socket_lull;
	uint64_t now_ns; /* when the engine last read the clock */
	uint64_t corrupt_frames;
	bool offload_reported;
	size_t held_count;
	struct rte_mbuf *held[RECEIVE_FRAMES]; /* what the trains point into */
	struct uet_rx_train trains[RECEIVE_FRAMES + UET_UDP_RX_SLOTS];
	struct uet_inbox inbox;
};

static struct endpoint *endpoint_of(struct uet_net *net)
{
	return uet_container_of(net, struct endpoint, net);
}

/* Our own times need not be exact, so they borrow the engine's readings. */
static uint64_t read_clock(struct uet_net *net)
{
	return endpoint_of(net)->now_ns = uet_monotonic_ns();
}

/* Any other route's state is its next hop, or NULL if it leads back to the port. */
static bool is_kernel_route(const struct uet_route *route)
{
	return route->train_bytes;
}

/* A driver that works through the kernel makes its speed up. */
static void set_rate(struct uet_route *route, const struct uet_device *device,
		     const struct uet_iface *iface)
{
	uint64_t kernels = device->ifindex ? iface->bits_per_s : 0;

	route->bits_per_s = kernels ?: device->bits_per_s ?: UET_GUESSED_BITS_PER_S;
	route->rate_is_true = device->ifindex ? uet_iface_knows_rate(iface) : device->bits_per_s;
}

static int open_route(struct uet_net *net, struct uet_route *route)
{
	struct endpoint *endpoint = endpoint_of(net);
	const struct uet_device *device = &endpoint->port->device;
	const struct in6_addr *from = &net->local.ip, *to = &route->to.ip;
	const struct in6_addr *gateway = &endpoint->settings->dpdk_gateway;
	unsigned int mtu = endpoint->iface.mtu;
	/* Without a route the next hop is the peer itself, which may well be on our link. */
	struct uet_hop hop = { .next = *to };

	if (!endpoint->iface.index) {
		if (!uet_iface_on_link(&endpoint->iface, to) && !IN6_IS_ADDR_UNSPECIFIED(gateway))
			hop.next = *gateway;
	} else if (uet_routing_hop(from, to, 0, &hop) && hop.local) {
		return endpoint->kernel->ops->open_route(endpoint->kernel, route);
	} else if (uet_routing_hop(from, to, endpoint->iface.index, &hop)) {
		mtu = uet_routing_mtu(from, to, endpoint->iface.index) ?: mtu;
	}
	route->max_packet = uet_net_max_packet(to, MIN(mtu, device->mtu));
	route->train_bytes = 0;
	set_rate(route, device, &endpoint->iface);
	route->jitter_ns = UET_HOST_JITTER_NS;
	route->state = nullptr;
	if (uet_ip_equal(from, to))
		return 0;
	route->state = uet_neighbour_get(endpoint->port, &hop.next);
	return route->state ? 0 : -ENOMEM;
}

static void close_route(struct uet_net *net, struct uet_route *route)
{
	struct endpoint *endpoint = endpoint_of(net);

	if (is_kernel_route(route))
		endpoint->kernel->ops->close_route(endpoint->kernel, route);
	else if (route->state)
		uet_neighbour_put(endpoint->port, route->state);
}

/* Nothing is ever sent to these ports, so they need not be ours. */
static uint16_t source_port(const struct endpoint *endpoint, unsigned int entropy)
{
	const struct uet_settings *settings = endpoint->settings;
	unsigned int index = entropy % (uet_entropy_port_count(settings) + 1);
	uint16_t own = endpoint->net.local.port;

	if (!index)
		return own;
	return settings->last_port ? uet_entropy_port_in_range(settings->last_port, index)
				   : DYNAMIC_PORTS_FIRST | (uint16_t)(own + index);
}

static void build_frame(const struct endpoint *endpoint, const struct uet_burst *burst,
			const struct uet_tx_packet *packet, const struct iovec *pieces,
			struct rte_mbuf *frame)
{
	const struct uet_device *device = &endpoint->port->device;
	struct uet_ip_packet ip = { .from = endpoint->net.local.ip,
				    .to = burst->route->to.ip,
				    .protocol = IPPROTO_UDP,
				    .tos = burst->tos,
				    .hop_limit = IPDEFTTL,
				    .payload_len = sizeof(struct rte_udp_hdr) + packet->len };

	uet_frame_begin_ip(frame, &device->mac, &ip);
	uet_packet_gather(packet, pieces, uet_udp_header(&ip) + 1);
	uet_frame_finish_udp(frame, &ip, source_port(endpoint, packet->entropy),
			     burst->route->to.port, device->sums_udp);
}

static size_t send_to_port(struct endpoint *endpoint, const struct uet_burst *burst)
{
	struct uet_port *port = endpoint->port;
	struct uet_net *net = &endpoint->net;
	uint32_t max_packet = uet_net_max_packet(&net->local.ip, port->device.mtu);
	const struct iovec *pieces = burst->pieces;
	struct rte_mbuf *frames[UET_BURST_PACKETS];
	size_t built = 0;

	if (rte_pktmbuf_alloc_bulk(port->device.pool, frames, burst->count)) {
		net->last_send_errno = ENOBUFS;
		return burst->count;
	}
	for (size_t i = 0; i < burst->count; i++) {
		if (burst->packets[i].len <= max_packet)
			build_frame(endpoint, burst, &burst->packets[i], pieces, frames[built++]);
		pieces += burst->packets[i].piece_count;
	}
	if (uet_unlikely(built < burst->count)) {
		rte_pktmbuf_free_bulk(frames + built, burst->count - built);
		net->last_send_errno = EMSGSIZE;
	}
	if (uet_unlikely(!burst->route->state)) {
		uet_port_loop_back(port, frames, built);
		return burst->count - built;
	}
	return burst->count - built +
	       uet_neighbour_send(port, burst->route->state, &net->local.ip, frames, built,
				  endpoint->now_ns, &net->last_send_errno);
}

static size_t send_burst(struct uet_net *net, struct uet_burst *burst)
{
	struct endpoint *endpoint = endpoint_of(net);
	size_t lost;

	if (!is_kernel_route(burst->route))
		return send_to_port(endpoint, burst);
	uet_lull_note_traffic(&endpoint->socket_lull, endpoint->now_ns);
	lost = endpoint->kernel->ops->send(endpoint->kernel, burst);
	if (lost)
		net->last_send_errno = endpoint->kernel->last_send_errno;
	return lost;
}

[[gnu::cold]] static void count_corrupt(struct endpoint *endpoint,
					const struct uet_ip_packet *packet)
{
	endpoint->corrupt_frames++;
	if (endpoint->offload_reported || !uet_frame_udp_unfinished(packet))
		return;
	endpoint->offload_reported = true;
	uet_report("dropping packets from %s whose checksums are unfinished; run "
		   "\"ethtool -K DEVICE tx off\" on the far end of the virtual link %s",
		   uet_addr_format(&(struct uet_addr){ .ip = packet->from }).text,
		   endpoint->iface.name);
}

static size_t receive_from_port(struct endpoint *endpoint, uint64_t now_ns)
{
	struct uet_arrival arrivals[RECEIVE_FRAMES];
	size_t count = 0;

	if (endpoint->held_count)
		rte_pktmbuf_free_bulk(endpoint->held, endpoint->held_count);
	endpoint->held_count = uet_port_receive(endpoint->port, &endpoint->inbox, now_ns, arrivals,
						RECEIVE_FRAMES, &endpoint->net.rx_backlog);
	for (size_t i = 0; i < endpoint->held_count; i++) {
		const struct uet_ip_packet *packet = &arrivals[i].packet;
		struct rte_udp_hdr *udp = uet_udp_header(packet);
		uint32_t len = packet->payload_len - sizeof(*udp);

		endpoint->held[i] = arrivals[i].frame;
		if (!len || len > UET_PACKET_MAX ||
		    !uet_frame_udp_intact(arrivals[i].frame, packet))
			count_corrupt(endpoint, packet);
		else
			endpoint->trains[count++] =
				(struct uet_rx_train){ .data = (uint8_t *)(udp + 1),
						       .len = len,
						       .packet_len = len,
						       .from = packet->from,
						       .from_port = ntohs(udp->src_port),
						       .tos = packet->tos,
						       .arrival_ns = UET_NEVER };
	}
	return count;
}

static size_t receive_from_socket(struct endpoint *endpoint, uint64_t now_ns,
				  struct uet_rx_train *trains)
{
	const struct uet_rx_train *received;
	size_t count;

	if (!endpoint->iface.index || !uet_lull_should_look(&endpoint->socket_lull, now_ns))
		return 0;
	count = endpoint->kernel->ops->receive(endpoint->kernel, &received);
	memcpy(trains, received, count * sizeof(*trains));
	endpoint->net.rx_backlog += endpoint->kernel->rx_backlog;
	if (count)
		uet_lull_note_traffic(&endpoint->socket_lull, now_ns);
	return count;
}

static size_t receive_trains(struct uet_net *net, const struct uet_rx_train **trains)
{
	struct endpoint *endpoint = endpoint_of(net);
	uint64_t now_ns = endpoint->now_ns;
	size_t count = receive_from_port(endpoint, now_ns);

	count += receive_from_socket(endpoint, now_ns, endpoint->trains + count);
	net->rx_discarded = endpoint->corrupt_frames + endpoint->kernel->rx_discarded;
	*trains = endpoint->trains;
	return count;
}

static void close_endpoint(struct uet_net *net)
{
	struct endpoint *endpoint = endpoint_of(net);

	rte_pktmbuf_free_bulk(endpoint->held, endpoint->held_count);
	uet_port_detach(endpoint->port, &endpoint->inbox);
	endpoint->kernel->ops->close(endpoint->kernel);
	free(endpoint);
}

static const struct uet_net_ops dpdk_ops = {
	.now_ns = read_clock,
	.open_route = open_route,
	.close_route = close_route,
	.send = send_burst,
	.receive = receive_trains,
	.close = close_endpoint,
};

/* Where the kernel sees the port's frames too, the socket would get a second copy of each. */
static int accept_only_loopback(int fd, struct uet_net_failure *failure)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_HATYPE),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARPHRD_LOOPBACK, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { .len = UET_ARRAY_SIZE(code), .filter = code };

	if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)))
		return uet_net_fail(failure, -errno, "cannot filter a socket (%m)");
	return 0;
}

static int find_port(struct endpoint *endpoint, const struct uet_addr *local,
		     struct uet_net_failure *failure)
{
	struct uet_iface *iface = &endpoint->iface;
	char port_iface[IF_NAMESIZE];
	unsigned int ifindex;
	int error;

	if (uet_iface_find(&local->ip, iface))
		*iface = endpoint->settings->dpdk_iface;
	if (iface->loopback || !*iface->name || !uet_ip_equal(&iface->ip, &local->ip))
		return uet_net_fail(
			failure, -EADDRNOTAVAIL,
			"%s cannot be a port's address; set FI_UET_DPDK_ADDR, or set "
			"FI_UET_IFACE to the interface with the port's address and routes",
			uet_addr_format(local).text);
	error = uet_port_get(endpoint->settings, iface, &endpoint->port, failure);
	if (error)
		return error;
	ifindex = endpoint->port->device.ifindex;
	if (ifindex && iface->index && ifindex != iface->index &&
	    if_indextoname(ifindex, port_iface))
		return uet_net_fail(failure, -EADDRNOTAVAIL,
				    "its device is on %s, but the endpoint is on %s; set "
				    "FI_UET_IFACE=%s",
				    port_iface, iface->name, port_iface);
	return 0;
}

static int open_socket(struct endpoint *endpoint, struct uet_addr local,
		       struct uet_net_failure *failure)
{
	if (!endpoint->iface.index)
		local.ip = uet_ip_is_v4(&local.ip) ? uet_ip_from_v4((struct in_addr){ INADDR_ANY })
						   : in6addr_any;
	return uet_udp_open(endpoint->settings, &local, &endpoint->kernel, failure);
}

static int open_endpoint(const struct uet_settings *settings, const struct uet_addr *local,
			 struct uet_net **net, struct uet_net_failure *failure)
{
	struct endpoint *endpoint = calloc(1, sizeof(*endpoint));
	const struct uet_device *device;
	int error;

	if (!endpoint)
		return uet_net_fail(failure, -ENOMEM, "out of memory");
	endpoint->settings = settings;
	error = find_port(endpoint, local, failure) ?: open_socket(endpoint, *local, failure);
	if (error) {
		free(endpoint);
		return error;
	}
	device = &endpoint->port->device;
	endpoint->net = (struct uet_net){
		.ops = &dpdk_ops,
		.local = { .ip = local->ip, .port = endpoint->kernel->local.port },
		.wait_fd = -1,
		/* A slot holds one frame however short, so leave some for acknowledgements. */
		.rx_capacity = (size_t)MIN(device->rx_slots, UET_INBOX_FRAMES) * 3 / 4 *
			       (settings->payload_bytes
					?: uet_net_max_packet(&local->ip, MIN(endpoint->iface.mtu,
									      device->mtu))),
	};
	endpoint->inbox.addr = endpoint->net.local;
	error = uet_port_attach(endpoint->port, &endpoint->inbox, failure)
			?: accept_only_loopback(endpoint->kernel->wait_fd, failure);
	if (error)
		close_endpoint(&endpoint->net);
	else
		*net = &endpoint->net;
	return error;
}

const struct uet_module uet_module = { .version = PACKAGE_VERSION, .open = open_endpoint };
