/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/settings.h"

#include "common/parse.h"
#include "common/rank.h"
#include "common/report.h"

#include <errno.h>
#include <net/ethernet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define JOB_ID_MAX ((1U << 24) - 1)
#define TIMEOUT_MIN_NS (10 * UET_MS)
#define TIMEOUT_MAX_NS (UET_SECOND * 86400 * 30)

static const char *const backend_names[UET_BACKEND_COUNT] = {
	[UET_BACKEND_UDP] = "udp",
	[UET_BACKEND_DPDK] = "dpdk",
	[UET_BACKEND_VERBS] = "verbs",
};

static int keep_text(char **field, const char *text)
{
	*field = strdup(text);
	return *field ? 0 : -ENOMEM;
}

static int keep_count(uint32_t *field, const char *text, uint32_t least, uint32_t most)
{
	uint64_t count;

	if (!uet_parse_count(text, &count) || count < least || count > most)
		return -EINVAL;
	*field = (uint32_t)count;
	return 0;
}

static int parse_iface(struct uet_settings *settings, char *text)
{
	return keep_text(&settings->iface, text);
}

static int add_backend(struct uet_settings *settings, const char *name)
{
	enum uet_backend backend = 0;

	while (strcasecmp(name, backend_names[backend]) != 0)
		if (++backend == UET_BACKEND_COUNT)
			return -EINVAL;
	for (size_t i = 0; i < settings->backend_count; i++)
		if (settings->backends[i] == backend)
			return 0;
	settings->backends[settings->backend_count++] = backend;
	return 0;
}

static int parse_backend(struct uet_settings *settings, char *text)
{
	for (const char *name; (name = strsep(&text, ", \t"));)
		if (*name && add_backend(settings, name))
			return -EINVAL;
	return settings->backend_count ? 0 : -EINVAL;
}

static int parse_ports(struct uet_settings *settings, char *text)
{
	const char *first_text = strsep(&text, "-:");
	uint32_t first, last;

	if (keep_count(&first, first_text, 1, UINT16_MAX) ||
	    keep_count(&last, text ? text : first_text, first, UINT16_MAX))
		return -EINVAL;
	settings->first_port = (uint16_t)first;
	settings->last_port = (uint16_t)last;
	return 0;
}

static int parse_payload(struct uet_settings *settings, char *text)
{
	uint64_t bytes;

	if (!uet_parse_bytes(text, &bytes) || bytes < UET_PAYLOAD_MIN || bytes > UET_PAYLOAD_MAX ||
	    bytes % UET_PAYLOAD_STEP)
		return -EINVAL;
	settings->payload_bytes = (uint32_t)bytes;
	return 0;
}

static int parse_paths(struct uet_settings *settings, char *text)
{
	return keep_count(&settings->paths, text, 1, UET_PATHS_MAX);
}

static int parse_cc(struct uet_settings *settings, char *text)
{
	static const char *const names[UET_CC_COUNT] = {
		[UET_CC_NSCC] = "nscc",
		[UET_CC_RCCC] = "rccc",
		[UET_CC_FALCON] = "falcon",
	};

	for (settings->cc = 0; settings->cc < UET_CC_COUNT; settings->cc++)
		if (!strcasecmp(text, names[settings->cc]))
			return 0;
	return -EINVAL;
}

static int parse_dscp(struct uet_settings *settings, char *text)
{
	size_t count = 0;
	uint32_t dscp;

	memset(settings->dscp, UET_DSCP_NONE, sizeof(settings->dscp));
	for (const char *word; (word = strsep(&text, ", \t"));) {
		if (!*word)
			continue;
		if (count == UET_CLASS_COUNT || keep_count(&dscp, word, 0, UET_DSCP_MAX))
			return -EINVAL;
		/* Whole packets must never pass for trimmed ones. */
		if (count >= UET_CLASS_TRIMMED &&
		    memchr(settings->dscp, (int)dscp, UET_CLASS_TRIMMED))
			return -EINVAL;
		settings->dscp[count++] = (uint8_t)dscp;
	}
	return count ? 0 : -EINVAL;
}

static int parse_timeout(struct uet_settings *settings, char *text)
{
	uint64_t ns;

	if (!uet_parse_ns(text, &ns) || ns < TIMEOUT_MIN_NS || ns > TIMEOUT_MAX_NS)
		return -EINVAL;
	settings->timeout_ns = ns;
	return 0;
}

static int parse_job_id(struct uet_settings *settings, char *text)
{
	return keep_count(&settings->job_id, text, 0, JOB_ID_MAX);
}

static int parse_shm(struct uet_settings *settings, char *text)
{
	return uet_parse_switch(text, &settings->shm) ? 0 : -EINVAL;
}

/* The file is read again as it changes, perhaps after the program has changed directory. */
static int parse_key_file(struct uet_settings *settings, char *text)
{
	char directory[PATH_MAX];

	if (*text == '/' || !getcwd(directory, sizeof(directory)))
		return keep_text(&settings->key_file, text);
	return asprintf(&settings->key_file, "%s/%s", directory, text) < 0 ? -ENOMEM : 0;
}

static int parse_crc(struct uet_settings *settings, char *text)
{
	return uet_parse_switch(text, &settings->crc) ? 0 : -EINVAL;
}

static int parse_dpdk_args(struct uet_settings *settings, char *text)
{
	return keep_text(&settings->dpdk_args, text);
}

static int parse_dpdk_devices(struct uet_settings *settings, char *text)
{
	return keep_text(&settings->dpdk_devices, text);
}

static int parse_dpdk_addr(struct uet_settings *settings, char *text)
{
	struct uet_iface *iface = &settings->dpdk_iface;

	if (!uet_deal_address(text, uet_local_rank(), iface, &settings->dpdk_gateway))
		return -EINVAL;
	memcpy(iface->name, "dpdk", sizeof("dpdk"));
	iface->mtu = ETHERMTU;
	return 0;
}

static int parse_stats_file(struct uet_settings *settings, char *text)
{
	for (const char *at = strchr(text, '%'); at; at = strchr(at + 2, '%'))
		if (!at[1] || !strchr("hp%", at[1]))
			return -EINVAL;
	return keep_text(&settings->stats_file, text);
}

const struct uet_setting uet_setting_table[] = {
	{
		.name = "IFACE",
		.meaning = "The interfaces to use, in order of preference",
		.allowed = "names and subnets, separated by commas",
		.if_unset = "routed interfaces first, loopback last",
		.parse = parse_iface,
	},
	{
		.name = "BACKEND",
		.meaning = "How packets reach the network",
		.allowed = "udp, dpdk, verbs, or a list of them in order of preference",
		.if_unset = "udp",
		.if_unset_is_value = true,
		.parse = parse_backend,
	},
	{
		.name = "PORTS",
		.meaning = "The range of all UDP ports used, for firewalls",
		.allowed = "FIRST-LAST, between 1 and 65535",
		.if_unset = "ephemeral ports",
		.parse = parse_ports,
	},
	{
		.name = "PAYLOAD",
		.meaning = "The payload bytes in a packet",
		.allowed = "a multiple of 128 from 1k to 8k",
		.if_unset = "what the route's MTU allows",
		.parse = parse_payload,
	},
	{
		.name = "PATHS",
		.meaning = "The most source ports over which one peer's packets are sprayed",
		.allowed = "1 (no spraying) to 256",
		.if_unset = "64",
		.if_unset_is_value = true,
		.parse = parse_paths,
	},
	{
		.name = "CC",
		.meaning = "The congestion control",
		.allowed = "nscc, rccc or falcon",
		.if_unset = "nscc",
		.if_unset_is_value = true,
		.parse = parse_cc,
	},
	{
		.name = "DSCP",
		.meaning =
			"The code points of data, feedback, trimmed packets, and those trimmed at "
			"the last hop",
		.allowed = "one to four numbers up to 63, the last two unlike the first two",
		.if_unset = "0",
		.if_unset_is_value = true,
		.parse = parse_dscp,
	},
	{
		.name = "TIMEOUT",
		.meaning = "The silence after which a peer is dead",
		.allowed = "a time from 10ms to 30d, such as 90s or 5m",
		.if_unset = "5m",
		.if_unset_is_value = true,
		.parse = parse_timeout,
	},
	{
		.name = "JOB_ID",
		.meaning = "A number that keeps jobs apart: packets that carry another are dropped",
		.allowed = "0 to 16777215",
		.if_unset = "0",
		.if_unset_is_value = true,
		.parse = parse_job_id,
	},
	{
		.name = "SHM",
		.meaning = "Whether endpoints of one host talk through shared memory",
		.allowed = "on or off",
		.if_unset = "on",
		.if_unset_is_value = true,
		.parse = parse_shm,
	},
	{
		.name = "KEY_FILE",
		.meaning = "The key with which every packet is encrypted and authenticated",
		.allowed = "the path of a file made by uet keygen",
		.if_unset = "no encryption",
		.refuses_empty = true,
		.parse = parse_key_file,
	},
	{
		.name = "CRC",
		.meaning = "Whether packets end with a CRC-32C, where there is no key",
		.allowed = "on or off",
		.if_unset = "off",
		.if_unset_is_value = true,
		.parse = parse_crc,
	},
	{
		.name = "DPDK_ARGS",
		.meaning = "Arguments for DPDK's EAL",
		.allowed = "words separated by spaces",
		.if_unset = "none",
		.parse = parse_dpdk_args,
	},
	{
		.name = "DPDK_DEVICES",
		.meaning = "The DPDK devices to deal out by local rank",
		.allowed = "PCI addresses or virtual devices, separated by commas",
		.if_unset = "none",
		.parse = parse_dpdk_devices,
	},
	{
		.name = "DPDK_ADDR",
		.meaning = "The addresses of the DPDK devices, dealt out with them",
		.allowed =
			"ADDRESS/PREFIX for each local rank, then any gateway, separated by commas",
		.if_unset = "that of FI_UET_IFACE",
		.parse = parse_dpdk_addr,
	},
	{
		.name = "STATS_FILE",
		.meaning = "Where to write the counters as JSON when an endpoint closes",
		.allowed = "a path, in which %h is the host, %p the process and %% a percent sign",
		.if_unset = "none",
		.parse = parse_stats_file,
	},
	{},
};

/* Environment files of Docker and others hand quotes on as part of the value. */
static char *unquote(char *text)
{
	if ((*text != '"' && *text != '\'') || strchr(text + 1, *text) != text + strlen(text) - 1)
		return text;
	text[strlen(text) - 1] = '\0';
	return uet_trim(text + 1);
}

static int apply(struct uet_settings *settings, const struct uet_setting *setting,
		 const char *typed)
{
	char *copy = strdup(typed);
	int ret;

	if (!copy)
		return -ENOMEM;
	ret = setting->parse(settings, unquote(uet_trim(copy)));
	free(copy);
	return ret;
}

static bool is_unset(const char *typed)
{
	return !typed || !typed[strspn(typed, " \t\r\n\"'")];
}

int uet_settings_load(struct uet_settings *settings, const char *(*lookup)(const char *name))
{
	int failure = 0;

	*settings = (struct uet_settings){};
	for (const struct uet_setting *setting = uet_setting_table; setting->name; setting++) {
		const char *typed = lookup(setting->name);
		int ret = 0;

		if (!is_unset(typed))
			ret = apply(settings, setting, typed);
		else if (typed && setting->refuses_empty)
			ret = -EINVAL;
		else if (setting->if_unset_is_value)
			ret = apply(settings, setting, setting->if_unset);
		if (ret == -EINVAL)
			uet_report("FI_UET_%s=\"%s\" is not valid; allowed: %s", setting->name,
				   typed, setting->allowed);
		if (ret)
			failure = ret;
	}
	if (failure)
		uet_settings_fini(settings);
	return failure;
}

void uet_settings_fini(struct uet_settings *settings)
{
	free(settings->iface);
	free(settings->key_file);
	free(settings->dpdk_args);
	free(settings->dpdk_devices);
	free(settings->stats_file);
}

int uet_settings_ifaces(const struct uet_settings *settings, struct uet_iface **ifaces)
{
	if (settings->backends[0] != UET_BACKEND_DPDK || !*settings->dpdk_iface.name)
		return uet_iface_list(settings->iface, ifaces);
	*ifaces = malloc(sizeof(**ifaces));
	if (!*ifaces)
		return -ENOMEM;
	if (uet_iface_find(&settings->dpdk_iface.ip, *ifaces))
		**ifaces = settings->dpdk_iface;
	return 1;
}
