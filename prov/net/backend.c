/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/backend.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <stdarg.h>
#include <stdio.h>

int uet_net_fail(struct uet_net_failure *failure, int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	(void)vsnprintf(failure->text, sizeof(failure->text), format, args);
	va_end(args);
	return error;
}

uint64_t uet_net_monotonic_ns(struct uet_net *net)
{
	return uet_monotonic_ns();
}

uint32_t uet_net_max_packet(const struct in6_addr *ip, unsigned int mtu)
{
	size_t ip_header = uet_ip_is_v4(ip) ? sizeof(struct iphdr) : sizeof(struct ip6_hdr);

	return MIN(uet_sub_or_zero(mtu, ip_header + sizeof(struct udphdr)), UET_PACKET_MAX);
}
