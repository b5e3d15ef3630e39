/* SPDX-License-Identifier: BSD-2-Clause */
#include "nccl-plugin/rails.h"

#define STANDARD_MTU 1500

static bool named_for_management(const struct uet_iface *iface)
{
	static const char *const prefixes[] = { "bmc", "idrac", "ipmi", "mgmt" };

	for (size_t i = 0; i < UET_ARRAY_SIZE(prefixes); i++)
		if (!strncmp(iface->name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

/* A management port is worse than a veth, but unlike a bridge it leads to other hosts. */
static int standing(const struct uet_iface *iface)
{
	return named_for_management(iface) ? 2 * UET_IFACE_VETH - 1 : 2 * (int)iface->kind;
}

static const char *objection_beside(const struct uet_iface *iface, const struct uet_iface *other)
{
	if (standing(other) != standing(iface))
		return standing(other) < standing(iface) ? nullptr
							 : "it is virtual or for management";
	if (2 * (iface->bits_per_s ?: UET_NCCL_GUESSED_BITS_PER_S) < other->bits_per_s)
		return "another is over twice as fast";
	if (iface->mtu <= STANDARD_MTU && other->mtu > STANDARD_MTU &&
	    iface->bits_per_s <= other->bits_per_s)
		return "another is as fast and has jumbo frames";
	return nullptr;
}

const char *uet_nccl_rail_objection(const struct uet_iface *iface, const struct uet_iface *all,
				    size_t count)
{
	const char *objection = nullptr;

	for (size_t i = 0; i < count && !objection; i++)
		objection = objection_beside(iface, &all[i]);
	return objection;
}
