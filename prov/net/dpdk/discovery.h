/* SPDX-License-Identifier: BSD-2-Clause */
/* The messages of ARP (RFC 826) and IPv6 neighbour discovery (RFC 4861), in one form. */
#pragma once

#include "prov/net/dpdk/frame.h"

/* An answer whose target is its own sender is an announcement to the whole link. */
struct uet_discovery {
	bool is_question;
	struct in6_addr sender, target; /* an answer's sender is the address that was asked for */
	struct rte_ether_addr sender_mac;
	struct rte_ether_addr target_mac; /* only for writing an answer */
};

/* False if @frame is not such a message. */
[[nodiscard]] bool uet_discovery_read(struct rte_mbuf *frame, struct uet_discovery *message);

/* Fills in an empty @frame. */
void uet_discovery_write(struct rte_mbuf *frame, const struct uet_discovery *message);
