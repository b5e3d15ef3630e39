/* SPDX-License-Identifier: BSD-2-Clause */
/* A scenario as a user describes it: a fabric, its faults, traffic, and what to expect. */
#pragma once

#include "test/sim/sim.h"

#include <stdio.h>

#define SCENARIO_JOBS_MAX 8
#define SCENARIO_BARS_MAX 16

/* Hosts first, first + step... up to last each send one message to each of their receivers. */
struct job {
	uint32_t first, last, step;
	enum {
		TO_ONE,
		TO_PERMUTED,
		TO_ALL,
	} pattern;
	uint32_t receiver;
	uint64_t bytes;
	char cc[16]; /* empty for the scenario's */
};

#define SCENARIO_MEASURES(X) \
	X(ideal_us) X(median_us) X(last_us) X(ratio) X(resent_pct) X(jain) X(share_pct) X(stall_us)

enum measure {
#define MEASURE_NAME(name) MEASURE_##name,
	SCENARIO_MEASURES(MEASURE_NAME)
#undef MEASURE_NAME
	MEASURE_COUNT
};

extern const char *const measure_names[MEASURE_COUNT];

struct bar {
	enum measure measure;
	bool at_least;
	double limit;
};

/* Rates are in Mbit/s. docs/simulator.md says what each field means. */
struct scenario {
	char name[64];
	uint64_t seeds, leaves, hosts_per_leaf, spines;
	uint64_t rate, claimed_rate, spine_rate, latency_ns, mtu, path_mtu;
	uint64_t queue_bytes, mark_from_bytes, mark_to_bytes, last_hop_marks, trim;
	uint64_t loss_ppm, slow_links, slow_rate, slow_queue_bytes;
	uint64_t dead_spines, dead_from_ns, dead_until_ns;
	uint64_t sockets, noise_ns, buffer_bytes;
	char cc[16], paths[16], dscp[16];

	struct job jobs[SCENARIO_JOBS_MAX];
	size_t job_count;
	struct bar bars[SCENARIO_BARS_MAX];
	size_t bar_count;
};

struct reading {
	const char *only;	/* a glob for the sections to run */
	char *const *overrides; /* KEY=VALUE, up to a NULL */
	bool (*run)(const struct scenario *scenario);
};

/* Returns whether every run did well. Ends the program, naming the line, if the file is wrong. */
bool scenarios_read(const char *path, const struct reading *reading);

/* Says what is wrong with the input, and ends the program. */
[[gnu::format(printf, 1, 2), noreturn]] void scenario_refuse(const char *format, ...);

/* Runs one seed. Unless it is NULL, @trace gets each flow's window over time and its completion. */
void scenario_run(const struct scenario *scenario, uint64_t seed, FILE *trace,
		  double measures[MEASURE_COUNT]);
