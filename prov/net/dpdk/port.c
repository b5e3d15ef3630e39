/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/dpdk/port.h"

#include "common/fd.h"
#include "prov/net/dpdk/neighbour.h"

#include <stdlib.h>

#define POLL_FRAMES 32
#define EXIT_LOCK_WAIT_S 1

static struct uet_port the_port = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* EAL starts only once, so there is one attempt, and every endpoint gets its outcome. */
static struct {
	pthread_mutex_t lock;
	bool tried;
	int error;
	struct uet_net_failure failure;
	unsigned int fork_generation;
} opening = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* Otherwise a NIC would go on writing to freed memory, and an XDP program would stay attached. */
static void close_port(int status, void *argument)
{
	struct uet_port *port = argument;
	struct timespec limit;

	/* A signal handler may have called exit() while this very thread held the lock. */
	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec += EXIT_LOCK_WAIT_S;
	if (pthread_mutex_timedlock(&port->lock, &limit))
		return;
	port->closed = true;
	uet_device_close(&port->device);
	pthread_mutex_unlock(&port->lock);
}

/*
 * Endpoints that are still open drain in libfabric's destructor, which may run after this one. An
 * exit handler that is registered now runs after them all.
 */
[[gnu::destructor]] static void close_port_last(void)
{
	if (opening.tried && !opening.error && opening.fork_generation == uet_fork_generation())
		on_exit(close_port, &the_port);
}

static void open_port(const struct uet_settings *settings, const struct uet_iface *iface)
{
	opening.tried = true;
	opening.fork_generation = uet_fork_generation();
	opening.error = uet_device_open(&the_port.device, settings, iface, &opening.failure);
	uet_hash_init(&the_port.inboxes);
	uet_hash_init(&the_port.neighbours);
}

int uet_port_get(const struct uet_settings *settings, const struct uet_iface *iface,
		 struct uet_port **port, struct uet_net_failure *failure)
{
	pthread_mutex_lock(&opening.lock);
	if (!opening.tried)
		open_port(settings, iface);
	pthread_mutex_unlock(&opening.lock);

	*port = &the_port;
	*failure = opening.failure;
	if (!opening.error && opening.fork_generation != uet_fork_generation())
		return uet_net_fail(failure, -EBUSY,
				    "its port belongs to the parent process; fork before opening "
				    "an endpoint");
	return opening.error;
}

static bool has_ip(struct uet_port *port, const struct in6_addr *ip)
{
	for (size_t bucket = 0; bucket <= port->inboxes.mask; bucket++)
		uet_hash_for_each_match (inbox, &port->inboxes, bucket, struct uet_inbox, node)
			if (uet_ip_equal(&inbox->addr.ip, ip))
				return true;
	return false;
}

int uet_port_attach(struct uet_port *port, struct uet_inbox *inbox, struct uet_net_failure *failure)
{
	pthread_mutex_lock(&port->lock);
	if (!port->device.isolated && !has_ip(port, &inbox->addr.ip))
		uet_neighbours_announce(port, &inbox->addr.ip);
	uet_hash_insert(&port->inboxes, &inbox->node, inbox->addr.port);
	if (port->device.isolated)
		inbox->rule = uet_device_steer(&port->device, &inbox->addr);
	pthread_mutex_unlock(&port->lock);
	if (inbox->rule || !port->device.isolated)
		return 0;
	return uet_net_fail(
		failure, -EOPNOTSUPP,
		"the NIC refused a flow rule for %s (%s); check that its flow steering is "
		"on, and that you have CAP_NET_RAW and CAP_NET_ADMIN",
		uet_addr_format(&inbox->addr).text, rte_strerror(rte_errno));
}

void uet_port_detach(struct uet_port *port, struct uet_inbox *inbox)
{
	pthread_mutex_lock(&port->lock);
	uet_hash_remove(&port->inboxes, &inbox->node);
	if (inbox->rule && !port->closed)
		rte_flow_destroy(port->device.id, inbox->rule, &(struct rte_flow_error){});
	while (inbox->head != inbox->tail)
		rte_pktmbuf_free(inbox->arrivals[inbox->head++ % UET_INBOX_FRAMES].frame);
	pthread_mutex_unlock(&port->lock);
}

static struct uet_inbox *find_inbox(struct uet_port *port, const struct uet_ip_packet *packet)
{
	struct uet_addr to = { .ip = packet->to, .port = ntohs(uet_udp_header(packet)->dst_port) };

	uet_hash_for_each_match (inbox, &port->inboxes, to.port, struct uet_inbox, node)
		if (uet_addr_same_port(&inbox->addr, &to))
			return inbox;
	return nullptr;
}

static bool put_in_inbox(struct uet_port *port, const struct uet_arrival *arrival)
{
	struct uet_inbox *inbox = find_inbox(port, &arrival->packet);

	if (!inbox || inbox->tail - inbox->head == UET_INBOX_FRAMES)
		return false;
	inbox->arrivals[inbox->tail++ % UET_INBOX_FRAMES] = *arrival;
	inbox->bytes += arrival->packet.payload_len;
	return true;
}

void uet_port_loop_back(struct uet_port *port, struct rte_mbuf **frames, size_t count)
{
	pthread_mutex_lock(&port->lock);
	for (size_t i = 0; i < count; i++) {
		struct uet_arrival arrival = { .frame = frames[i] };

		frames[i]->ol_flags = RTE_MBUF_F_RX_L4_CKSUM_NONE;
		if (!uet_frame_read_ip(frames[i], &arrival.packet) || !put_in_inbox(port, &arrival))
			rte_pktmbuf_free(frames[i]);
	}
	pthread_mutex_unlock(&port->lock);
}

/* VLAN 0 is none: such a tag only carries a priority. */
static bool is_for_a_vlan(struct rte_mbuf *frame)
{
	if (frame->data_len >= sizeof(struct rte_ether_hdr) + sizeof(struct rte_vlan_hdr) &&
	    !(frame->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED))
		rte_vlan_strip(frame);
	return frame->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED &&
	       frame->vlan_tci & RTE_ETHER_MAX_VLAN_ID;
}

/* Returns whether an inbox took the frame. */
static bool sort_frame(struct uet_port *port, struct rte_mbuf *frame, uint64_t now_ns)
{
	struct uet_arrival arrival = { .frame = frame };
	struct uet_discovery message;

	/* A packet socket also shows what the host sends, and what belongs to its VLANs. */
	if (rte_is_same_ether_addr(&uet_frame_ethernet(frame)->src_addr, &port->device.mac) ||
	    is_for_a_vlan(frame))
		return false;
	/* Some NICs round the size of a buffer down, and then split a frame that fits it. */
	if (rte_pktmbuf_linearize(frame))
		return false;
	if (uet_unlikely(!uet_frame_read_ip(frame, &arrival.packet) ||
			 arrival.packet.protocol != IPPROTO_UDP)) {
		if (uet_discovery_read(frame, &message))
			uet_neighbours_hear(port, &message, has_ip(port, &message.target), now_ns);
		return false;
	}
	return put_in_inbox(port, &arrival);
}

/* Returns how many more frames are known to wait. Virtual devices cannot tell. */
static size_t poll_device(struct uet_port *port, uint64_t now_ns)
{
	struct rte_mbuf *frames[POLL_FRAMES];
	size_t count = rte_eth_rx_burst(port->device.id, 0, frames, POLL_FRAMES);
	int waiting = count == POLL_FRAMES ? rte_eth_rx_queue_count(port->device.id, 0) : 0;

	for (size_t i = 0; i < count; i++)
		if (!sort_frame(port, frames[i], now_ns))
			rte_pktmbuf_free(frames[i]);
	if (uet_unlikely(port->parked_frames && port->device.isolated))
		uet_neighbours_consult_kernel(port, now_ns);
	return MAX(waiting, 0);
}

size_t uet_port_receive(struct uet_port *port, struct uet_inbox *inbox, uint64_t now_ns,
			struct uet_arrival *arrivals, size_t room, size_t *backlog_bytes)
{
	size_t count = 0, waiting;

	pthread_mutex_lock(&port->lock);
	waiting = port->closed ? 0 : poll_device(port, now_ns);
	for (; count < room && inbox->head != inbox->tail; count++) {
		arrivals[count] = inbox->arrivals[inbox->head++ % UET_INBOX_FRAMES];
		inbox->bytes -= arrivals[count].packet.payload_len;
	}
	*backlog_bytes = inbox->bytes + (count ? waiting * arrivals->packet.payload_len : 0);
	pthread_mutex_unlock(&port->lock);
	return count;
}

size_t uet_port_transmit(struct uet_port *port, struct rte_mbuf **frames, size_t count)
{
	size_t done = 0, taken = !port->closed;

	/* Some drivers take less than they have room for. */
	while (done < count && taken) {
		taken = rte_eth_tx_burst(port->device.id, 0, frames + done, count - done);
		done += taken;
	}
	if (uet_unlikely(done < count))
		rte_pktmbuf_free_bulk(frames + done, count - done);
	return count - done;
}
