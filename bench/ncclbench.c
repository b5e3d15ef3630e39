/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * ncclbench uet|socket RANK SECONDS WORK:SIZE: one of two ranks, which drives our plugin or NCCL's
 * own Socket transport through the same calls. It warms up for a quarter of the time, and rank 0
 * prints one line of JSON.
 */
#include "common/parse.h"
#include "test/nccl/libnccl.h"
#include "test/nccl/mesh.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A Simple ring keeps this many slices in flight on each connection. */
#define RING_DEPTH 4
/* What NCCL posts for the smallest message. */
#define LL_RECEIVE_BYTES (64 * UET_KIB)
#define SAMPLES_MAX (4 * UET_MIB)

static struct mesh mesh = { .ranks = 2 };
static uint64_t size, start_ns, end_ns;

static void must(int result)
{
	if (result)
		errx(1, "the network failed with %d", result);
}

static char *buffer_at(size_t index)
{
	return (char *)mesh.memory + index * MAX(size, LL_RECEIVE_BYTES);
}

static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

static int test_oldest(struct lane *lane)
{
	int len;

	must(lane_test(lane, &len));
	return len;
}

static void post(struct lane *lane, void *buffer, size_t len)
{
	for (uint64_t posted = lane->posted; lane->posted == posted;) {
		if (lane->posted - lane->finished < STEPS)
			must(lane_post(lane, buffer, len));
		else
			test_oldest(lane);
	}
}

static void drain(struct lane *lane)
{
	while (lane->finished < lane->posted)
		test_oldest(lane);
}

/* One connection of the ring. A ring's worth of empty messages ends it. */
struct stream {
	struct lane *lane;
	size_t first_buffer;
	int empties;
};

/* Returns the bytes that have arrived. */
static size_t advance(struct stream *stream, bool stopping)
{
	struct lane *lane = stream->lane;
	uint64_t posted = lane->posted;
	bool more = lane->sends ? stream->empties < RING_DEPTH : !stream->empties;
	int len;

	/* A receiver must have all of its receives posted when the first empty message comes. */
	while (more && lane->posted - lane->finished < RING_DEPTH) {
		post(lane, buffer_at(stream->first_buffer + lane->posted % RING_DEPTH),
		     lane->sends && stopping ? 0 : size);
		if (lane->sends)
			break;
	}
	stream->empties += lane->sends && stopping && lane->posted > posted;
	len = test_oldest(lane);
	if (lane->sends)
		return 0;
	stream->empties += len == 0;
	return MAX(len, 0);
}

static uint64_t sum_over_ranks(uint64_t own)
{
	struct lane *lane = &(mesh.rank ? mesh.to : mesh.from)[!mesh.rank][0];
	uint64_t *other = mesh.memory;

	*other = own;
	post(lane, other, sizeof(*other));
	drain(lane);
	return own + *other;
}

/* Every channel streams both ways at once, as in a ring all-reduce. */
static void ring(void)
{
	struct stream streams[2 * CHANNELS];
	double cpu_start = cpu_seconds(), bytes_per_s;
	uint64_t timed = 0, all = 0;
	bool busy = true;

	for (size_t i = 0; i < UET_ARRAY_SIZE(streams); i++)
		streams[i] = (struct stream){ &(i % 2 ? mesh.to : mesh.from)[!mesh.rank][i / 2],
					      i * RING_DEPTH, 0 };
	while (busy) {
		uint64_t now_ns = uet_monotonic_ns();

		busy = false;
		for (struct stream *at = streams; at < streams + UET_ARRAY_SIZE(streams); at++) {
			size_t bytes = advance(at, now_ns >= end_ns);

			all += bytes;
			timed += now_ns >= start_ns && now_ns < end_ns ? bytes : 0;
			busy |= at->empties < RING_DEPTH || at->lane->finished < at->lane->posted;
		}
	}
	timed = sum_over_ranks(timed);
	bytes_per_s = (double)timed / 2 * UET_SECOND / (double)(end_ns - start_ns);
	if (!mesh.rank)
		printf("{\"work\": \"ring\", \"message_bytes\": %zu, \"mean_us\": %.3f, "
		       "\"bytes_per_s\": %.0f, \"bytes\": %zu, \"cpu_ns_per_byte\": %.3f}\n",
		       (size_t)size, (double)size / bytes_per_s * 1e6, bytes_per_s, (size_t)timed,
		       (cpu_seconds() - cpu_start) * UET_SECOND / 2 / (double)MAX(all, 1));
}

/* Like NCCL's proxy, it goes on testing its sends while it waits, but does not wait for them. */
static int await_message(struct lane *in, struct lane *out)
{
	int len;

	while ((len = test_oldest(in)) < 0)
		test_oldest(out);
	return len;
}

static int compare_samples(const void *left, const void *right)
{
	return (*(const uint32_t *)left > *(const uint32_t *)right) -
	       (*(const uint32_t *)left < *(const uint32_t *)right);
}

/* A message there and back; an empty one ends it. */
static void latency(void)
{
	struct lane *out = &mesh.to[!mesh.rank][0], *in = &mesh.from[!mesh.rank][0];
	static uint32_t round_trips_ns[SAMPLES_MAX];
	uint64_t count = 0, total_ns = 0, now_ns = uet_monotonic_ns();
	uint32_t p50_ns, p99_ns;

	for (int len = 1; len;) {
		uint64_t sent_ns = now_ns;

		post(in, buffer_at(0), MAX(size, LL_RECEIVE_BYTES));
		if (!mesh.rank)
			post(out, buffer_at(1), now_ns < end_ns && count < SAMPLES_MAX ? size : 0);
		len = await_message(in, out);
		if (mesh.rank)
			post(out, buffer_at(1), len);
		now_ns = uet_monotonic_ns();
		if (len && sent_ns >= start_ns && !mesh.rank) {
			round_trips_ns[count++] = (uint32_t)MIN(now_ns - sent_ns, UINT32_MAX);
			total_ns += now_ns - sent_ns;
		}
	}
	drain(out);
	qsort(round_trips_ns, count, sizeof(*round_trips_ns), compare_samples);
	p50_ns = round_trips_ns[count / 2];
	p99_ns = round_trips_ns[count * 99 / 100];
	if (count)
		printf("{\"work\": \"latency\", \"message_bytes\": %zu, \"mean_us\": %.3f, "
		       "\"p50_us\": %.3f, \"p99_us\": %.3f, \"bytes\": %zu}\n",
		       (size_t)size, (double)total_ns / (double)count / 2e3, p50_ns / 2e3,
		       p99_ns / 2e3, (size_t)(2 * count * size));
}

static struct net find_network(const char *name)
{
	struct net net = { .version = 11, .traffic_class = NO_CLASS };

	if (!strcmp(name, "uet"))
		net.table = net_load(net_built_plugin(), net.version, nullptr);
	else if (libnccl_load(fake_gpu) / 100 == KNOWN_NCCL / 100)
		net.table = libnccl_symbol("ncclNetSocket");
	else
		errx(EXIT_SKIPPED, "the layout of Socket's table is known only for NCCL 2.28");
	return net;
}

int main(int argc, char **argv)
{
	char *size_text = argc == 5 ? strchr(argv[4], ':') : nullptr;
	uint64_t duration_ns;

	if (!size_text || !uet_parse_bytes(size_text + 1, &size) || !size || size > UET_GIB ||
	    !uet_parse_ns(argv[3], &duration_ns))
		errx(2, "usage: ncclbench uet|socket RANK SECONDS ring|latency:SIZE");
	mesh.net = find_network(argv[1]);
	mesh.rank = argv[2][0] == '1';
	mesh.memory_bytes = MAX(size, LL_RECEIVE_BYTES) * 2 * CHANNELS * RING_DEPTH;
	mesh.memory = malloc(mesh.memory_bytes);
	must(!mesh.memory);
	memset(mesh.memory, 1, mesh.memory_bytes);
	must(net_init(&mesh.net));
	must(mesh_connect(&mesh));

	start_ns = uet_monotonic_ns() + duration_ns / 4;
	end_ns = start_ns + duration_ns;
	if (!strncmp(argv[4], "ring:", strlen("ring:")))
		ring();
	else
		latency();
	return mesh_close(&mesh);
}
