/* SPDX-License-Identifier: BSD-2-Clause */
/* A bad link spoils some paths of a pair. A bad NIC spoils all of them, to every peer. */
#include "tools/check/blame.h"
#include "tools/command.h"

#include <stdlib.h>

#define SPOILED_SHARE 0.75
#define SLOW_SHARE 0.5
/* With fewer, one distant host cannot be told from one slow host. */
#define PEERS_TO_JUDGE_RATE 3

/* One host's NIC on one rail. */
struct subject {
	const json_t *pairs;
	const char *host, *rail;
	const json_t *nic;
};

static json_t *accuse(const struct subject *subject, json_t *suspects)
{
	json_t *finding = uet_finding_create(subject->rail ? "nic" : "host");

	json_object_update_new(finding, json_pack("{ss ss* sO*}", "host", subject->host, "rail",
						  subject->rail, "address",
						  json_object_get(subject->nic, "address")));
	json_array_append_new(suspects, finding);
	return finding;
}

static void accuse_of(const struct subject *subject, json_t *suspects, const char *fault,
		      struct uet_text summary)
{
	json_object_update_new(
		accuse(subject, suspects),
		json_pack("{ss so}", "fault", fault, "summary", uet_json_name(summary.text)));
}

static struct uet_text title(const struct subject *subject)
{
	return uet_format("NIC %s of %s (%s), or its cable,", uet_json_text(subject->nic, "name"),
			  subject->host, uet_json_text(subject->nic, "address"));
}

/* @end is "from" or "to". */
static bool is_at(const struct subject *subject, const json_t *pair, const char *end)
{
	return uet_json_is(pair, "rail", subject->rail) && uet_json_is(pair, end, subject->host);
}

static bool is_elsewhere(const struct subject *subject, const json_t *pair)
{
	return uet_json_is(pair, "rail", subject->rail) && !is_at(subject, pair, "from") &&
	       !is_at(subject, pair, "to");
}

static bool is_spoiled(const json_t *pair)
{
	return (double)uet_count_bad_paths(pair) >=
	       SPOILED_SHARE * (double)json_array_size(json_object_get(pair, "paths"));
}

static bool spoils_every_pair(const struct subject *subject, const char *end)
{
	size_t spoiled = 0;

	uet_json_for_each (pair, subject->pairs) {
		if (!is_at(subject, pair, end))
			continue;
		if (!is_spoiled(pair))
			return false;
		spoiled++;
	}
	if (spoiled < 2)
		return false;
	uet_json_for_each (pair, subject->pairs)
		if (is_elsewhere(subject, pair) && !is_spoiled(pair))
			return true;
	return false;
}

static bool judge_paths(const struct subject *subject, json_t *suspects)
{
	bool out = spoils_every_pair(subject, "from"), in = spoils_every_pair(subject, "to");
	json_t *finding;

	if (!out && !in)
		return false;
	finding = accuse(subject, suspects);
	uet_json_for_each (pair, subject->pairs) {
		if (!(out && is_at(subject, pair, "from")) && !(in && is_at(subject, pair, "to")))
			continue;
		uet_json_for_each (path, json_object_get(pair, "paths"))
			if (uet_path_is_bad(path))
				uet_finding_add_path(finding, subject->pairs, pair_index,
						     path_index);
	}
	uet_finding_sum_up(finding, subject->pairs, title(subject).text);
	return true;
}

/* Its best pair is held against the others' slow ones, which may cross more of the fabric. */
static bool judge_rate(const struct subject *subject, const char *end, json_t *suspects)
{
	uint64_t *others = uet_need(calloc(json_array_size(subject->pairs) + 1, sizeof(*others)));
	size_t other_count = 0, peers = 0;
	uint64_t best = 0, usual;

	uet_json_for_each (pair, subject->pairs) {
		uint64_t rate = uet_json_count(pair, "bits_per_s");

		if (rate && is_at(subject, pair, end)) {
			best = MAX(best, rate);
			peers++;
		} else if (rate && is_elsewhere(subject, pair)) {
			others[other_count++] = rate;
		}
	}
	usual = uet_quantile(others, other_count, 0.25);
	free(others);
	if (peers < PEERS_TO_JUDGE_RATE || (double)best >= SLOW_SHARE * (double)usual)
		return false;
	accuse_of(subject, suspects, "slow",
		  uet_format("%s %s at most %s where other hosts reach %s", title(subject).text,
			     strcmp(end, "to") ? "sends" : "receives",
			     uet_format_rate((double)best).text,
			     uet_format_rate((double)usual).text));
	return true;
}

static const json_t *nic_on(const json_t *host, const char *rail)
{
	uet_json_for_each (nic, json_object_get(host, "nics"))
		if (uet_json_is(nic, "rail", rail))
			return nic;
	return nullptr;
}

static uint64_t usual_speed(const json_t *hosts, const char *rail)
{
	uint64_t *speeds = uet_need(calloc(json_array_size(hosts) + 1, sizeof(*speeds))), usual;
	size_t count = 0;

	uet_json_for_each (host, hosts) {
		speeds[count] = uet_json_count(nic_on(host, rail), "bits_per_s");
		count += speeds[count] != 0;
	}
	usual = uet_quantile(speeds, count, 0.5);
	free(speeds);
	return usual;
}

static void judge_nic(const struct subject *subject, uint64_t usual, json_t *suspects)
{
	uint64_t speed = uet_json_count(subject->nic, "bits_per_s");

	if (!subject->nic)
		accuse_of(subject, suspects, "down",
			  uet_format("%s has no interface %s that is up with an address",
				     subject->host, subject->rail));
	else if (speed && speed < usual)
		accuse_of(subject, suspects, "speed",
			  uet_format("%s has come up at %s where others have %s",
				     title(subject).text, uet_format_rate((double)speed).text,
				     uet_format_rate((double)usual).text));
	else if (!judge_paths(subject, suspects) && !judge_rate(subject, "from", suspects))
		judge_rate(subject, "to", suspects);
}

void uet_blame_hosts(const json_t *report, json_t *suspects)
{
	const json_t *hosts = json_object_get(report, "hosts");

	uet_json_for_each (host, hosts) {
		const char *name = uet_json_text(host, "name");

		if (!json_is_true(json_object_get(host, "answered")))
			accuse_of(&(struct subject){ .host = name }, suspects, "no_answer",
				  uet_format("%s did not answer", name));
	}
	uet_json_for_each (name, json_object_get(report, "rails")) {
		const char *rail = json_string_value(name);
		uint64_t usual = usual_speed(hosts, rail);

		uet_json_for_each (host, hosts)
			if (json_is_true(json_object_get(host, "answered")))
				judge_nic(&(struct subject){ json_object_get(report, "pairs"),
							     uet_json_text(host, "name"), rail,
							     nic_on(host, rail) },
					  usual, suspects);
	}
}
