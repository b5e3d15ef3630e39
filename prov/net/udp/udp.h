/* SPDX-License-Identifier: BSD-2-Clause */
/* The back end on kernel UDP sockets. It needs no privilege and no tuning. */
#pragma once

#include "common/iface.h"
#include "prov/net/socket.h"
#include "prov/net/udp/charge.h"
#include "prov/net/udp/senders.h"
#include "prov/net/udp/shortcut.h"

/* With its headers, a send stays below the 64 KiB at which the kernel cuts it up in software. */
#define UET_UDP_TRAIN_BYTES (64 * UET_KIB - 80)
#define UET_UDP_RX_SLOTS 16

struct uet_udp_rx_slot {
	struct iovec buffer;
	union uet_sockaddr from;
	/* The time stamp, the TOS and the packet length of a train. */
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec)) +
					     2 * CMSG_SPACE(sizeof(int))];
};

struct uet_udp_rx {
	unsigned int batch;	 /* how many slots the next call may fill */
	size_t socket_bytes;	 /* the kernel's limit, in its own accounting */
	size_t drained_bytes;	 /* read since the socket was last empty, in that accounting */
	size_t unmeasured_bytes; /* of those, since the backlog was last measured */
	int64_t compared_ns;	 /* the real time at which the two clocks were last compared */
	int64_t clock_offset_ns; /* real time less monotonic time */
	bool clock_stepped;
	struct uet_udp_charge charge;
	uint8_t *buffers;
	struct mmsghdr messages[UET_UDP_RX_SLOTS];
	struct uet_udp_rx_slot slots[UET_UDP_RX_SLOTS];
	struct uet_rx_train trains[UET_UDP_RX_SLOTS];
};

struct uet_udp {
	struct uet_net net; /* its wait_fd is the endpoint's own socket */
	bool can_segment;   /* UDP_SEGMENT works */
	struct uet_udp_senders *senders;
	struct uet_iface iface;
	struct uet_udp_rx rx;
	struct uet_udp_shortcuts shortcuts;
};

static inline struct uet_udp *uet_udp_of(struct uet_net *net)
{
	return uet_container_of(net, struct uet_udp, net);
}

/*
 * A route's state is the interface that its packets must be steered to, or NULL. Steering ends with
 * a silence: under strict rp_filter, that interface's ARP requests teach peers a MAC address that
 * drops their packets, and two hosts can do so to each other for ever.
 */
static inline const struct uet_iface *uet_udp_steered_iface(const struct uet_route *route)
{
	return route->fell_silent ? nullptr : route->state;
}

size_t uet_udp_send(struct uet_net *net, struct uet_burst *burst);

/* Prepares the endpoint's socket and the buffers; false without memory. */
[[nodiscard]] bool uet_udp_rx_init(struct uet_udp *udp);
void uet_udp_rx_fini(struct uet_udp *udp);
size_t uet_udp_receive(struct uet_net *net, const struct uet_rx_train **trains);
