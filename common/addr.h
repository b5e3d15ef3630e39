/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The address of an endpoint: IP address, UDP port, and a random token that tells it from earlier
 * owners of the port. Applications see it as a sockaddr_in or sockaddr_in6 with the token in its
 * spare bytes (the start of sin_zero, or sin6_flowinfo).
 */
#pragma once

#include "common/hash.h"

#include <netinet/in.h>
#include <string.h>

struct uet_addr {
	struct in6_addr ip; /* IPv4 in its mapped form */
	/*
	 * 0 if unknown. Neither half of a whole token is 0. The low half is the incarnation, which
	 * is all that a packet tells of its sender's token.
	 */
	uint32_t token;
	uint16_t port; /* host order */
};

union uet_sockaddr {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct uet_addr_text {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

/* Reads a possibly unaligned socket address of at most @len bytes; false if it is not IP. */
[[nodiscard]] bool uet_addr_from_sockaddr(struct uet_addr *addr, const void *sockaddr, size_t len);

/* Returns the length. The token is included. */
socklen_t uet_addr_to_sockaddr(const struct uet_addr *addr, union uet_sockaddr *sockaddr);

/* The same for the kernel, which would take a token for a flow label. */
static inline socklen_t uet_ip_to_sockaddr(const struct in6_addr *ip, uint16_t port,
					   union uet_sockaddr *sockaddr)
{
	return uet_addr_to_sockaddr(&(struct uet_addr){ .ip = *ip, .port = port }, sockaddr);
}

/* "192.0.2.1:4793" or "[2001:db8::1]:4793"; the bare IP address if the port is 0. */
struct uet_addr_text uet_addr_format(const struct uet_addr *addr);

static inline struct in6_addr uet_ip_from_v4(struct in_addr v4)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), v4.s_addr } };
}

static inline bool uet_ip_is_v4(const struct in6_addr *ip)
{
	return IN6_IS_ADDR_V4MAPPED(ip);
}

static inline bool uet_ip_equal(const struct in6_addr *a, const struct in6_addr *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline uint16_t uet_addr_incarnation(const struct uet_addr *addr)
{
	return (uint16_t)addr->token;
}

static inline bool uet_addr_same_port(const struct uet_addr *a, const struct uet_addr *b)
{
	return a->port == b->port && uet_ip_equal(&a->ip, &b->ip);
}

/* Whether @source is the endpoint that @name means. A name with no token means any incarnation. */
static inline bool uet_addr_names(const struct uet_addr *name, const struct uet_addr *source)
{
	return uet_addr_same_port(name, source) &&
	       (!name->token || uet_addr_incarnation(name) == uet_addr_incarnation(source));
}

/* Leaves the token out, so that a name and the sources it means hash alike. */
static inline uint64_t uet_addr_hash(const struct uet_addr *addr)
{
	uint64_t halves[2];

	memcpy(halves, &addr->ip, sizeof(halves));
	return uet_hash_mix(halves[1] ^ uet_hash_mix(halves[0] ^ addr->port));
}
