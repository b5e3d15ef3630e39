/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/name.h"

#include "common/parse.h"
#include "prov/fi/provider.h"

#include <netdb.h>
#include <stdio.h>

#define SCHEME "fi_sockaddr"

static int look_up(const char *node, const char *service, uint64_t flags, struct uet_names *names)
{
	const struct addrinfo hints = {
		.ai_socktype = SOCK_DGRAM,
		.ai_flags = (flags & FI_SOURCE ? AI_PASSIVE : 0) |
			    (flags & FI_NUMERICHOST ? AI_NUMERICHOST : 0),
	};
	struct addrinfo *found;
	uint64_t port;
	int ret;

	/* getaddrinfo() would quietly take such a port modulo 65536. */
	if (service && uet_parse_count(service, &port) && port > UINT16_MAX)
		ret = EAI_SERVICE;
	else
		ret = getaddrinfo(node, service, &hints, &found);
	if (ret) {
		FI_WARN(&uet_provider, FI_LOG_CORE,
			"cannot resolve node \"%s\", service \"%s\": %s\n", node ? node : "",
			service ? service : "", gai_strerror(ret));
		return -FI_ENODATA;
	}
	names->count = 0;
	for (struct addrinfo *at = found; at && names->count < UET_NAMES_MAX; at = at->ai_next)
		names->count += uet_addr_from_sockaddr(&names->addrs[names->count], at->ai_addr,
						       at->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}

/* Takes what follows "://": HOST or [HOST], then perhaps :PORT, then perhaps /TOKEN. */
static int look_up_printed(const char *printed, uint64_t flags, struct uet_names *names)
{
	char copy[NI_MAXHOST], *token_text = copy, *host, *port;
	uint64_t token = 0;
	int ret;

	if ((size_t)snprintf(copy, sizeof(copy), "%s", printed) >= sizeof(copy))
		return -FI_ENODATA;
	port = strsep(&token_text, "/");
	if (token_text && (!uet_parse_count(token_text, &token) || token > UINT32_MAX))
		return -FI_ENODATA;
	if (*port == '[') {
		host = strsep(&port, "]") + 1;
		(void)strsep(&port, ":");
	} else {
		host = strsep(&port, ":");
	}
	ret = look_up(*host ? host : nullptr, port, flags, names);
	for (size_t i = 0; !ret && i < names->count; i++)
		names->addrs[i].token = (uint32_t)token;
	return ret;
}

int uet_name_resolve(const char *node, const char *service, uint64_t flags, struct uet_names *names)
{
	const char *separator = node ? strstr(node, "://") : nullptr;

	if (!separator)
		return look_up(node, service, flags, names);
	if (service || strncmp(node, SCHEME, strlen(SCHEME)) != 0)
		return -FI_ENODATA;
	return look_up_printed(separator + strlen("://"), flags, names);
}

int uet_name_print(const struct uet_addr *addr, char *text, size_t size)
{
	const struct uet_addr_text ip = uet_addr_format(&(struct uet_addr){ .ip = addr->ip });
	char token[sizeof("/0x12345678")] = "";

	if (addr->token)
		(void)snprintf(token, sizeof(token), "/0x%08x", addr->token);
	return snprintf(text, size,
			uet_ip_is_v4(&addr->ip) ? SCHEME "_in://%s:%u%s"
						: SCHEME "_in6://[%s]:%u%s",
			ip.text, addr->port, token);
}

void uet_name_export(const struct uet_addr *addr, void *sockaddr, size_t *len)
{
	union uet_sockaddr whole;
	size_t whole_len = uet_addr_to_sockaddr(addr, &whole);

	if (sockaddr)
		memcpy(sockaddr, &whole, MIN(*len, whole_len));
	*len = whole_len;
}

struct uet_subnet_name uet_subnet_name(const struct uet_iface *iface)
{
	struct uet_addr subnet = { .ip = iface->ip };
	unsigned int kept_bits = iface->prefix_len + (uet_ip_is_v4(&iface->ip) ? 96 : 0);
	struct uet_subnet_name name;

	for (unsigned int bit = kept_bits; bit < 128; bit++)
		subnet.ip.s6_addr[bit / 8] &= ~(0x80 >> bit % 8);
	(void)snprintf(name.text, sizeof(name.text), "%.*s/%hhu", INET6_ADDRSTRLEN - 1,
		       uet_addr_format(&subnet).text, (unsigned char)iface->prefix_len);
	return name;
}
