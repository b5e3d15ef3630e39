/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads scenario files. */
#include "test/sim/scenario.h"

#include "common/parse.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define HOSTS_MAX 16384
#define SPACES " \t"

const char *const measure_names[MEASURE_COUNT] = {
#define MEASURE_TEXT(name) #name,
	SCENARIO_MEASURES(MEASURE_TEXT)
#undef MEASURE_TEXT
};

static const struct scenario defaults = { .seeds = 3,
					  .leaves = 16,
					  .hosts_per_leaf = 8,
					  .spines = 8,
					  .rate = 100000,
					  .latency_ns = UET_US,
					  .mtu = 4200,
					  .last_hop_marks = true,
					  .buffer_bytes = 4 * UET_MIB,
					  .dscp = SIM_DSCP_SETTING };

void scenario_refuse(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("simulate: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	exit(2);
}

static bool is_any(const char *word, const char *one, const char *other)
{
	return !strcasecmp(word, one) || !strcasecmp(word, other);
}

static bool parse_rate(const char *text, uint64_t *mbits_per_s)
{
	char *unit;
	double number = strtod(text, &unit);

	unit += strspn(unit, SPACES);
	if (is_any(unit, "G", "Gbit/s") || !strcasecmp(unit, "Gbps"))
		number *= 1000;
	else if (!is_any(unit, "M", "Mbit/s") && strcasecmp(unit, "Mbps") != 0)
		return false;
	if (!(number >= 1 && number <= 1e7))
		return false;
	*mbits_per_s = (uint64_t)number;
	return true;
}

static bool parse_percent(const char *text, uint64_t *ppm)
{
	char *unit;
	double number = strtod(text, &unit);

	if (!is_any(unit + strspn(unit, SPACES), "", "%") || !(number >= 0 && number < 100))
		return false;
	*ppm = (uint64_t)(number * 1e4);
	return unit != text;
}

static bool parse_switch(const char *text, uint64_t *on)
{
	*on = is_any(text, "yes", "on") || !strcasecmp(text, "true");
	return *on || is_any(text, "no", "off") || !strcasecmp(text, "false");
}

/* A bare number would be seconds, which nobody means here. */
static bool parse_duration(const char *text, uint64_t *ns)
{
	return uet_parse_ns(text, ns) && (!*ns || text[strspn(text, "0123456789.")]);
}

struct kind {
	bool (*parse)(const char *text, uint64_t *value);
	const char *wanted;
};

static const struct kind count = { uet_parse_count, "a whole number" };
static const struct kind size = { uet_parse_bytes, "a size, such as 120640 or 512k" };
static const struct kind duration = { parse_duration, "a time with its unit, such as 1us" };
static const struct kind rate = { parse_rate, "a rate, such as 100G or 500M" };
static const struct kind percent = { parse_percent, "a percentage below 100" };
static const struct kind yes_or_no = { parse_switch, "yes or no" };

static const struct {
	const char *name;
	size_t offset;
	const struct kind *kind;
} numbers[] = {
	{ "seeds", offsetof(struct scenario, seeds), &count },
	{ "leaves", offsetof(struct scenario, leaves), &count },
	{ "hosts_per_leaf", offsetof(struct scenario, hosts_per_leaf), &count },
	{ "spines", offsetof(struct scenario, spines), &count },
	{ "rate", offsetof(struct scenario, rate), &rate },
	{ "claimed_rate", offsetof(struct scenario, claimed_rate), &rate },
	{ "spine_rate", offsetof(struct scenario, spine_rate), &rate },
	{ "latency", offsetof(struct scenario, latency_ns), &duration },
	{ "mtu", offsetof(struct scenario, mtu), &size },
	{ "path_mtu", offsetof(struct scenario, path_mtu), &size },
	{ "queue", offsetof(struct scenario, queue_bytes), &size },
	{ "mark_from", offsetof(struct scenario, mark_from_bytes), &size },
	{ "mark_to", offsetof(struct scenario, mark_to_bytes), &size },
	{ "last_hop_marks", offsetof(struct scenario, last_hop_marks), &yes_or_no },
	{ "trim", offsetof(struct scenario, trim), &yes_or_no },
	{ "loss", offsetof(struct scenario, loss_ppm), &percent },
	{ "slow_links", offsetof(struct scenario, slow_links), &count },
	{ "slow_rate", offsetof(struct scenario, slow_rate), &rate },
	{ "slow_queue", offsetof(struct scenario, slow_queue_bytes), &size },
	{ "dead_spines", offsetof(struct scenario, dead_spines), &count },
	{ "dead_from", offsetof(struct scenario, dead_from_ns), &duration },
	{ "dead_until", offsetof(struct scenario, dead_until_ns), &duration },
	{ "sockets", offsetof(struct scenario, sockets), &yes_or_no },
	{ "noise", offsetof(struct scenario, noise_ns), &duration },
	{ "buffer", offsetof(struct scenario, buffer_bytes), &size },
};

static bool parse_host(const char *text, uint32_t *host)
{
	uint64_t number;

	if (!text || !uet_parse_count(text, &number) || number >= HOSTS_MAX)
		return false;
	*host = (uint32_t)number;
	return true;
}

/* "all", "8", "1-127" or "8-64/8" */
static bool parse_senders(struct job *job, char *text)
{
	char *range = strsep(&text, "/");
	const char *first = strsep(&range, "-");

	*job = (struct job){ .last = UINT32_MAX, .step = 1 };
	if (!strcasecmp(first, "all"))
		return !range && !text;
	return parse_host(first, &job->first) && parse_host(range ?: first, &job->last) &&
	       job->first <= job->last && (!text || parse_host(text, &job->step)) && job->step;
}

/* SIZE from SENDERS to RECEIVER [with CC] */
static bool parse_job(struct job *job, char *text)
{
	char size_text[32], senders[32], receiver[32], cc[sizeof(job->cc)] = "";
	int used = 0;

	if (sscanf(text, "%31s from %31s to %31s%n with %15s%n", size_text, senders, receiver,
		   &used, cc, &used) < 3 ||
	    text[used] || !parse_senders(job, senders) || !uet_parse_bytes(size_text, &job->bytes))
		return false;
	memcpy(job->cc, cc, sizeof(cc));
	if (!strcasecmp(receiver, "permutation"))
		job->pattern = TO_PERMUTED;
	else if (!strcasecmp(receiver, "all"))
		job->pattern = TO_ALL;
	else if (!parse_host(receiver, &job->receiver))
		return false;
	return job->bytes && job->bytes <= UET_GIB;
}

/* MEASURE <= LIMIT, or >= */
static bool parse_bar(struct bar *bar, char *text)
{
	char *sign = strpbrk(text, "<>"), *end;

	if (!sign || sign[1] != '=')
		return false;
	bar->at_least = *sign == '>';
	bar->limit = strtod(sign + 2, &end);
	*sign = '\0';
	for (bar->measure = 0; bar->measure < MEASURE_COUNT; bar->measure++)
		if (!strcasecmp(uet_trim(text), measure_names[bar->measure]))
			return end != sign + 2 && !*end;
	return false;
}

/* These return what was wanted instead, or NULL. */

static const char *set_jobs(struct scenario *scenario, char *text)
{
	for (scenario->job_count = 0; text; scenario->job_count++)
		if (scenario->job_count == SCENARIO_JOBS_MAX ||
		    !parse_job(&scenario->jobs[scenario->job_count], uet_trim(strsep(&text, ","))))
			return "up to 8 jobs of up to 1G, such as '2M from 8-64/8 to 0'";
	return nullptr;
}

static const char *set_bars(struct scenario *scenario, char *text)
{
	for (scenario->bar_count = 0; text && *text; scenario->bar_count++)
		if (scenario->bar_count == SCENARIO_BARS_MAX ||
		    !parse_bar(&scenario->bars[scenario->bar_count], uet_trim(strsep(&text, ","))))
			return "a list such as 'ratio <= 1.1, jain >= 0.98'";
	return nullptr;
}

static const char *set_text(char *field, size_t room, const char *text)
{
	return (size_t)snprintf(field, room, "%s", text) < room ? nullptr : "something shorter";
}

static const char *set(struct scenario *scenario, const char *key, char *text)
{
	for (size_t i = 0; i < UET_ARRAY_SIZE(numbers); i++) {
		void *field = (char *)scenario + numbers[i].offset;

		if (!strcasecmp(key, numbers[i].name))
			return numbers[i].kind->parse(text, field) ? nullptr
								   : numbers[i].kind->wanted;
	}
	if (!strcasecmp(key, "send"))
		return set_jobs(scenario, text);
	if (!strcasecmp(key, "expect"))
		return set_bars(scenario, text);
	if (is_any(key, "cc", "FI_UET_CC"))
		return set_text(scenario->cc, sizeof(scenario->cc), text);
	if (is_any(key, "paths", "FI_UET_PATHS"))
		return set_text(scenario->paths, sizeof(scenario->paths), text);
	if (is_any(key, "dscp", "FI_UET_DSCP"))
		return set_text(scenario->dscp, sizeof(scenario->dscp), text);
	return "one of the keys that docs/simulator.md lists";
}

static void assign(struct scenario *scenario, const char *line, const char *source, size_t number)
{
	char *copy = strdup(line), *text = copy;
	char *key = strsep(&text, "=");
	const char *wanted = text ? set(scenario, uet_trim(key), uet_trim(text)) : "KEY = VALUE";

	free(copy);
	if (wanted)
		scenario_refuse("%s:%zu: '%s': expected %s", source, number, line, wanted);
}

static const char *contradiction(const struct scenario *scenario)
{
	uint64_t hosts = scenario->leaves * scenario->hosts_per_leaf;

	if (MAX(scenario->leaves, scenario->hosts_per_leaf) > HOSTS_MAX || hosts < 2 ||
	    hosts > HOSTS_MAX || !scenario->spines || scenario->spines > HOSTS_MAX)
		return "it needs 2 to 16384 hosts, and 1 to 16384 spines";
	if (!scenario->seeds)
		return "seeds is 0";
	if (!scenario->job_count)
		return "it has no send";
	if (scenario->mtu < 1280 || scenario->mtu > UINT16_MAX ||
	    (scenario->path_mtu && scenario->path_mtu < 1280))
		return "an MTU must be from 1280 to 65535";
	if (MAX(scenario->slow_links, scenario->dead_spines) > scenario->spines)
		return "it has more slow links or dead spines than spines";
	if (scenario->slow_links && !scenario->slow_rate)
		return "slow_links needs slow_rate";
	if (scenario->mark_from_bytes > scenario->mark_to_bytes)
		return "mark_from is above mark_to";
	for (const struct job *job = scenario->jobs; job < scenario->jobs + scenario->job_count;
	     job++)
		if (job->receiver >= hosts || (job->last >= hosts && job->last != UINT32_MAX))
			return "send names a host that the fabric does not have";
	return nullptr;
}

static bool finish(struct scenario *scenario, const struct reading *reading)
{
	if (fnmatch(reading->only, scenario->name, 0))
		return true;
	for (size_t i = 0; reading->overrides[i]; i++)
		assign(scenario, reading->overrides[i], "override", i + 1);
	if (contradiction(scenario))
		scenario_refuse("[%s]: %s", scenario->name, contradiction(scenario));
	return reading->run(scenario);
}

bool scenarios_read(const char *path, const struct reading *reading)
{
	struct scenario common = defaults, section, *current = &common;
	FILE *file = fopen(path, "r");
	char *buffer = nullptr;
	size_t room = 0;
	bool good = true;

	if (!file)
		scenario_refuse("%s: %s", path, strerror(errno));
	for (size_t number = 1; getline(&buffer, &room, file) >= 0; number++) {
		char *rest = buffer, *line = uet_trim(strsep(&rest, "#;"));
		size_t len = strlen(line);

		if (*line == '[' && line[len - 1] == ']') {
			good &= current == &common || finish(current, reading);
			section = common;
			current = &section;
			snprintf(section.name, sizeof(section.name), "%.*s", (int)len - 2,
				 line + 1);
			if (len == 2 || line[1] == '.' || strchr(line, '/'))
				scenario_refuse("%s:%zu: '%s': expected a name that can be a "
						"plot's: no slash, and no dot first",
						path, number, line);
		} else if (len) {
			assign(current, line, path, number);
		}
	}
	free(buffer);
	fclose(file);
	if (current == &common)
		scenario_refuse("%s has no [section]", path);
	return finish(current, reading) && good;
}
