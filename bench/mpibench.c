/* SPDX-License-Identifier: BSD-2-Clause */
/* Times MPI work for a set time, and prints one line of JSON for each WORK:SIZE. */
#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/work.h"

static const char usage[] =
	"usage: mpibench [--seconds S] [--check] [--life] WORK:SIZE...\n"
	"  WORK is latency, rate, bandwidth, allreduce or another of docs/testing.md\n"
	"  SIZE is in bytes, or ends in k or M";

/* Ranks agree whether to go on only between batches of about this long, outside the timing. */
#define BATCH_SECONDS 0.05
#define WARM_UP_SHARE 0.25

struct timing {
	double *samples; /* the seconds that each iteration took */
	size_t count;
	double seconds, cpu_seconds;
};

static void *resize(void *memory, size_t bytes)
{
	void *resized = realloc(memory, MAX(bytes, 1));

	if (!resized)
		fail("cannot allocate %zu bytes", bytes);
	return resized;
}

/* Counts every thread, a provider's too. */
static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

static void time_batch(struct job *job, int iterations, struct timing *timing)
{
	double cpu_start, start, last;

	timing->samples = resize(timing->samples, (timing->count + iterations) * sizeof(double));
	cpu_start = cpu_seconds();
	start = last = MPI_Wtime();
	for (int i = 0; i < iterations; i++, job->iteration++) {
		double now;

		job->work->iterate(job);
		now = MPI_Wtime();
		timing->samples[timing->count++] = now - last;
		last = now;
	}
	timing->seconds += last - start;
	/* A passive target does its work while it waits for the others, so that counts too. */
	if (job->work->end_batch)
		job->work->end_batch(job);
	timing->cpu_seconds += cpu_seconds() - cpu_start;
}

/* Leaves the slowest rank's seconds on every rank. */
static struct timing time_for(struct job *job, double seconds)
{
	struct timing timing = {};
	int batch = 1;

	do {
		time_batch(job, batch, &timing);
		MPI_Allreduce(MPI_IN_PLACE, &timing.seconds, 1, MPI_DOUBLE, MPI_MAX,
			      MPI_COMM_WORLD);
		batch = (int)UET_CLAMP(BATCH_SECONDS * timing.count / timing.seconds, 1, 4 * batch);
	} while (timing.seconds < seconds);
	return timing;
}

static int compare_samples(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static int window(const struct job *job)
{
	return job->work->window ?: job->ranks - 1;
}

static void report(const struct job *job, struct timing *timing)
{
	const struct work *work = job->work;
	double each = window(job) * work->legs * (work->collective ? 1 : job->ranks >> 1);
	double messages = each * timing->count, bytes = messages * job->message_bytes;
	double to_leg_us = 1e6 / work->legs, cpu_total;

	MPI_Reduce(&timing->cpu_seconds, &cpu_total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
	if (job->rank != 0)
		return;
	qsort(timing->samples, timing->count, sizeof(double), compare_samples);
	printf("{\"work\": \"%s\", \"message_bytes\": %zu, \"iterations\": %zu, \"bytes\": %.0f, "
	       "\"mean_us\": %.3f, \"p50_us\": %.3f, \"p99_us\": %.3f, \"max_us\": %.3f, "
	       "\"messages_per_s\": %.1f, \"bytes_per_s\": %.0f, \"cpu_ns_per_byte\": %.4f}\n",
	       work->name, job->message_bytes, timing->count, bytes,
	       timing->seconds / timing->count * to_leg_us,
	       timing->samples[timing->count / 2] * to_leg_us,
	       timing->samples[timing->count * 99 / 100] * to_leg_us,
	       timing->samples[timing->count - 1] * to_leg_us, messages / timing->seconds,
	       bytes / timing->seconds, cpu_total * 1e9 / MAX(bytes, 1));
	fflush(stdout);
}

static void report_once(const char *name, uint64_t ns)
{
	printf("{\"work\": \"%s\", \"message_bytes\": 0, \"bytes\": 0, \"mean_us\": %.3f}\n", name,
	       (double)ns / UET_US);
}

static void measure(struct job *job, double seconds)
{
	size_t room = window(job) * job->message_bytes;
	struct timing timing;

	/* Written to, or all of it would be the kernel's one page of zeros. */
	job->out = memset(resize(nullptr, room), 1, room);
	job->in = memset(resize(nullptr, room), 1, room);
	if (job->work->open)
		job->work->open(job);
	free(time_for(job, seconds * WARM_UP_SHARE).samples);
	timing = time_for(job, seconds);
	report(job, &timing);
	if (job->work->close)
		job->work->close(job);
	free(timing.samples);
	free(job->out);
	free(job->in);
}

static size_t parse_size(const char *text)
{
	char *end;
	size_t count = strtoul(text, &end, 10), unit = 1;

	if (*end && strchr("kKmM", *end))
		unit = tolower(*end++) == 'k' ? UET_KIB : UET_MIB;
	if (!isdigit(*text) || *end || count > INT_MAX / unit)
		fail("'%s' is not a size below 2048M\n%s", text, usage);
	return count * unit;
}

static void parse_work(struct job *job, char *text)
{
	const char *name = strsep(&text, ":");

	job->work = work_find(name);
	if (!job->work || !text)
		fail("'%s' is not WORK:SIZE\n%s", name, usage);
	job->message_bytes = parse_size(text);
	if (job->check && !job->work->checks)
		fail("%s cannot check its data", name);
	if (job->message_bytes % MAX(job->work->unit_bytes, 1))
		fail("%s needs a multiple of %zu bytes", name, job->work->unit_bytes);
	if (!job->work->collective && job->ranks % 2)
		fail("%s needs an even number of ranks", name);
}

static double parse_seconds(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds > 0 && seconds <= 86400))
		fail("'%s' is not a number of seconds, above 0 and up to a day", text);
	return seconds;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "seconds", required_argument, nullptr, 's' },
		{ "check", no_argument, nullptr, 'c' },
		{ "life", no_argument, nullptr, 'l' },
		{},
	};
	uint64_t start_ns = uet_monotonic_ns(), ready_ns;
	bool life = false;
	struct job job = {};
	double seconds = 1;
	int option;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
	MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
	MPI_Barrier(MPI_COMM_WORLD);
	ready_ns = uet_monotonic_ns();
	while ((option = getopt_long(argc, argv, "", options, nullptr)) != -1) {
		if (option == 's')
			seconds = parse_seconds(optarg);
		else if (option == 'c')
			job.check = true;
		else if (option == 'l')
			life = true;
		else
			fail("%s", usage);
	}
	if (optind == argc)
		fail("%s", usage);
	for (int i = optind; i < argc; i++) {
		parse_work(&job, argv[i]);
		measure(&job, seconds);
	}
	if (life && job.rank == 0)
		report_once("start", ready_ns - start_ns);
	start_ns = uet_monotonic_ns();
	MPI_Finalize();
	if (life && job.rank == 0)
		report_once("finish", uet_monotonic_ns() - start_ns);
	return 0;
}
