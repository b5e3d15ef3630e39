/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/info.h"

#include "prov/fi/domain.h"
#include "prov/fi/job.h"
#include "prov/fi/name.h"
#include "prov/fi/nic.h"
#include "prov/fi/offer.h"
#include "prov/fi/provider.h"

#include <stdlib.h>

/*
 * Private to libfabric, and set when ofi_rxm or ofi_rxd looks for a provider to layer over. If we
 * answered, "uet;ofi_rxd" would be listed ahead of our own reliable endpoints.
 */
#define LAYERING_FLAG (UINT64_C(1) << 59)

struct query {
	uint32_t version;
	const struct fi_info *hints; /* may be NULL */
	struct uet_settings settings;
	struct uet_names sources, destinations; /* none if any will do */
};

static uint32_t format_of(const struct uet_iface *iface)
{
	return uet_ip_is_v4(&iface->ip) ? FI_SOCKADDR_IN : FI_SOCKADDR_IN6;
}

static bool fabric_matches(const struct fi_fabric_attr *want, const struct uet_iface *iface)
{
	const struct uet_subnet_name name = uet_subnet_name(iface);
	struct uet_object *open = uet_object_of((struct fid *)want->fabric, FI_CLASS_FABRIC);

	if (want->fabric && (!open || strcmp(uet_fabric_of(open)->name, name.text) != 0))
		return false;
	return !want->name || !strcasecmp(want->name, name.text);
}

static bool domain_matches(const struct fi_domain_attr *want, const struct uet_iface *iface)
{
	struct uet_object *open = uet_object_of((struct fid *)want->domain, FI_CLASS_DOMAIN);

	if (want->domain && (!open || !uet_ip_equal(&uet_domain_of(open)->iface.ip, &iface->ip)))
		return false;
	return !want->name || !strcmp(want->name, iface->name);
}

bool uet_info_names_iface(const struct fi_info *info, const struct uet_iface *iface)
{
	return (info->addr_format <= FI_SOCKADDR || info->addr_format == format_of(iface)) &&
	       (!info->fabric_attr || fabric_matches(info->fabric_attr, iface)) &&
	       (!info->domain_attr || domain_matches(info->domain_attr, iface));
}

static int read_hinted_address(const void *sockaddr, size_t len, struct uet_names *names)
{
	if (!sockaddr)
		return 0;
	names->count = 1;
	return uet_addr_from_sockaddr(&names->addrs[0], sockaddr, len) ? 0 : -FI_ENODATA;
}

/* @node and @service take the place of the hints' address for the same end. */
static int read_addresses(struct query *query, const char *node, const char *service,
			  uint64_t flags)
{
	const struct fi_info *hints = query->hints;
	struct uet_names *named = nullptr;
	int ret = 0;

	if (node || service) {
		named = flags & FI_SOURCE ? &query->sources : &query->destinations;
		ret = uet_name_resolve(node, service, flags, named);
	}
	if (!ret && hints && named != &query->sources)
		ret = read_hinted_address(hints->src_addr, hints->src_addrlen, &query->sources);
	if (!ret && hints && named != &query->destinations)
		ret = read_hinted_address(hints->dest_addr, hints->dest_addrlen,
					  &query->destinations);
	return ret;
}

/* Moves to the front the interface by which the routing table reaches @destination. */
static void prefer_routed(const struct uet_addr *destination, struct uet_iface *ifaces, int count)
{
	struct in6_addr source;

	if (uet_iface_source_for(&destination->ip, &source))
		return;
	for (int i = 0; i < count; i++) {
		const struct uet_iface routed = ifaces[i];

		if (uet_ip_equal(&routed.ip, &source)) {
			memmove(&ifaces[1], &ifaces[0], i * sizeof(*ifaces));
			ifaces[0] = routed;
			return;
		}
	}
}

static bool pick_source(const struct uet_names *sources, const struct uet_iface *iface,
			struct uet_addr *source)
{
	*source = (struct uet_addr){ .ip = iface->ip };
	for (const struct uet_addr *at = sources->addrs; at < sources->addrs + sources->count;
	     at++) {
		if (uet_ip_equal(&at->ip, &iface->ip) ||
		    (uet_ip_is_wildcard(&at->ip) && uet_ip_same_family(&at->ip, &iface->ip))) {
			source->port = at->port;
			return true;
		}
	}
	return !sources->count;
}

static bool pick_destination(const struct uet_names *destinations, const struct uet_iface *iface,
			     const struct uet_addr **destination)
{
	*destination = nullptr;
	for (size_t i = 0; i < destinations->count && !*destination; i++)
		if (uet_ip_same_family(&destinations->addrs[i].ip, &iface->ip))
			*destination = &destinations->addrs[i];
	return *destination || !destinations->count;
}

static bool set_address(void **sockaddr, size_t *len, const struct uet_addr *addr)
{
	*len = uet_name_len(&addr->ip);
	*sockaddr = malloc(*len);
	uet_name_export(addr, *sockaddr, len);
	return *sockaddr;
}

/* An open fabric or domain that comes back tells Open MPI to share it among its components. */
static void repeat_open_objects(const struct fi_info *hints, struct fi_info *info)
{
	if (hints->fabric_attr)
		info->fabric_attr->fabric = hints->fabric_attr->fabric;
	if (hints->domain_attr && hints->domain_attr->domain) {
		info->domain_attr->domain = hints->domain_attr->domain;
		info->domain_attr->mr_mode = uet_domain_from(hints->domain_attr->domain)->mr_mode;
	}
}

static bool repeat_auth_keys(const struct fi_info *hints, struct fi_info *info)
{
	const struct fi_domain_attr *domain = hints->domain_attr;
	const struct fi_ep_attr *ep = hints->ep_attr;

	return (!domain || uet_auth_key_copy(domain->auth_key, domain->auth_key_size,
					     &info->domain_attr->auth_key,
					     &info->domain_attr->auth_key_size)) &&
	       (!ep || uet_auth_key_copy(ep->auth_key, ep->auth_key_size, &info->ep_attr->auth_key,
					 &info->ep_attr->auth_key_size));
}

/* Leaves *@entry NULL if this kind of endpoint on this interface is not what was asked for. */
static int make_entry(const struct query *query, enum fi_ep_type type,
		      const struct uet_iface *iface, struct fi_info **entry)
{
	const struct uet_offer offer = uet_offer_for(type, &query->settings, iface);
	const struct fi_info *hints = query->hints;
	const struct uet_addr *destination;
	struct uet_addr source;
	struct fi_info *info;

	if (!pick_source(&query->sources, iface, &source) ||
	    !pick_destination(&query->destinations, iface, &destination) ||
	    (hints && !(uet_info_names_iface(hints, iface) && uet_offer_suits(&offer, hints))))
		return 0;
	*entry = info = fi_allocinfo();
	if (!info)
		return -FI_ENOMEM;
	uet_offer_describe(&offer, query->version, hints, info);
	if (hints)
		repeat_open_objects(hints, info);
	info->addr_format = format_of(iface);
	info->fabric_attr->name = strdup(uet_subnet_name(iface).text);
	info->domain_attr->name = strdup(iface->name);
	info->nic = uet_nic_describe(iface);
	if (!info->fabric_attr->name || !info->domain_attr->name || !info->nic ||
	    (hints && !repeat_auth_keys(hints, info)) ||
	    !set_address(&info->src_addr, &info->src_addrlen, &source) ||
	    (destination && !set_address(&info->dest_addr, &info->dest_addrlen, destination)))
		return -FI_ENOMEM;
	return 0;
}

/* Reliable endpoints come first, since clients take the first entry that will do. */
static int list_entries(const struct query *query, struct fi_info **tail)
{
	static const enum fi_ep_type types[] = { FI_EP_RDM, FI_EP_DGRAM };
	struct uet_iface *ifaces;
	int count = uet_settings_ifaces(&query->settings, &ifaces), ret = 0;

	if (count < 0)
		return count;
	for (size_t i = query->destinations.count; i--;)
		prefer_routed(&query->destinations.addrs[i], ifaces, count);
	for (size_t type = 0; type < UET_ARRAY_SIZE(types); type++) {
		for (int i = 0; i < count && !ret; i++) {
			ret = make_entry(query, types[type], &ifaces[i], tail);
			if (*tail)
				tail = &(*tail)->next;
		}
	}
	free(ifaces);
	return ret;
}

int uet_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		const struct fi_info *hints, struct fi_info **infos)
{
	struct query query = { .version = version, .hints = hints };
	struct fi_info *list = nullptr;
	int ret;

	if (flags & LAYERING_FLAG)
		return -FI_ENODATA;
	ret = uet_provider_settings(&query.settings);
	if (ret)
		return ret;
	ret = read_addresses(&query, node, service, flags);
	if (!ret)
		ret = list_entries(&query, &list);
	uet_settings_fini(&query.settings);
	if (ret) {
		fi_freeinfo(list);
		return ret;
	}
	*infos = list;
	return list ? 0 : -FI_ENODATA;
}
