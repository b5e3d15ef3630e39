/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/advice.h"

#include "common/parse.h"
#include "tools/nic.h"
#include "tools/output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>

#define JUMBO_MTU 9000
#define SOCKET_BUFFER_BYTES (4 * UET_MIB)
#define LOCKED_BYTES (256 * UET_MIB)

static void add(json_t *findings, const char *topic, const char *problem, const char *cure)
{
	json_array_append_new(findings,
			      json_pack("{ss so so}", "topic", topic, "problem",
					uet_json_name(problem), "cure", uet_json_name(cure)));
}

/* The interface's name as one word for a shell, since people paste the cures. */
static struct uet_text quote(const char *name)
{
	struct uet_text word = { "'" };
	char *end = word.text + 1;

	if (!name[strspn(name,
			 "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-")])
		return uet_format("%s", name);
	for (; *name; name++)
		end = *name == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, name, 1);
	*end = '\'';
	return word;
}

static void check_mtu(json_t *findings, const json_t *nic)
{
	const char *name = uet_json_text(nic, "name");
	uint64_t mtu = uet_json_count(nic, "mtu");

	if (mtu < JUMBO_MTU)
		add(findings, "mtu",
		    uet_format("%s has an MTU of %" PRIu64 ", so data takes more packets", name,
			       mtu)
			    .text,
		    uet_format("ip link set %s mtu %d  # on every host, once the switches allow it",
			       quote(name).text, JUMBO_MTU)
			    .text);
}

static void check_offloads(json_t *findings, const json_t *nic)
{
	static const struct {
		const char *feature, *without;
	} offloads[] = {
		{ "tx-udp-segmentation", "the kernel cuts each burst into packets" },
		{ "rx-gro", "each packet climbs the kernel's stack alone" },
		{ "rx-checksum", "the kernel checksums every byte received" },
		{ "tx-scatter-gather", "the kernel copies each burst once more" },
	};
	const char *name = uet_json_text(nic, "name");

	for (size_t i = 0; i < UET_ARRAY_SIZE(offloads); i++)
		if (uet_nic_lacks(name, offloads[i].feature))
			add(findings, "offload",
			    uet_format("%s has %s off, so %s", name, offloads[i].feature,
				       offloads[i].without)
				    .text,
			    uet_format("ethtool -K %s %s on  # if the NIC has it", quote(name).text,
				       offloads[i].feature)
				    .text);
}

/* 0 if this kernel has no such setting. */
static uint64_t read_sysctl(const char *path)
{
	FILE *file = fopen(uet_format("/proc/sys/net/%s", path).text, "re");
	char line[32];
	uint64_t value;
	bool known = file && fgets(line, sizeof(line), file) && uet_parse_count(line, &value);

	if (file)
		fclose(file);
	return known ? value : 0;
}

static void check_buffer(json_t *findings, const char *limit, const char *harm)
{
	uint64_t bytes = read_sysctl(uet_format("core/%s", limit).text);

	if (bytes && bytes < SOCKET_BUFFER_BYTES)
		add(findings, "socket_buffer",
		    uet_format("net.core.%s is %" PRIu64 " bytes, %s", limit, bytes, harm).text,
		    uet_format("sysctl -w net.core.%s=%" PRIu64, limit, SOCKET_BUFFER_BYTES).text);
}

static void check_conntrack(json_t *findings, uint32_t paths, struct uet_job_size job)
{
	uint64_t limit = read_sysctl("netfilter/nf_conntrack_max");
	uint64_t used = read_sysctl("netfilter/nf_conntrack_count");
	uint64_t needed = 2 * job.ranks_per_host * (job.ranks - job.ranks_per_host) * paths;

	/* With the module loaded but no rule that uses it, nothing is tracked. */
	if (used && used + needed > limit)
		add(findings, "conntrack",
		    uet_format("a job of %" PRIu64 " ranks, %" PRIu64
			       " on this host, can need %" PRIu64
			       " conntrack entries, and packets are dropped beyond %" PRIu64,
			       job.ranks, job.ranks_per_host, needed, limit)
			    .text,
		    uet_format("sysctl -w net.netfilter.nf_conntrack_max=%" PRIu64
			       "  # or exempt FI_UET_PORTS with a notrack rule",
			       limit + needed)
			    .text);
}

static void check_locked_memory(json_t *findings)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur < LOCKED_BYTES)
		add(findings, "locked_memory",
		    uet_format("only %" PRIu64 " KiB of memory can be locked, and a NIC's buffers "
			       "must be",
			       (uint64_t)limit.rlim_cur / UET_KIB)
			    .text,
		    "ulimit -l unlimited  # set memlock in limits.conf, or LimitMEMLOCK for "
		    "slurmd");
}

/* Whether Open MPI's list, which a leading ^ turns into one of exclusions, rules @wanted out. */
static bool rules_out(char *list, const char *wanted)
{
	bool excludes = *list == '^', named = false;

	if (!*list)
		return false;
	for (const char *item; (item = strsep(&list, "^,\" \n"));)
		named |= !strcmp(item, wanted);
	return named == excludes;
}

/* Open MPI knows best which of its files and variables is in force. */
static void check_open_mpi(json_t *findings)
{
	static const struct {
		const char *prefix, *wanted;
	} choices[] = { { "mca:pml:base:param:pml:value:", "cm" },
			{ "mca:mtl:base:param:mtl:value:", "ofi" } };
	/* NOLINTNEXTLINE(bugprone-command-processor,cert-env33-c): a constant command */
	FILE *info = popen("ompi_info --parsable --all 2>/dev/null", "re");
	bool bypasses = false;
	char line[1024];

	if (!info)
		return;
	while (fgets(line, sizeof(line), info))
		for (size_t i = 0; i < UET_ARRAY_SIZE(choices); i++)
			if (!strncmp(line, choices[i].prefix, strlen(choices[i].prefix)))
				bypasses |= rules_out(uet_trim(line + strlen(choices[i].prefix)),
						      choices[i].wanted);
	pclose(info);
	if (bypasses)
		add(findings, "open_mpi",
		    "Open MPI is set to bypass libfabric, and will use another transport unnoticed",
		    "export OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi");
}

json_t *uet_advise(const struct uet_settings *settings, const json_t *nic, const char *backend,
		   struct uet_job_size job)
{
	json_t *findings = json_array();

	check_mtu(findings, nic);
	if (!strcmp(backend, "udp")) {
		check_offloads(findings, nic);
		check_buffer(findings, "rmem_max", "and all peers' windows must fit in it");
		check_buffer(findings, "wmem_max", "which a few bursts fill");
		check_conntrack(findings, settings->paths, job);
	}
	if (settings->backend_count > 1 || settings->backends[0] != UET_BACKEND_UDP)
		check_locked_memory(findings);
	check_open_mpi(findings);
	return findings;
}
