/* SPDX-License-Identifier: BSD-2-Clause */
/* Questions to the kernel's routes, neighbours and links. Each costs several system calls. */
#pragma once

#include "common/addr.h"

#include <net/ethernet.h>

struct uet_hop {
	unsigned int ifindex;
	struct in6_addr next; /* the gateway, or the destination itself */
	bool local;	      /* the destination is this host */
};

/* Finds the first hop, through @ifindex unless that is 0. False if there is no such route. */
[[nodiscard]] bool uet_routing_hop(const struct in6_addr *from, const struct in6_addr *to,
				   unsigned int ifindex, struct uet_hop *hop);

/* The MTU of the route, through @ifindex unless that is 0; or 0 if there is no route. */
unsigned int uet_routing_mtu(const struct in6_addr *from, const struct in6_addr *to,
			     unsigned int ifindex);

/* Reads the MAC address of @ip on @ifindex from the kernel's neighbour table, if it is there. */
[[nodiscard]] bool uet_routing_neighbour(const struct in6_addr *ip, unsigned int ifindex,
					 struct ether_addr *mac);

/* Makes the kernel find or confirm a neighbour, by sending its discard port an empty datagram. */
void uet_routing_rouse_neighbour(const struct in6_addr *from, const struct in6_addr *ip,
				 unsigned int ifindex);

/* Whether the interface is up and has a carrier. */
bool uet_routing_link_runs(unsigned int ifindex);

/* How many queues the interface spreads its arrivals over; 0 if it does not say. */
unsigned int uet_routing_receive_queues(unsigned int ifindex);
