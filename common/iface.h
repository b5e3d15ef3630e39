/* SPDX-License-Identifier: BSD-2-Clause */
/* The host's network interfaces, and the user's choice among them. */
#pragma once

#include "common/addr.h"

#include <net/if.h>

/* In rising order of how likely it is to be meant for a job's data. */
enum uet_iface_kind {
	UET_IFACE_LOOPBACK,
	UET_IFACE_BRIDGE_OR_TUNNEL,
	UET_IFACE_VETH,
	UET_IFACE_NIC, /* or a bond, VLAN or the like on one */
};

/* One address of an interface that is up. */
struct uet_iface {
	char name[IF_NAMESIZE];
	unsigned int index;
	struct in6_addr ip;
	unsigned int prefix_len; /* as written for its family: at most 32 for IPv4 */
	unsigned int mtu;
	uint64_t bits_per_s; /* 0 if the device reports none */
	bool loopback;
	enum uet_iface_kind kind;
};

/* A veth claims 10 Gbit/s whatever it carries. */
static inline bool uet_iface_knows_rate(const struct uet_iface *iface)
{
	return iface->kind == UET_IFACE_NIC && iface->bits_per_s;
}

/*
 * Lists the usable addresses, best first, in an array for the caller to free(). @choice holds
 * names and subnets separated by commas, and gives the order. If it is NULL, interfaces with a
 * default route come first, then other real ones, then bridges and tunnels, and loopback last.
 * Within an interface IPv4 precedes IPv6; link-local addresses are left out.
 *
 * Returns the count, or a negative errno after reporting why @choice selects nothing.
 */
[[nodiscard]] int uet_iface_list(const char *choice, struct uet_iface **ifaces);

/* Finds the interface that has @ip; returns 0 or -EADDRNOTAVAIL. */
[[nodiscard]] int uet_iface_find(const struct in6_addr *ip, struct uet_iface *iface);

/* Asks the routing table which local address reaches @to; returns 0 or a negative errno. */
[[nodiscard]] int uet_iface_source_for(const struct in6_addr *to, struct in6_addr *source);

/* Sets the address and the prefix of @iface from ADDRESS/LENGTH or a bare ADDRESS. */
[[nodiscard]] bool uet_iface_parse_address(struct uet_iface *iface, const char *text);

/* Whether @ip is in the subnet of @iface. */
bool uet_iface_on_link(const struct uet_iface *iface, const struct in6_addr *ip);
