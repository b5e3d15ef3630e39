/* SPDX-License-Identifier: BSD-2-Clause */
/* What is dealt out among the ranks of a host. */
#pragma once

#include "common/iface.h"

/* The rank among this host's processes, as the launcher gives it; 0 without one. */
unsigned int uet_local_rank(void);

/*
 * Fills in the address, prefix and gateway of @rank from @list, which it changes. That holds one
 * ADDRESS/PREFIX for each rank; a bare address is the gateway of those before it that have none.
 * False if the list is ill-formed or too short.
 */
[[nodiscard]] bool uet_deal_address(char *list, unsigned int rank, struct uet_iface *iface,
				    struct in6_addr *gateway);
