/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs the scenarios of a file, prints a row for each, and holds them to what they expect. */
#include "test/sim/scenario.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] = "usage: simulate [--only GLOB] [--trace DIRECTORY] FILE [KEY=VALUE...]";

static const char *trace_directory;
static size_t rows;

static FILE *open_trace(const struct scenario *scenario)
{
	char path[PATH_MAX];
	FILE *trace;

	if (!trace_directory)
		return nullptr;
	snprintf(path, sizeof(path), "%s/%s.trace", trace_directory, scenario->name);
	trace = fopen(path, "w");
	if (!trace)
		scenario_refuse("%s: %s", path, strerror(errno));
	return trace;
}

static void run_seeds(const struct scenario *scenario, double means[MEASURE_COUNT])
{
	for (uint64_t seed = 1; seed <= scenario->seeds; seed++) {
		FILE *trace = seed == 1 ? open_trace(scenario) : nullptr;
		double measures[MEASURE_COUNT] = {};

		scenario_run(scenario, seed, trace, measures);
		for (size_t i = 0; i < MEASURE_COUNT; i++)
			means[i] += measures[i] / (double)scenario->seeds;
		if (trace && fclose(trace))
			scenario_refuse("writing to %s: %s", trace_directory, strerror(errno));
	}
}

static void print_heading(void)
{
	printf("%-28s", "scenario");
	for (size_t i = 0; i < MEASURE_COUNT; i++)
		printf("%11s", measure_names[i]);
	putchar('\n');
}

static bool run_row(const struct scenario *scenario)
{
	double means[MEASURE_COUNT] = {};
	bool met = true;

	run_seeds(scenario, means);
	if (!rows++)
		print_heading();
	printf("%-28s", scenario->name);
	for (size_t i = 0; i < MEASURE_COUNT; i++)
		printf("%11.*f", i == MEASURE_ratio || i == MEASURE_jain ? 3 : 1, means[i]);
	for (size_t i = 0; i < scenario->bar_count; i++) {
		const struct bar *bar = &scenario->bars[i];

		if (bar->at_least ? means[bar->measure] >= bar->limit
				  : means[bar->measure] <= bar->limit)
			continue;
		printf("  MISSED %s %s %g", measure_names[bar->measure],
		       bar->at_least ? ">=" : "<=", bar->limit);
		met = false;
	}
	putchar('\n');
	fflush(stdout);
	return met;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "only", required_argument, nullptr, 'o' },
		{ "trace", required_argument, nullptr, 't' },
		{},
	};
	const char *only = "*";
	int option;
	bool met;

	while ((option = getopt_long(argc, argv, "", options, nullptr)) != -1) {
		if (option == 'o')
			only = optarg;
		else if (option == 't')
			trace_directory = optarg;
		else
			scenario_refuse("%s", usage);
	}
	if (optind == argc)
		scenario_refuse("%s", usage);
	met = scenarios_read(argv[optind], &(struct reading){ only, argv + optind + 1, run_row });
	if (!rows)
		scenario_refuse("no section of %s matches '%s'", argv[optind], only);
	return !met;
}
