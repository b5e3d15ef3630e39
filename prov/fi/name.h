/* SPDX-License-Identifier: BSD-2-Clause */
/* Addresses and subnets as applications name them. */
#pragma once

#include "common/iface.h"

#define UET_NAMES_MAX 16

/* All the addresses that one host name stands for. */
struct uet_names {
	struct uet_addr addrs[UET_NAMES_MAX];
	size_t count;
};

struct uet_subnet_name {
	char text[INET6_ADDRSTRLEN + sizeof("/128")];
};

static inline bool uet_ip_same_family(const struct in6_addr *a, const struct in6_addr *b)
{
	return uet_ip_is_v4(a) == uet_ip_is_v4(b);
}

static inline bool uet_ip_is_wildcard(const struct in6_addr *ip)
{
	return uet_ip_is_v4(ip) ? !ip->s6_addr32[3] : IN6_IS_ADDR_UNSPECIFIED(ip);
}

/* Of the socket addresses in the family of @ip. */
static inline size_t uet_name_len(const struct in6_addr *ip)
{
	return uet_ip_is_v4(ip) ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
}

/*
 * Looks up @node and @service as fi_getinfo() takes them, with its FI_SOURCE and FI_NUMERICHOST.
 * @node may also be what uet_name_print() wrote. Returns 0 or -FI_ENODATA.
 */
[[nodiscard]] int uet_name_resolve(const char *node, const char *service, uint64_t flags,
				   struct uet_names *names);

/* Writes libfabric's FI_ADDR_STR form, as snprintf() would. */
int uet_name_print(const struct uet_addr *addr, char *text, size_t size);

/* Copies as much of the socket address as *@len has room for, and sets *@len to its whole size. */
void uet_name_export(const struct uet_addr *addr, void *sockaddr, size_t *len);

/* "192.0.2.0/24", which is the name of the interface's fabric. */
struct uet_subnet_name uet_subnet_name(const struct uet_iface *iface);
