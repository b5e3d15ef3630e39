/* SPDX-License-Identifier: BSD-2-Clause */
/* A report for people: as text, and as a page. */
#include "tools/check/agent.h"
#include "tools/check/report.h"
#include "tools/command.h"
#include "tools/output.h"

#include <inttypes.h>
#include <stdlib.h>

/* Beyond this many, only the pairs with a bad path are listed. */
#define ROWS_MAX 32
#define PORTS_SHOWN 12
#define PAGE_SLOT "@REPORT@"

static const unsigned char page_bytes[] = {
#embed "page.html" suffix(, '\0')
};

static void add_pair(struct uet_table *table, const json_t *pair)
{
	const json_t *paths = json_object_get(pair, "paths");
	uint64_t sent = 0, lost = 0, slowest = 0, rtt_count = 0;
	uint64_t *rtts = uet_need(calloc(json_array_size(paths) + 1, sizeof(*rtts)));
	size_t bad = uet_count_bad_paths(pair);

	uet_json_for_each (path, paths) {
		uint64_t rate = uet_json_count(path, "bits_per_s");

		sent += uet_json_count(path, "sent");
		lost += uet_json_count(path, "lost");
		if (rate && (!slowest || rate < slowest))
			slowest = rate;
		rtts[rtt_count] = uet_json_count(path, "rtt_ns");
		rtt_count += rtts[rtt_count] != 0;
	}
	uet_table_add(table, bad ? UET_BAD : UET_PLAIN, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%zu of %zu",
		      uet_json_text(pair, "from"), uet_json_text(pair, "to"),
		      uet_json_text(pair, "rail"),
		      uet_format_rate((double)uet_json_count(pair, "bits_per_s")).text,
		      uet_format_rate((double)slowest).text,
		      sent ? uet_format("%.3g%%", 100.0 * (double)lost / (double)sent).text : "-",
		      uet_format_ns((double)uet_quantile(rtts, rtt_count, 0.5)).text, bad,
		      json_array_size(paths));
	free(rtts);
}

static void show_pairs(const json_t *pairs)
{
	struct uet_table table = {};
	size_t shown = 0;

	uet_table_add(&table, UET_BOLD, "FROM\tTO\tRAIL\tRATE\tSLOWEST\tLOSS\tRTT\tBAD PATHS");
	uet_json_for_each (pair, pairs) {
		if (shown < ROWS_MAX &&
		    (json_array_size(pairs) <= ROWS_MAX || uet_count_bad_paths(pair))) {
			add_pair(&table, pair);
			shown++;
		}
	}
	if (shown)
		uet_table_print(&table);
	json_decref(table.rows);
	if (shown < json_array_size(pairs))
		printf("%zu of %zu pairs are listed; --json and --html have all.\n", shown,
		       json_array_size(pairs));
}

static void show_counters(const json_t *host, const json_t *nic)
{
	const char *name;
	json_t *change;

	json_object_foreach (json_object_get(nic, "counter_changes"), name, change)
		if (json_integer_value(change) > 0)
			uet_print(stdout, UET_PLAIN, "%s of %s counted %lld %s\n",
				  uet_json_text(nic, "name"), uet_json_text(host, "name"),
				  json_integer_value(change), name);
}

static void show_unexplained(const json_t *finding)
{
	const json_t *ports = json_object_get(finding, "ports");

	uet_print(stdout, UET_PLAIN, "  No link named: %s; source ports",
		  uet_json_text(finding, "summary"));
	uet_json_for_each (port, ports)
		if (port_index < PORTS_SHOWN)
			printf(" %lld", json_integer_value(port));
	puts(json_array_size(ports) > PORTS_SHOWN ? " ..." : "");
}

static void show_baseline(const json_t *baseline)
{
	bool good = uet_json_is(baseline, "status", "restored") ||
		    uet_json_is(baseline, "status", "unchanged");

	uet_print(stdout, good ? UET_GOOD : UET_BAD, "Against %s, of %s: %s\n",
		  uet_json_text(baseline, "file"), uet_json_text(baseline, "started"),
		  uet_json_text(baseline, "status"));
	uet_json_for_each (change, json_object_get(baseline, "changes"))
		uet_print(stdout, UET_PLAIN, "  %s: %s\n", uet_json_text(change, "status"),
			  uet_json_text(change, "summary"));
}

/* A fault in the fabric seldom silences most of a pair's paths. */
static void show_firewall_hint(const json_t *report)
{
	const json_t *pair = json_array_get(json_object_get(report, "pairs"), 0);

	uet_json_for_each (finding, json_object_get(report, "unexplained")) {
		if (uet_json_is(finding, "fault", "silent") &&
		    2 * json_array_size(json_object_get(finding, "paths")) >
			    json_array_size(json_object_get(pair, "paths"))) {
			puts("  Look first for a firewall or a missing route: the check needs UDP "
			     "ports " UET_CHECK_PORTS ", or FI_UET_PORTS.");
			return;
		}
	}
}

void uet_show_verdict(const json_t *report)
{
	const json_t *unexplained = json_object_get(report, "unexplained");

	uet_print(stdout, uet_json_is(report, "verdict", "healthy") ? UET_GOOD : UET_BAD, "%s.\n",
		  uet_json_text(report, "summary"));
	uet_json_for_each (suspect, json_object_get(report, "suspects"))
		uet_print(stdout, UET_PLAIN, "  Suspect: %s\n", uet_json_text(suspect, "summary"));
	uet_json_for_each (finding, unexplained)
		if (finding_index < ROWS_MAX)
			show_unexplained(finding);
	if (json_array_size(unexplained) > ROWS_MAX)
		printf("  and %zu more pairs\n", json_array_size(unexplained) - ROWS_MAX);
	show_firewall_hint(report);
	if (json_object_get(report, "baseline"))
		show_baseline(json_object_get(report, "baseline"));
	fflush(stdout);
}

void uet_show_report(const json_t *report)
{
	show_pairs(json_object_get(report, "pairs"));
	uet_json_for_each (host, json_object_get(report, "hosts"))
		uet_json_for_each (nic, json_object_get(host, "nics"))
			show_counters(host, nic);
	putchar('\n');
	uet_show_verdict(report);
}

/* With every < escaped, no name can end the script element that holds the report. */
static int write_escaped(const char *text, size_t len, void *stream)
{
	for (size_t i = 0; i < len; i++) {
		if (text[i] == '<')
			fputs("\\u003c", stream);
		else
			fputc(text[i], stream);
	}
	return 0;
}

void uet_write_html(const char *path, const json_t *report)
{
	const char *page = (const char *)page_bytes, *slot = strstr(page, PAGE_SLOT);
	struct uet_file file;

	if (!path)
		return;
	file = uet_file_create(path);
	fwrite(page, 1, slot - page, file.stream);
	json_dump_callback(report, write_escaped, file.stream, JSON_COMPACT);
	fputs(slot + strlen(PAGE_SLOT), file.stream);
	uet_file_commit(&file);
}
