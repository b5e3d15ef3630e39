/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/check/blame.h"

#include "tools/command.h"

#include <stdlib.h>

static const char *const faults[] = { "silent", "corrupt", "loss", "mtu", "slow" };

json_t *uet_finding_create(const char *kind)
{
	return json_pack("{ss sn sn s[]}", "kind", kind, "fault", "summary", "paths");
}

static json_t *path_at(const json_t *pairs, size_t pair, size_t path)
{
	return json_array_get(json_object_get(json_array_get(pairs, pair), "paths"), path);
}

void uet_finding_add_path(json_t *finding, const json_t *pairs, size_t pair, size_t path)
{
	json_array_append_new(json_object_get(finding, "paths"),
			      json_pack("[II]", (json_int_t)pair, (json_int_t)path));
	json_object_set_new(path_at(pairs, pair, path), "explained",
			    json_boolean(!uet_json_is(finding, "kind", "paths")));
}

struct evidence {
	size_t by_fault[UET_ARRAY_SIZE(faults)], count;
	double sent, lost, bits_per_s, usual_bits_per_s;
};

static struct evidence weigh(const json_t *finding, const json_t *pairs)
{
	struct evidence evidence = {};

	uet_json_for_each (place, json_object_get(finding, "paths")) {
		size_t pair = json_integer_value(json_array_get(place, 0));
		const json_t *path =
			path_at(pairs, pair, json_integer_value(json_array_get(place, 1)));

		for (size_t i = 0; i < UET_ARRAY_SIZE(faults); i++)
			evidence.by_fault[i] += uet_json_is(path, "fault", faults[i]);
		evidence.count++;
		evidence.sent += (double)uet_json_count(path, "sent");
		evidence.lost += (double)uet_json_count(path, "lost");
		evidence.bits_per_s += (double)uet_json_count(path, "bits_per_s");
		evidence.usual_bits_per_s +=
			(double)uet_json_count(json_array_get(pairs, pair), "bits_per_s");
	}
	return evidence;
}

static struct uet_text symptom(const char *fault, const struct evidence *evidence)
{
	double count = (double)evidence->count;

	if (!strcmp(fault, "loss"))
		return uet_format("drops %.2g%% of packets", 100 * evidence->lost / evidence->sent);
	if (!strcmp(fault, "slow"))
		return uet_format("carries %s where other paths carry %s",
				  uet_format_rate(evidence->bits_per_s / count).text,
				  uet_format_rate(evidence->usual_bits_per_s / count).text);
	if (!strcmp(fault, "mtu"))
		return uet_format("drops full-size packets, as too small an MTU would");
	return uet_format(!strcmp(fault, "silent") ? "passes nothing" : "corrupts data");
}

void uet_finding_sum_up(json_t *finding, const json_t *pairs, const char *subject)
{
	struct evidence evidence = weigh(finding, pairs);
	size_t commonest = 0;

	for (size_t i = 1; i < UET_ARRAY_SIZE(faults); i++)
		if (evidence.by_fault[i] > evidence.by_fault[commonest])
			commonest = i;
	json_object_set_new(finding, "fault", json_string(faults[commonest]));
	json_object_set_new(finding, "summary",
			    uet_json_name(uet_format("%s %s (%zu path%s)", subject,
						     symptom(faults[commonest], &evidence).text,
						     evidence.count, evidence.count == 1 ? "" : "s")
						  .text));
}

static void add_unexplained(const json_t *pairs, size_t index, json_t *unexplained)
{
	const json_t *pair = json_array_get(pairs, index);
	json_t *finding = uet_finding_create("paths"), *ports = json_array();

	uet_json_for_each (path, json_object_get(pair, "paths")) {
		if (!uet_path_is_unexplained(path))
			continue;
		uet_finding_add_path(finding, pairs, index, path_index);
		json_array_append(ports, json_object_get(path, "port"));
	}
	json_object_set_new(finding, "ports", ports);
	if (json_array_size(ports)) {
		uet_finding_sum_up(
			finding, pairs,
			uet_format("something between %s and %s on %s", uet_json_text(pair, "from"),
				   uet_json_text(pair, "to"), uet_json_text(pair, "rail"))
				.text);
		json_array_append(unexplained, finding);
	}
	json_decref(finding);
}

static struct uet_text sum_up(const json_t *report, bool healthy)
{
	size_t paths = 0, bad = 0, suspects = json_array_size(json_object_get(report, "suspects"));
	size_t hosts = json_array_size(json_object_get(report, "hosts"));

	uet_json_for_each (pair, json_object_get(report, "pairs")) {
		paths += json_array_size(json_object_get(pair, "paths"));
		bad += uet_count_bad_paths(pair);
	}
	if (healthy)
		return uet_format("Healthy: all %zu paths between %zu hosts are good", paths,
				  hosts);
	return uet_format("Degraded: %zu suspect%s; %zu of %zu paths between %zu hosts are bad",
			  suspects, suspects == 1 ? "" : "s", bad, paths, hosts);
}

void uet_blame(json_t *report)
{
	json_t *suspects = json_array(), *unexplained = json_array();
	const json_t *pairs = json_object_get(report, "pairs");
	bool healthy;

	uet_blame_hosts(report, suspects);
	uet_blame_links(pairs, suspects);
	for (size_t i = 0; i < json_array_size(pairs); i++)
		add_unexplained(pairs, i, unexplained);
	healthy = !json_array_size(suspects) && !json_array_size(unexplained);
	json_object_set_new(report, "suspects", suspects);
	json_object_set_new(report, "unexplained", unexplained);
	json_object_set_new(report, "verdict", json_string(healthy ? "healthy" : "degraded"));
	json_object_set_new(report, "summary", json_string(sum_up(report, healthy).text));
}
