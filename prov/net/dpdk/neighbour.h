/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The MAC addresses of next hops. Sending is what asks for one and keeps it fresh, so there are no
 * timers: a lost question is asked again when the transport resends.
 */
#pragma once

#include "prov/net/dpdk/discovery.h"
#include "prov/net/dpdk/port.h"

struct uet_neighbour;

/* These take the port's lock. Returns NULL without memory. */
struct uet_neighbour *uet_neighbour_get(struct uet_port *port, const struct in6_addr *ip);
void uet_neighbour_put(struct uet_port *port, struct uet_neighbour *neighbour);

/*
 * Addresses and sends @frames, or parks them until the neighbour answers a question from @asker.
 * Takes them all. Returns how many it dropped, and then gives the reason in *@error.
 */
size_t uet_neighbour_send(struct uet_port *port, struct uet_neighbour *neighbour,
			  const struct in6_addr *asker, struct rte_mbuf **frames, size_t count,
			  uint64_t now_ns, int *error);

/* Call with the port's lock. Corrects those who remember another device as the owner of @ip. */
void uet_neighbours_announce(struct uet_port *port, const struct in6_addr *ip);

/* Call with the port's lock. Learns from @message, and answers a question that is @for_us. */
void uet_neighbours_hear(struct uet_port *port, const struct uet_discovery *message, bool for_us,
			 uint64_t now_ns);

/* Call with the port's lock. An isolated port hears no answers, so it looks at the kernel's. */
void uet_neighbours_consult_kernel(struct uet_port *port, uint64_t now_ns);
