/* SPDX-License-Identifier: BSD-2-Clause */
/* Nothing here reads /sys, which may describe another network namespace than ours. */
#include "common/iface.h"

#include "common/report.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <ifaddrs.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SEPARATORS ", \t\r\n"
#define IP_BITS 128
#define V4_BITS 32
#define UNRANKED UINT_MAX

enum default_rank {
	RANK_ROUTED,
	RANK_REAL,
	RANK_VIRTUAL,
	RANK_LOOPBACK
};

struct candidate {
	struct uet_iface iface;
	unsigned int flags; /* IFF_* */
	unsigned int rank;  /* lower is better */
	size_t position;    /* in the kernel's list, where primary addresses come first */
};

/* Every local address that can be bound. */
struct survey {
	struct candidate *candidates;
	size_t count;
	int socket; /* for ioctls */
};

struct subnet {
	struct in6_addr ip;
	unsigned int bits; /* of the mapped form */
};

static unsigned int family_bits(const struct in6_addr *ip)
{
	return uet_ip_is_v4(ip) ? V4_BITS : IP_BITS;
}

static struct subnet subnet_make(const struct in6_addr *ip, unsigned int prefix_len)
{
	return (struct subnet){ *ip, IP_BITS - family_bits(ip) + prefix_len };
}

static bool subnet_holds(struct subnet subnet, const struct in6_addr *ip)
{
	unsigned int whole = subnet.bits / 8, rest = subnet.bits % 8;

	return uet_ip_is_v4(&subnet.ip) == uet_ip_is_v4(ip) && !memcmp(&subnet.ip, ip, whole) &&
	       (!rest || !((subnet.ip.s6_addr[whole] ^ ip->s6_addr[whole]) >> (8 - rest)));
}

/* Reads ADDRESS or ADDRESS/LENGTH. */
static bool subnet_parse(struct subnet *subnet, const char *text)
{
	int address_len = (int)strcspn(text, "/");
	const char *slash = text + address_len;
	char address[INET6_ADDRSTRLEN + 1], *end;
	unsigned long prefix_len;
	struct in6_addr ip;
	struct in_addr v4;

	(void)snprintf(address, sizeof(address), "%.*s", address_len, text);
	if (inet_pton(AF_INET, address, &v4) == 1)
		ip = uet_ip_from_v4(v4);
	else if (inet_pton(AF_INET6, address, &ip) != 1)
		return false;
	prefix_len = family_bits(&ip);
	if (*slash) {
		prefix_len = strtoul(slash + 1, &end, 10);
		if (!isdigit((unsigned char)slash[1]) || *end || prefix_len > family_bits(&ip))
			return false;
	}
	*subnet = subnet_make(&ip, prefix_len);
	return true;
}

bool uet_iface_parse_address(struct uet_iface *iface, const char *text)
{
	struct subnet subnet;

	if (!subnet_parse(&subnet, text))
		return false;
	iface->ip = subnet.ip;
	iface->prefix_len = subnet.bits - (IP_BITS - family_bits(&subnet.ip));
	return true;
}

bool uet_iface_on_link(const struct uet_iface *iface, const struct in6_addr *ip)
{
	return subnet_holds(subnet_make(&iface->ip, iface->prefix_len), ip);
}

/* Tells a name that this host merely lacks from a mistyped address or a pattern. */
static bool plausible_name(const char *text)
{
	return strlen(text) < IF_NAMESIZE && !strpbrk(text, "/:;*?^=@[]\"'") &&
	       text[strspn(text, "0123456789.")];
}

/* Binds or connects a passing socket to @ip, and gives its local address. Sends nothing. */
static int try_address(const struct in6_addr *ip, bool remote, struct in6_addr *local)
{
	struct uet_addr addr;
	union uet_sockaddr sockaddr;
	socklen_t len = uet_ip_to_sockaddr(ip, 0, &sockaddr);
	int fd = socket(sockaddr.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int ret = 0;

	if (fd < 0)
		return -errno;
	if ((remote ? connect(fd, &sockaddr.any, len) : bind(fd, &sockaddr.any, len)) ||
	    getsockname(fd, &sockaddr.any, &len))
		ret = -errno;
	else if (uet_addr_from_sockaddr(&addr, &sockaddr, len))
		*local = addr.ip;
	close(fd);
	return ret;
}

int uet_iface_source_for(const struct in6_addr *to, struct in6_addr *source)
{
	return try_address(to, true, source);
}

static bool ask_device(const struct survey *survey, const char *name, unsigned long question,
		       struct ifreq *request)
{
	memcpy(request->ifr_name, name, IF_NAMESIZE);
	return !ioctl(survey->socket, question, request);
}

static uint64_t link_bits_per_s(const struct survey *survey, const char *name)
{
	struct ethtool_cmd link = { .cmd = ETHTOOL_GSET };
	uint32_t mbits_per_s;

	if (!ask_device(survey, name, SIOCETHTOOL, &(struct ifreq){ .ifr_data = (void *)&link }))
		return 0;
	/* ethtool_cmd_speed() would shift into the sign bit of an int. */
	mbits_per_s = (uint32_t)link.speed_hi << 16 | link.speed;
	return mbits_per_s == (uint32_t)SPEED_UNKNOWN ? 0 : mbits_per_s * UINT64_C(1000000);
}

static enum uet_iface_kind kind_of(const struct survey *survey, const char *name,
				   unsigned int flags)
{
	static const char *const drivers[] = { "bridge", "geneve", "openvswitch", "tun", "vxlan" };
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };

	if (flags & IFF_LOOPBACK)
		return UET_IFACE_LOOPBACK;
	if (flags & (IFF_POINTOPOINT | IFF_NOARP))
		return UET_IFACE_BRIDGE_OR_TUNNEL;
	ask_device(survey, name, SIOCETHTOOL, &(struct ifreq){ .ifr_data = (void *)&info });
	for (size_t i = 0; i < UET_ARRAY_SIZE(drivers); i++)
		if (!strcmp(info.driver, drivers[i]))
			return UET_IFACE_BRIDGE_OR_TUNNEL;
	return strcmp(info.driver, "veth") ? UET_IFACE_NIC : UET_IFACE_VETH;
}

static bool is_link_local(const struct in6_addr *ip)
{
	return IN6_IS_ADDR_LINKLOCAL(ip) ||
	       (uet_ip_is_v4(ip) && ip->s6_addr[12] == 169 && ip->s6_addr[13] == 254);
}

static unsigned int mask_bits(const struct in6_addr *mask, unsigned int bits)
{
	unsigned int count = 0;

	for (unsigned int word = (IP_BITS - bits) / 32; word < IP_BITS / 32; word++)
		count += __builtin_popcount(mask->s6_addr32[word]);
	return count;
}

static void survey_add(struct survey *survey, const struct ifaddrs *entry)
{
	struct uet_iface iface = { .loopback = entry->ifa_flags & IFF_LOOPBACK };
	struct uet_addr addr, mask;
	struct ifreq request = {};

	/* An IPv6 address cannot be bound until duplicate detection has passed it. */
	if (!(entry->ifa_flags & IFF_UP) || !entry->ifa_addr || !entry->ifa_netmask ||
	    !uet_addr_from_sockaddr(&addr, entry->ifa_addr, sizeof(union uet_sockaddr)) ||
	    !uet_addr_from_sockaddr(&mask, entry->ifa_netmask, sizeof(union uet_sockaddr)) ||
	    is_link_local(&addr.ip) || try_address(&addr.ip, false, &iface.ip))
		return;
	/* An address labelled eth0:1 belongs to eth0. */
	(void)snprintf(iface.name, sizeof(iface.name), "%.*s", (int)strcspn(entry->ifa_name, ":"),
		       entry->ifa_name);
	if (!ask_device(survey, iface.name, SIOCGIFMTU, &request))
		return;
	iface.mtu = request.ifr_mtu;
	iface.index = if_nametoindex(iface.name);
	iface.prefix_len = mask_bits(&mask.ip, family_bits(&iface.ip));
	iface.kind = kind_of(survey, iface.name, entry->ifa_flags);
	iface.bits_per_s = link_bits_per_s(survey, iface.name);
	survey->candidates[survey->count] = (struct candidate){ .iface = iface,
								.flags = entry->ifa_flags,
								.rank = UNRANKED,
								.position = survey->count };
	survey->count++;
}

/* Call survey_fini() whatever the result. */
static int survey_init(struct survey *survey)
{
	struct ifaddrs *entries;
	size_t room = 1;

	*survey = (struct survey){ .socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0) };
	if (survey->socket < 0 || getifaddrs(&entries))
		return -errno;
	for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next)
		room++;
	survey->candidates = calloc(room, sizeof(*survey->candidates));
	if (survey->candidates)
		for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next)
			survey_add(survey, entry);
	freeifaddrs(entries);
	return survey->candidates ? 0 : -ENOMEM;
}

static void survey_fini(struct survey *survey)
{
	if (survey->socket >= 0)
		close(survey->socket);
	free(survey->candidates);
}

static void promote_default_routes(struct survey *survey, bool v6)
{
	FILE *routes = fopen(
		v6 ? "/proc/thread-self/net/ipv6_route" : "/proc/thread-self/net/route", "re");
	char line[256], name[IF_NAMESIZE], prefix[9]; /* a length in IPv6, a mask in IPv4 */

	if (!routes)
		return;
	while (fgets(line, sizeof(line), routes)) {
		int fields =
			v6 ? sscanf(line, "%*s %8s %*s %*s %*s %*s %*s %*s %*s %15s", prefix, name)
			   : sscanf(line, "%15s %*s %*s %*s %*s %*s %*s %8s", name, prefix);

		if (fields != 2 || prefix[strspn(prefix, "0")])
			continue;
		for (size_t i = 0; i < survey->count; i++)
			if (survey->candidates[i].rank < RANK_LOOPBACK &&
			    !strcmp(survey->candidates[i].iface.name, name))
				survey->candidates[i].rank = RANK_ROUTED;
	}
	(void)fclose(routes);
}

static void rank_by_default(struct survey *survey)
{
	for (size_t i = 0; i < survey->count; i++) {
		struct candidate *candidate = &survey->candidates[i];

		if (!(candidate->flags & IFF_RUNNING))
			continue;
		if (candidate->iface.loopback)
			candidate->rank = RANK_LOOPBACK;
		else
			candidate->rank =
				candidate->iface.kind < UET_IFACE_VETH ? RANK_VIRTUAL : RANK_REAL;
	}
	promote_default_routes(survey, false);
	promote_default_routes(survey, true);
}

/* Gives @rank to what @entry selects and no earlier one did; false if it is ill-formed. */
static bool rank_by_entry(struct survey *survey, const char *entry, unsigned int rank)
{
	struct subnet subnet;
	bool is_subnet = subnet_parse(&subnet, entry);

	for (size_t i = 0; i < survey->count; i++) {
		struct candidate *candidate = &survey->candidates[i];

		if (is_subnet ? subnet_holds(subnet, &candidate->iface.ip) &&
					(candidate->flags & IFF_RUNNING || subnet.bits == IP_BITS)
			      : !strcmp(entry, candidate->iface.name))
			candidate->rank = MIN(candidate->rank, rank);
	}
	return is_subnet || plausible_name(entry);
}

struct survey_text {
	char text[768];
};

static struct survey_text survey_format(const struct survey *survey)
{
	struct survey_text out = { "no interface that is up with an address" };
	size_t len = 0;

	for (size_t i = 0; i < survey->count && len < sizeof(out.text); i++) {
		const struct candidate *candidate = &survey->candidates[i];
		const struct uet_iface *iface = &candidate->iface;

		len += snprintf(
			out.text + len, sizeof(out.text) - len, "%s%s %s/%u%s", i ? ", " : "",
			iface->name, uet_addr_format(&(struct uet_addr){ .ip = iface->ip }).text,
			iface->prefix_len, candidate->flags & IFF_RUNNING ? "" : " (no carrier)");
	}
	return out;
}

static int rank_by_choice(struct survey *survey, const char *choice)
{
	char *entries = strdup(choice), *rest = entries, *entry;
	unsigned int rank = 0;

	if (!entries)
		return -ENOMEM;
	do
		entry = strtok_r(rest, SEPARATORS, &rest);
	while (entry && rank_by_entry(survey, entry, rank++));
	if (entry)
		uet_report("FI_UET_IFACE=%s: \"%s\" is neither an interface name nor a subnet such "
			   "as 192.0.2.0/24; this host has %s",
			   choice, entry, survey_format(survey).text);
	free(entries);
	return entry ? -EINVAL : 0;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	if (a->iface.index != b->iface.index)
		return a->iface.index < b->iface.index ? -1 : 1;
	if (uet_ip_is_v4(&a->iface.ip) != uet_ip_is_v4(&b->iface.ip))
		return uet_ip_is_v4(&a->iface.ip) ? -1 : 1;
	return (int)a->position - (int)b->position;
}

static int list_ranked(struct survey *survey, const char *choice, struct uet_iface **ifaces)
{
	int count = 0;

	for (size_t i = 0; i < survey->count; i++)
		count += survey->candidates[i].rank != UNRANKED;
	if (!count) {
		uet_report("FI_UET_IFACE=%s selects no interface that is up with an address; this "
			   "host has %s",
			   choice ? choice : "(unset)", survey_format(survey).text);
		return -ENODEV;
	}
	*ifaces = calloc(count, sizeof(**ifaces));
	if (!*ifaces)
		return -ENOMEM;
	qsort(survey->candidates, survey->count, sizeof(*survey->candidates), compare_candidates);
	for (int i = 0; i < count; i++)
		(*ifaces)[i] = survey->candidates[i].iface;
	return count;
}

int uet_iface_list(const char *choice, struct uet_iface **ifaces)
{
	struct survey survey;
	int ret = survey_init(&survey);

	if (ret)
		uet_report("cannot list the network interfaces: %s", strerror(-ret));
	else if (choice && choice[strspn(choice, SEPARATORS)])
		ret = rank_by_choice(&survey, choice);
	else
		rank_by_default(&survey);
	if (!ret)
		ret = list_ranked(&survey, choice, ifaces);
	survey_fini(&survey);
	return ret;
}

/* Loopback has the whole of its IPv4 subnet, and Debian gives 127.0.1.1 the host's name. */
static bool iface_has(const struct uet_iface *iface, const struct in6_addr *ip)
{
	if (iface->loopback && uet_ip_is_v4(ip))
		return uet_iface_on_link(iface, ip);
	return uet_ip_equal(&iface->ip, ip);
}

int uet_iface_find(const struct in6_addr *ip, struct uet_iface *iface)
{
	struct survey survey;
	int ret = survey_init(&survey);
	size_t i = 0;

	while (i < survey.count && !iface_has(&survey.candidates[i].iface, ip))
		i++;
	if (i < survey.count) {
		*iface = survey.candidates[i].iface;
		iface->ip = *ip;
	} else if (!ret) {
		ret = -EADDRNOTAVAIL;
	}
	survey_fini(&survey);
	return ret;
}
