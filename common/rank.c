/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/rank.h"

#include <stdlib.h>

#define SEPARATORS ",; \t\r\n"

unsigned int uet_local_rank(void)
{
	/* Inner launchers first: torchrun may run under mpirun, and either under Slurm. */
	static const char *const variables[] = {
		"LOCAL_RANK",	   "OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK",
		"MPI_LOCALRANKID", "PALS_LOCAL_RANKID",		 "SLURM_LOCALID",
	};

	for (size_t i = 0; i < UET_ARRAY_SIZE(variables); i++) {
		const char *value = getenv(variables[i]);

		if (value)
			return strtoul(value, nullptr, 10);
	}
	return 0;
}

bool uet_deal_address(char *list, unsigned int rank, struct uet_iface *iface,
		      struct in6_addr *gateway)
{
	unsigned int addresses = 0;

	*gateway = in6addr_any;
	for (const char *word; (word = strtok_r(list, SEPARATORS, &list));) {
		struct uet_iface read = {};

		if (!uet_iface_parse_address(&read, word) || (!addresses && !strchr(word, '/')))
			return false;
		if (strchr(word, '/')) {
			if (addresses++ == rank)
				*iface = read;
		} else if (addresses > rank && IN6_IS_ADDR_UNSPECIFIED(gateway)) {
			*gateway = read.ip;
		}
	}
	return addresses > rank && (IN6_IS_ADDR_UNSPECIFIED(gateway) ||
				    uet_ip_is_v4(gateway) == uet_ip_is_v4(&iface->ip));
}
