/* SPDX-License-Identifier: BSD-2-Clause */
/* Holds a report against an earlier one. Paths keep their ports, so the same ones are compared. */
#include "tools/check/report.h"
#include "tools/command.h"
#include "tools/output.h"

#define SLOWER_SHARE 0.5
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char *const finding_lists[] = { "suspects", "unexplained" };

static json_t *parse(const char *path)
{
	FILE *file = fopen(path, "re");
	json_error_t error;
	json_t *baseline;
	int first;

	if (!file)
		uet_die("cannot read the baseline %s: %m", path);
	/* Some editors add one. */
	for (const char *mark = BYTE_ORDER_MARK;
	     (first = fgetc(file)) == (unsigned char)*mark && *mark;)
		mark++;
	if (first != EOF)
		ungetc(first, file);
	baseline = json_loadf(file, 0, &error);
	if (ferror(file))
		uet_die("cannot read the baseline %s: %m", path);
	fclose(file);
	if (!baseline)
		uet_die("the baseline %s is damaged, or is not JSON: line %d: %s", path, error.line,
			error.text);
	return baseline;
}

/* Finds the pair and the path of a finding's [pair, path]; the path is NULL if there is none. */
static const json_t *look_up(const json_t *report, json_t *place, const json_t **pair)
{
	json_int_t pair_index = -1, path_index = -1;

	json_unpack(place, "[II]", &pair_index, &path_index);
	*pair = json_array_get(json_object_get(report, "pairs"), pair_index);
	return json_array_get(json_object_get(*pair, "paths"), path_index);
}

static bool has_fault_list(const json_t *baseline, const char *list)
{
	const json_t *pair;

	uet_json_for_each (finding, json_object_get(baseline, list)) {
		if (!*uet_json_text(finding, "kind") || !*uet_json_text(finding, "summary"))
			return false;
		if (!*uet_json_text(finding, "host") &&
		    !json_array_size(json_object_get(finding, "paths")))
			return false;
		uet_json_for_each (place, json_object_get(finding, "paths"))
			if (!look_up(baseline, place, &pair))
				return false;
	}
	return json_is_array(json_object_get(baseline, list));
}

/* The first member that is not as we write it, or NULL. */
static const char *find_damage(const json_t *baseline)
{
	uet_json_for_each (host, json_object_get(baseline, "hosts"))
		if (!json_is_string(json_object_get(host, "name")))
			return "hosts";
	uet_json_for_each (pair, json_object_get(baseline, "pairs"))
		if (!json_is_string(json_object_get(pair, "from")) ||
		    !json_is_string(json_object_get(pair, "to")) || !*uet_json_text(pair, "rail") ||
		    !json_array_size(json_object_get(pair, "paths")))
			return "pairs";
	if (!json_array_size(json_object_get(baseline, "hosts")))
		return "hosts";
	if (!json_is_array(json_object_get(baseline, "pairs")))
		return "pairs";
	for (size_t i = 0; i < UET_ARRAY_SIZE(finding_lists); i++)
		if (!has_fault_list(baseline, finding_lists[i]))
			return finding_lists[i];
	return nullptr;
}

json_t *uet_baseline_load(const char *path)
{
	json_t *baseline = parse(path);
	uint64_t version = uet_json_count(baseline, "format_version");
	const char *damage = version ? find_damage(baseline) : "format_version";

	if (!uet_json_is(baseline, "format", UET_REPORT_FORMAT))
		uet_die("the baseline %s is not a report of uet check --json", path);
	if (version > UET_REPORT_VERSION)
		uet_die("the baseline %s has format version %llu, and this uet reads up to %d",
			path, (unsigned long long)version, UET_REPORT_VERSION);
	if (damage)
		uet_die("the baseline %s is damaged: its \"%s\" is missing or wrong", path, damage);
	return baseline;
}

static bool is_unnamed(const char *host)
{
	return !strncmp(host, UET_UNNAMED_HOST, strlen(UET_UNNAMED_HOST));
}

void uet_baseline_must_concern(const json_t *baseline, const char *path, const json_t *names)
{
	const json_t *hosts = json_object_get(baseline, "hosts");
	size_t shared = 0;

	uet_json_for_each (host, hosts)
		shared += !is_unnamed(uet_json_text(host, "name")) &&
			  uet_json_contains(names, json_object_get(host, "name"));
	if (!shared)
		uet_die("the baseline %s is of other hosts, such as %s", path,
			uet_json_text(json_array_get(hosts, 0), "name"));
}

static struct uet_text key_of(const json_t *pair)
{
	return uet_format("%s to %s on %s", uet_json_text(pair, "from"), uet_json_text(pair, "to"),
			  uet_json_text(pair, "rail"));
}

static bool same_subject(const json_t *a, const json_t *b)
{
	static const char *const members[] = { "kind", "hop", "host", "rail" };

	for (size_t i = 0; i < UET_ARRAY_SIZE(members); i++)
		if (!uet_json_is(a, members[i], uet_json_text(b, members[i])))
			return false;
	return true;
}

/* Whether this run measured what it would take to find a host's or NIC's fault again. */
static bool host_was_tested(const json_t *finding, const json_t *report)
{
	const char *host = uet_json_text(finding, "host"), *rail = uet_json_text(finding, "rail");

	uet_json_for_each (pair, json_object_get(report, "pairs"))
		if (uet_json_is(pair, "from", host) &&
		    (!*rail || uet_json_is(pair, "rail", rail)) &&
		    (!uet_json_is(finding, "fault", "slow") || uet_json_count(pair, "bits_per_s")))
			return true;
	return false;
}

/* Switches choose a path by its addresses and ports. */
static bool same_flow(const json_t *pair, const json_t *path, const json_t *other_pair,
		      const json_t *other_path)
{
	return uet_json_is(pair, "source", uet_json_text(other_pair, "source")) &&
	       uet_json_is(pair, "destination", uet_json_text(other_pair, "destination")) &&
	       uet_json_count(pair, "port") == uet_json_count(other_pair, "port") &&
	       uet_json_count(path, "port") == uet_json_count(other_path, "port");
}

static const char *outcome(const json_t *finding, const json_t *baseline, const json_t *report,
			   const json_t *pairs_by_key)
{
	bool tested = !json_object_get(finding, "host") || host_was_tested(finding, report);

	uet_json_for_each (suspect, json_object_get(report, "suspects"))
		if (same_subject(suspect, finding))
			return "still degraded";
	/* A host that never gave its name is back if the count is whole again. */
	if (is_unnamed(uet_json_text(finding, "host")))
		tested = json_array_size(json_object_get(report, "hosts")) >=
			 json_array_size(json_object_get(baseline, "hosts"));
	uet_json_for_each (place, json_object_get(finding, "paths")) {
		const json_t *pair, *then = look_up(baseline, place, &pair);
		const json_t *pair_now = json_object_get(pairs_by_key, key_of(pair).text);
		const json_t *now = json_array_get(json_object_get(pair_now, "paths"),
						   uet_json_count(then, "path"));

		/* Every path of a host crosses its NIC, whatever the ports. */
		if (!json_object_get(finding, "host") && !same_flow(pair, then, pair_now, now))
			now = nullptr;
		if (uet_path_is_bad(now))
			return "still degraded";
		tested &= now && (!uet_json_is(then, "fault", "slow") ||
				  uet_json_count(now, "bits_per_s"));
	}
	return tested ? "restored" : "not tested";
}

static void add_change(json_t *changes, const char *status, const char *summary)
{
	json_array_append_new(
		changes, json_pack("{ss so}", "status", status, "summary", uet_json_name(summary)));
}

/* Comparing paths with each other cannot show that all of them have slowed. */
static void add_slower(json_t *changes, const json_t *baseline, const json_t *pairs_by_key)
{
	uet_json_for_each (pair, json_object_get(baseline, "pairs")) {
		double then = (double)uet_json_count(pair, "bits_per_s");
		double now = (double)uet_json_count(
			json_object_get(pairs_by_key, key_of(pair).text), "bits_per_s");

		if (now > 0 && now < SLOWER_SHARE * then)
			add_change(changes, "slower",
				   uet_format("%s carries %s, and carried %s", key_of(pair).text,
					      uet_format_rate(now).text, uet_format_rate(then).text)
					   .text);
	}
}

static bool any_is(const json_t *changes, const char *status)
{
	uet_json_for_each (change, changes)
		if (uet_json_is(change, "status", status))
			return true;
	return false;
}

static const char *overall(const json_t *changes, const json_t *report)
{
	if (any_is(changes, "still degraded"))
		return "still degraded";
	if (!uet_json_is(report, "verdict", "healthy") || any_is(changes, "slower"))
		return "worse";
	if (any_is(changes, "not tested"))
		return "not proved";
	return json_array_size(changes) ? "restored" : "unchanged";
}

void uet_baseline_compare(const json_t *baseline, const char *path, json_t *report)
{
	json_t *pairs_by_key = json_object(), *changes = json_array();

	uet_json_for_each (pair, json_object_get(report, "pairs"))
		json_object_set_nocheck(pairs_by_key, key_of(pair).text, pair);
	for (size_t i = 0; i < UET_ARRAY_SIZE(finding_lists); i++)
		uet_json_for_each (finding, json_object_get(baseline, finding_lists[i]))
			add_change(changes, outcome(finding, baseline, report, pairs_by_key),
				   uet_json_text(finding, "summary"));
	add_slower(changes, baseline, pairs_by_key);
	json_decref(pairs_by_key);

	json_object_set_new(report, "baseline",
			    json_pack("{so ss ss so}", "file", uet_json_name(path), "started",
				      uet_json_text(baseline, "started"), "status",
				      overall(changes, report), "changes", changes));
	if (any_is(changes, "slower") && uet_json_is(report, "verdict", "healthy"))
		json_object_update_new(report,
				       json_pack("{ss ss}", "verdict", "degraded", "summary",
						 "Degraded: slower than the baseline"));
}
