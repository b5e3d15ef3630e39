/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_getinfo(): one entry for each kind of endpoint on each address that suits the caller. */
#pragma once

#include "common/iface.h"

#include <rdma/fabric.h>

int uet_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		const struct fi_info *hints, struct fi_info **infos);

/* Whether @iface has the address format, and the fabric and domain, that @info names. */
bool uet_info_names_iface(const struct fi_info *info, const struct uet_iface *iface);
