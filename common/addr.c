/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/addr.h"

#include <arpa/inet.h>
#include <stdio.h>

bool uet_addr_from_sockaddr(struct uet_addr *addr, const void *sockaddr, size_t len)
{
	union uet_sockaddr copy;
	uint32_t token;

	if (len < sizeof(copy.v4))
		return false;
	memcpy(&copy, sockaddr, sizeof(copy.v4));
	if (copy.any.sa_family == AF_INET) {
		memcpy(&token, copy.v4.sin_zero, sizeof(token));
		*addr = (struct uet_addr){ .ip = uet_ip_from_v4(copy.v4.sin_addr),
					   .token = ntohl(token),
					   .port = ntohs(copy.v4.sin_port) };
		return true;
	}
	if (copy.any.sa_family != AF_INET6 || len < sizeof(copy.v6))
		return false;
	memcpy(&copy, sockaddr, sizeof(copy.v6));
	*addr = (struct uet_addr){ .ip = copy.v6.sin6_addr,
				   .token = ntohl(copy.v6.sin6_flowinfo),
				   .port = ntohs(copy.v6.sin6_port) };
	return true;
}

socklen_t uet_addr_to_sockaddr(const struct uet_addr *addr, union uet_sockaddr *sockaddr)
{
	uint32_t token = htonl(addr->token);

	if (!uet_ip_is_v4(&addr->ip)) {
		sockaddr->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6,
						      .sin6_port = htons(addr->port),
						      .sin6_flowinfo = token,
						      .sin6_addr = addr->ip };
		return sizeof(sockaddr->v6);
	}
	sockaddr->v4 = (struct sockaddr_in){ .sin_family = AF_INET,
					     .sin_port = htons(addr->port),
					     .sin_addr.s_addr = addr->ip.s6_addr32[3] };
	memcpy(sockaddr->v4.sin_zero, &token, sizeof(token));
	return sizeof(sockaddr->v4);
}

struct uet_addr_text uet_addr_format(const struct uet_addr *addr)
{
	bool v4 = uet_ip_is_v4(&addr->ip);
	struct uet_addr_text out;
	char ip[INET6_ADDRSTRLEN];

	inet_ntop(v4 ? AF_INET : AF_INET6, &addr->ip.s6_addr32[v4 ? 3 : 0], ip, sizeof(ip));
	if (addr->port)
		(void)snprintf(out.text, sizeof(out.text), v4 ? "%s:%u" : "[%s]:%u", ip,
			       addr->port);
	else
		(void)snprintf(out.text, sizeof(out.text), "%s", ip);
	return out;
}
