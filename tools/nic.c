/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/nic.h"

#include "common/addr.h"
#include "tools/command.h"

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/if_link.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define FEATURES_PER_BLOCK 32
/* The kernel writes as many entries as it has by then, whatever room we say there is. */
#define SPARE_ENTRIES 4096

static bool ask(const char *name, void *request)
{
	struct ifreq ifreq = { .ifr_data = request };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool answered;

	if (fd < 0)
		return false;
	snprintf(ifreq.ifr_name, sizeof(ifreq.ifr_name), "%s", name);
	answered = !ioctl(fd, SIOCETHTOOL, &ifreq);
	close(fd);
	return answered;
}

json_t *uet_nic_describe(const struct fi_info *offer)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	const char *name = offer->domain_attr->name;
	struct uet_addr addr;

	if (!uet_addr_from_sockaddr(&addr, offer->src_addr, offer->src_addrlen))
		uet_die("%s has no IP address", name);
	ask(name, &driver);
	return json_pack("{so ss sI sI so so}", "name", uet_json_name(name), "address",
			 uet_addr_format(&addr).text, "mtu", (json_int_t)offer->nic->link_attr->mtu,
			 "bits_per_s", (json_int_t)offer->nic->link_attr->speed, "driver",
			 uet_json_name(driver.driver), "firmware",
			 uet_json_name(driver.fw_version));
}

/* The names in a set, for the caller to free. There are none if it cannot be read. */
static struct ethtool_gstrings *read_names(const char *name, enum ethtool_stringset set)
{
	struct ethtool_sset_info *size = uet_need(calloc(1, sizeof(*size) + sizeof(uint32_t)));
	struct ethtool_gstrings *names;
	size_t count;

	size->cmd = ETHTOOL_GSSET_INFO;
	size->sset_mask = 1ULL << set;
	count = ask(name, size) ? size->data[0] : 0;
	free(size);
	names = uet_need(calloc(1, sizeof(*names) + (count + SPARE_ENTRIES) * ETH_GSTRING_LEN));
	names->cmd = ETHTOOL_GSTRINGS;
	names->string_set = set;
	if (count)
		ask(name, names);
	return names;
}

static const char *name_at(struct ethtool_gstrings *names, size_t index)
{
	char *name = (char *)names->data + index * ETH_GSTRING_LEN;

	name[ETH_GSTRING_LEN - 1] = '\0';
	return name;
}

bool uet_nic_lacks(const char *name, const char *feature)
{
	struct ethtool_gstrings *names = read_names(name, ETH_SS_FEATURES);
	uint32_t blocks = howmany(names->len, FEATURES_PER_BLOCK);
	struct ethtool_gfeatures *state =
		uet_need(calloc(1, sizeof(*state) + blocks * sizeof(state->features[0])));
	bool lacks = false;

	state->cmd = ETHTOOL_GFEATURES;
	state->size = blocks;
	if (ask(name, state))
		for (size_t i = 0; i < names->len; i++)
			lacks |= !strcmp(name_at(names, i), feature) &&
				 !(state->features[i / FEATURES_PER_BLOCK].active >>
					   i % FEATURES_PER_BLOCK &
				   1);
	free(state);
	free(names);
	return lacks;
}

/* Drivers name their counters as they please. */
static bool counts_trouble(const char *counter)
{
	static const char *const words[] = { "err", "drop", "discard", "miss",
					     "crc", "fec",  "correct", "link_down" };

	for (size_t i = 0; i < UET_ARRAY_SIZE(words); i++)
		if (strcasestr(counter, words[i]))
			return true;
	return false;
}

static void add_driver_errors(json_t *errors, const char *name)
{
	struct ethtool_gstrings *names = read_names(name, ETH_SS_STATS);
	struct ethtool_stats *stats = uet_need(
		calloc(1, sizeof(*stats) + (names->len + SPARE_ENTRIES) * sizeof(stats->data[0])));

	stats->cmd = ETHTOOL_GSTATS;
	if (ask(name, stats) && stats->n_stats == names->len)
		for (size_t i = 0; i < names->len; i++)
			if (counts_trouble(name_at(names, i)))
				uet_json_set_count(errors, name_at(names, i), stats->data[i]);
	free(stats);
	free(names);
}

json_t *uet_nic_errors(const char *name)
{
	json_t *errors = json_object();
	struct ifaddrs *all = nullptr;

	getifaddrs(&all);
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		const struct rtnl_link_stats *stats = entry->ifa_data;

		if (!stats || strcmp(entry->ifa_name, name) != 0)
			continue;
		uet_json_set_count(errors, "rx_errors", stats->rx_errors);
		uet_json_set_count(errors, "rx_crc_errors", stats->rx_crc_errors);
		uet_json_set_count(errors, "rx_dropped", stats->rx_dropped);
		uet_json_set_count(errors, "tx_errors", stats->tx_errors);
		uet_json_set_count(errors, "tx_dropped", stats->tx_dropped);
	}
	freeifaddrs(all);
	add_driver_errors(errors, name);
	return errors;
}
