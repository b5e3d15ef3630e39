/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/sim/app.h"

#include <inttypes.h>
#include <stdio.h>

#define PATIENCE_NS (3600 * UET_SECOND)

struct pair pair_start(const struct sim_link *link, const struct sim_endpoint *endpoint)
{
	struct pair pair = { .sim = sim_create(1, link) };

	pair.a = sim_add_host(pair.sim);
	pair.b = sim_add_host(pair.sim);
	sim_open(pair.a, endpoint);
	sim_open(pair.b, endpoint);
	return pair;
}

void pattern_fill(uint64_t seed, uint8_t *bytes, size_t len)
{
	struct uet_random random = { uet_hash_mix(seed) };

	for (size_t offset = 0; offset < len; offset += sizeof(uint64_t)) {
		uint64_t word = uet_random_next(&random);

		memcpy(bytes + offset, &word, MIN(sizeof(word), len - offset));
	}
}

uint8_t *pattern_create(uint64_t seed, size_t len)
{
	uint8_t *bytes = malloc(MAX(len, 1));

	require(bytes);
	pattern_fill(seed, bytes, len);
	return bytes;
}

void assert_pattern(uint64_t seed, const uint8_t *bytes, size_t len)
{
	uint8_t *expected = pattern_create(seed, len);
	bool intact = !memcmp(bytes, expected, len);

	free(expected);
	assert_true(intact);
}

void app_send(struct sim_host *host, const struct uet_addr *to, uint64_t tag, void *buffer,
	      size_t len, uint64_t flags)
{
	struct uet_tx_op op = { .kind = UET_OP_TSEND,
				.to = to,
				.iov = &(struct iovec){ buffer, len },
				.iov_count = 1,
				.flags = FI_COMPLETION | flags,
				.tag = tag,
				.context = buffer };

	assert_int_equal(uet_engine_post_tx(host->engine, &op), 0);
}

void app_recv(struct sim_host *host, const struct uet_addr *from, uint64_t tag, void *buffer,
	      size_t len)
{
	struct uet_rx_op op = { .tagged = true,
				.from = from,
				.iov = &(struct iovec){ buffer, len },
				.iov_count = 1,
				.flags = FI_COMPLETION,
				.tag = tag,
				.context = buffer };

	assert_int_equal(uet_engine_post_rx(host->engine, &op), 0);
}

void app_rma(struct sim_host *host, const struct uet_addr *to, enum uet_op_kind kind, uint64_t key,
	     uint64_t offset, void *buffer, size_t len, uint64_t flags)
{
	struct uet_tx_op op = { .kind = kind,
				.to = to,
				.iov = &(struct iovec){ buffer, len },
				.iov_count = 1,
				.flags = FI_COMPLETION | flags,
				.remote_addr = offset,
				.key = key,
				.context = buffer };

	assert_int_equal(uet_engine_post_tx(host->engine, &op), 0);
}

void app_register(struct sim_host *host, struct uet_region *region, uint64_t key, void *buffer,
		  size_t len)
{
	*region = (struct uet_region){ .key = key, .access = FI_REMOTE_READ | FI_REMOTE_WRITE };
	uet_iov_set(&region->memory, &(struct iovec){ buffer, len }, 1);
	uet_region_insert(&host->regions, region);
}

struct uet_completion app_wait(struct sim *sim, struct uet_completions *queue)
{
	uint64_t limit_ns = sim->now_ns + PATIENCE_NS;
	struct uet_completion completion;

	while (!queue->count)
		require(sim_step(sim, limit_ns));
	completion = queue->ring[queue->head];
	uet_completions_pop(queue);
	return completion;
}

struct uet_completion app_expect(struct sim *sim, struct uet_completions *queue, int err)
{
	struct uet_completion completion = app_wait(sim, queue);

	assert_int_equal(completion.err, err);
	return completion;
}

void app_transfer(struct sim_host *from, struct sim_host *to, size_t len)
{
	uint64_t seed = uet_random_next(&from->sim->random);
	uint8_t *sent = pattern_create(seed, len), *received = pattern_create(0, len);

	app_recv(to, nullptr, seed, received, len);
	app_send(from, &to->addr, seed, sent, len, FI_TRANSMIT_COMPLETE);
	assert_int_equal(app_expect(to->sim, &to->rx, 0).entry.len, len);
	app_expect(from->sim, &from->tx, 0);
	assert_pattern(seed, received, len);
	free(sent);
	free(received);
}

uint64_t app_close(struct sim_host *host)
{
	uint64_t start_ns = host->sim->now_ns;

	uet_engine_shut_down(host->engine);
	while (!uet_engine_drained(host->engine))
		require(sim_step(host->sim, start_ns + PATIENCE_NS));
	sim_kill(host);
	return host->sim->now_ns - start_ns;
}

void for_each_seed(uint64_t count, void (*test)(uint64_t seed))
{
	const char *only = getenv("UET_SIM_SEED"), *other_count = getenv("UET_SIM_SEEDS");
	uint64_t first = 1, last = other_count ? strtoull(other_count, nullptr, 10) : count;

	if (only)
		first = last = strtoull(only, nullptr, 10);
	for (uint64_t seed = first; seed <= last; seed++) {
		/* Beforehand, so that even a crash leaves it in the log. */
		fprintf(stderr, "# UET_SIM_SEED=%" PRIu64 "\n", seed);
		test(seed);
	}
}

#define PICK(random, ...)                                   \
	((const double[]){ __VA_ARGS__ })[uet_random_below( \
		random, sizeof((const double[]){ __VA_ARGS__ }) / sizeof(double))]

struct sim_link random_link(struct uet_random *random)
{
	struct sim_link link = {};

	link.mbits_per_s = PICK(random, 100, 10000, 100000, 400000);
	link.delay_ns = PICK(random, 1e3, 5e3, 1e5);
	link.path_spread_ns = PICK(random, 0, 1e4, 1e6);
	link.scatter_ns = PICK(random, 0, 0, 2e4, 5e5);
	link.mark_after_ns = PICK(random, 0, 5e3);
	link.loss = PICK(random, 0, 0.01, 0.05, 0.3);
	link.duplication = PICK(random, 0, 0.02, 0.3);
	link.mtu = PICK(random, 1280, 1500, 4200, 9000);
	link.train_bytes = PICK(random, 0, 65000);
	link.host_jitter_ns = PICK(random, 0, 1e5);
	link.rx_capacity = PICK(random, 2e5, 4e6);
	return link;
}
