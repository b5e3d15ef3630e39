/* SPDX-License-Identifier: BSD-2-Clause */
/* A snapshot for people: its endpoints, peers and paths, each in a table. */
#include "tools/live/snapshot.h"
#include "tools/output.h"

#include <inttypes.h>

/* A heading, a line for what is left out, and a blank one. */
#define TABLE_OVERHEAD 3
#define LONG_WAIT_NS (10 * UET_SECOND)

static struct uet_text rate(const json_t *entry, const char *key)
{
	return uet_format_rate((double)uet_json_count(entry, key));
}

static struct uet_text duration(const json_t *entry, const char *key)
{
	return uet_format_ns((double)uet_json_count(entry, key));
}

static uint64_t pid_of(const json_t *entry)
{
	return uet_json_count(json_object_get(entry, "endpoint"), "pid");
}

static const char *or_dash(const char *text)
{
	return *text ? text : "-";
}

static void add_endpoint(struct uet_table *table, const json_t *endpoint)
{
	uint64_t forged = uet_json_count(json_object_get(endpoint, "counters"), "rx_unauthentic");

	uet_table_add(table, forged ? UET_BAD : UET_PLAIN,
		      "%" PRIu64 "\t%s\t%s\t%s\t%s\t%s\t%s\t%" PRIu64 "\t%s\t%s",
		      uet_json_count(endpoint, "pid"), uet_json_text(endpoint, "user"),
		      uet_json_text(endpoint, "command"), or_dash(uet_json_text(endpoint, "job")),
		      or_dash(uet_json_text(endpoint, "rank")),
		      rate(endpoint, "tx_bits_per_s").text, rate(endpoint, "rx_bits_per_s").text,
		      forged, uet_json_text(endpoint, "address"),
		      uet_json_text(endpoint, "backend"));
}

static void add_peer(struct uet_table *table, const json_t *peer)
{
	uet_table_add(
		table, uet_json_count(peer, "oldest_wait_ns") > LONG_WAIT_NS ? UET_BAD : UET_PLAIN,
		"%" PRIu64 "\t%s\t%s\t%s\t%s\t%" PRIu64 " KiB\t%s\t%" PRIu64 "\t%" PRIu64
		"\t%" PRIu64,
		pid_of(peer), uet_json_text(peer, "peer"), duration(peer, "oldest_wait_ns").text,
		rate(peer, "tx_bits_per_s").text, rate(peer, "rx_bits_per_s").text,
		uet_json_count(peer, "window_bytes") / UET_KIB, duration(peer, "rtt_ns").text,
		uet_json_count(peer, "resends"), uet_json_count(peer, "marks"),
		uet_json_count(peer, "trims"));
}

static void add_path(struct uet_table *table, const json_t *path)
{
	uet_table_add(table, UET_PLAIN,
		      "%" PRIu64 "\t%s\t%" PRIu64 "\t%s\t%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64
		      "\t%" PRIu64,
		      pid_of(path), uet_json_text(path, "peer"), uet_json_count(path, "path"),
		      rate(path, "tx_bits_per_s").text, duration(path, "rtt_ns").text,
		      uet_json_count(path, "tx_packets"), uet_json_count(path, "losses"),
		      uet_json_count(path, "marks"), uet_json_count(path, "trims"));
}

/* Takes the reference to @entries. Returns how many lines it filled, of at most @rows. */
static size_t print_table(const char *heading, json_t *entries, size_t rows, size_t width,
			  void (*add)(struct uet_table *table, const json_t *entry))
{
	size_t count = json_array_size(entries);
	size_t shown = MIN(count, uet_sub_or_zero(rows, TABLE_OVERHEAD));
	struct uet_table table = { .width = width };

	if (shown) {
		uet_table_add(&table, UET_BOLD, "%s", heading);
		for (size_t i = 0; i < shown; i++)
			add(&table, json_array_get(entries, i));
		uet_table_print(&table);
		if (shown < count)
			printf("and %zu more\n", count - shown);
		putchar('\n');
	}
	json_decref(entries);
	return shown ? shown + TABLE_OVERHEAD - (shown == count) : 0;
}

void uet_snapshot_print(const json_t *snapshot, const struct uet_filter *filter, bool with_paths,
			size_t rows, size_t width)
{
	if (!json_array_size(json_object_get(snapshot, "endpoints")))
		puts(uet_no_sources_text(filter));
	rows -= print_table("PID\tUSER\tCOMMAND\tJOB\tRANK\tSEND\tRECEIVE\tBAD AUTH\tADDRESS\tVIA",
			    json_incref(json_object_get(snapshot, "endpoints")), rows / 3, width,
			    add_endpoint);
	rows -= print_table("PID\tPEER\tWAITING\tSEND\tRECEIVE\tWINDOW\tRTT\tRESENT\tMARKS\tTRIMS",
			    uet_snapshot_peers(snapshot), with_paths ? rows / 2 : rows, width,
			    add_peer);
	if (with_paths)
		print_table("PID\tPEER\tPATH\tSEND\tRTT\tPACKETS\tLOST\tMARKS\tTRIMS",
			    uet_snapshot_paths(snapshot), rows, width, add_path);
}
