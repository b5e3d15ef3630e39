/* SPDX-License-Identifier: BSD-2-Clause */
/* The promises of RMA, atomics, RUDI and UUD, on links that lose, reorder, duplicate and delay. */
#include "test/sim/app.h"

#define SEEDS 60
#define KEY 0xfeedface12345678
#define REGION_BYTES 100000
#define OPS 120
#define INCREMENTS 200

static struct pair start_random(uint64_t seed, struct sim_endpoint endpoint)
{
	struct uet_random random = { seed };
	struct sim_link link = random_link(&random);
	struct pair pair;

	endpoint.first_psn = ~uet_random_below(&random, 100);
	pair = pair_start(&link, &endpoint);
	pair.sim->random = random;
	return pair;
}

static void expect_successes(struct sim *sim, struct uet_completions *queue, size_t count)
{
	while (count--)
		app_expect(sim, queue, 0);
	sim_run_for(sim, UET_SECOND);
	assert_int_equal(queue->count, 0);
}

/* Overlapping reads and writes, all posted at once, must act as they would one by one. */
static void check_sequence(uint64_t seed, uint64_t msg_order, uint64_t flags)
{
	struct pair pair = start_random(seed, (struct sim_endpoint){ .msg_order = msg_order });
	uint8_t *memory = pattern_create(0, REGION_BYTES), *model = pattern_create(0, REGION_BYTES);
	struct {
		uint8_t *buffer, *expected;
		size_t len;
	} ops[OPS];
	struct uet_region region;

	app_register(pair.b, &region, KEY, memory, REGION_BYTES);
	for (size_t i = 0; i < OPS; i++) {
		size_t offset = uet_random_below(&pair.sim->random, REGION_BYTES);
		size_t room = i % 3 ? REGION_BYTES - offset : MIN(REGION_BYTES - offset, 100);
		bool writes = sim_chance(pair.sim, 0.5);

		ops[i].len = uet_random_below(&pair.sim->random, room + 1);
		ops[i].buffer = pattern_create(i + 1, ops[i].len);
		ops[i].expected = pattern_create(0, ops[i].len);
		if (writes)
			memcpy(model + offset, ops[i].buffer, ops[i].len);
		memcpy(ops[i].expected, model + offset, ops[i].len);
		app_rma(pair.a, &pair.b->addr, writes ? UET_OP_WRITE : UET_OP_READ, KEY, offset,
			ops[i].buffer, ops[i].len, flags);
	}
	expect_successes(pair.sim, &pair.a->tx, OPS);
	assert_true(!memcmp(memory, model, REGION_BYTES));
	assert_int_equal(pair.b->tallies[UET_TALLY_REMOTE_WRITE].done +
				 pair.b->tallies[UET_TALLY_REMOTE_READ].done,
			 OPS);
	for (size_t i = 0; i < OPS; i++) {
		assert_true(!memcmp(ops[i].buffer, ops[i].expected, ops[i].len));
		free(ops[i].buffer);
		free(ops[i].expected);
	}
	sim_destroy(pair.sim);
	free(memory);
	free(model);
}

static void check_ordered(uint64_t seed)
{
	check_sequence(seed, SIM_ALL_ORDERS, 0);
}

static void check_fenced(uint64_t seed)
{
	check_sequence(seed, 0, FI_FENCE);
}

static void rod__reads_and_writes_act_in_order(void **state)
{
	for_each_seed(SEEDS, check_ordered);
}

static void fence__orders_unordered_operations(void **state)
{
	for_each_seed(SEEDS, check_fenced);
}

static void post_increment(struct pair *pair, uint64_t *fetched)
{
	static uint64_t one = 1;
	struct uet_atomic_op atomic = { .datatype = FI_UINT64, .op = FI_SUM };
	struct uet_tx_op op = { .kind = UET_OP_ATOMIC,
				.to = &pair->b->addr,
				.iov = &(struct iovec){ &one, sizeof(one) },
				.iov_count = 1,
				.flags = FI_COMPLETION,
				.key = KEY,
				.atomic = &atomic };

	if (fetched)
		uet_iov_set(&atomic.result, &(struct iovec){ fetched, sizeof(*fetched) }, 1);
	assert_int_equal(uet_engine_post_tx(pair->a->engine, &op), 0);
}

static void check_increments(uint64_t seed)
{
	bool ordered = seed % 2, seen[2 * INCREMENTS] = { false };
	struct pair pair = start_random(
		seed, (struct sim_endpoint){ .msg_order = ordered ? SIM_ALL_ORDERS : 0 });
	uint64_t total = 0, fetched[INCREMENTS];
	struct uet_region region;

	app_register(pair.b, &region, KEY, &total, sizeof(total));
	for (size_t i = 0; i < INCREMENTS; i++) {
		post_increment(&pair, &fetched[i]);
		post_increment(&pair, nullptr);
	}
	expect_successes(pair.sim, &pair.a->tx, 2 * INCREMENTS);
	assert_int_equal(total, 2 * INCREMENTS);
	for (size_t i = 0; i < INCREMENTS; i++) {
		require(fetched[i] < UET_ARRAY_SIZE(seen));
		assert_false(seen[fetched[i]]);
		seen[fetched[i]] = true;
		assert_true(!ordered || fetched[i] == 2 * i);
	}
	sim_destroy(pair.sim);
}

static void atomic__is_applied_exactly_once(void **state)
{
	for_each_seed(SEEDS, check_increments);
}

/* More errors than an ACK has room for; not one may pass for success, nor touch a byte. */
static void check_refusals(uint64_t seed)
{
	struct pair pair = start_random(
		seed, (struct sim_endpoint){ .msg_order = seed % 2 ? SIM_ALL_ORDERS : 0 });
	uint8_t *memory = pattern_create(0, REGION_BYTES),
		*source = pattern_create(1, REGION_BYTES);
	struct uet_region region;

	app_register(pair.b, &region, KEY, memory, REGION_BYTES);
	for (size_t i = 0; i < OPS; i++)
		app_rma(pair.a, &pair.b->addr, i % 4 < 2 ? UET_OP_WRITE : UET_OP_READ, KEY + i % 2,
			REGION_BYTES - 300 * i, source + i, 300 * i + 1, 0);
	for (size_t i = 0; i < OPS; i++) {
		struct uet_completion completion = app_wait(pair.sim, &pair.a->tx);
		size_t index = (uint8_t *)completion.entry.op_context - source;

		assert_int_equal(completion.err, index % 2 ? FI_EKEYREJECTED : FI_EACCES);
	}
	assert_pattern(0, memory, REGION_BYTES);
	assert_pattern(1, source, REGION_BYTES);
	app_transfer(pair.a, pair.b, 10000);
	sim_destroy(pair.sim);
	free(memory);
	free(source);
}

static void rma__every_refusal_reaches_the_initiator(void **state)
{
	for_each_seed(SEEDS, check_refusals);
}

static void check_idempotent(uint64_t seed)
{
	struct pair pair = start_random(seed, (struct sim_endpoint){});
	uint8_t *memory = pattern_create(0, REGION_BYTES),
		*source = pattern_create(1, REGION_BYTES);
	uint8_t *copy = pattern_create(2, REGION_BYTES);
	struct uet_region region;

	app_register(pair.b, &region, KEY, memory, REGION_BYTES);
	app_rma(pair.a, &pair.b->addr, UET_OP_WRITE, KEY, 0, source, REGION_BYTES,
		FI_UET_IDEMPOTENT);
	app_expect(pair.sim, &pair.a->tx, FI_EACCES);
	assert_pattern(0, memory, REGION_BYTES);

	region.idempotent = true;
	app_rma(pair.a, &pair.b->addr, UET_OP_WRITE, KEY, 0, source, REGION_BYTES,
		FI_UET_IDEMPOTENT);
	app_expect(pair.sim, &pair.a->tx, 0);
	assert_pattern(1, memory, REGION_BYTES);
	app_rma(pair.a, &pair.b->addr, UET_OP_READ, KEY, 0, copy, REGION_BYTES, FI_UET_IDEMPOTENT);
	expect_successes(pair.sim, &pair.a->tx, 1);
	assert_pattern(1, copy, REGION_BYTES);

	assert_true(pair.a->counters->tx_rudi_packets > 0);
	assert_int_equal(pair.a->counters->tx_rud_packets + pair.b->counters->pdcs_opened, 0);
	assert_true(uet_engine_deadline_ns(pair.b->engine) == UET_NEVER);
	sim_destroy(pair.sim);
	free(memory);
	free(source);
	free(copy);
}

static void rudi__arrives_with_no_state_at_a_target_that_opted_in(void **state)
{
	for_each_seed(SEEDS, check_idempotent);
}

static void check_datagrams(uint64_t seed)
{
	struct pair pair = start_random(seed, (struct sim_endpoint){ .datagram = true });
	static uint8_t buffers[2 * OPS][UET_PAYLOAD_MIN];
	size_t received = 0;

	for (size_t i = 0; i < UET_ARRAY_SIZE(buffers); i++) {
		struct uet_rx_op op = { .iov = &(struct iovec){ buffers[i], sizeof(buffers[i]) },
					.iov_count = 1,
					.flags = FI_COMPLETION };

		assert_int_equal(uet_engine_post_rx(pair.b->engine, &op), 0);
	}
	for (size_t i = 0; i < OPS; i++) {
		uint8_t *bytes = pattern_create(i, 8 * i);
		struct uet_tx_op op = { .to = &pair.b->addr,
					.iov = &(struct iovec){ bytes, 8 * i },
					.iov_count = 1,
					.flags = FI_COMPLETION };

		assert_int_equal(uet_engine_post_tx(pair.a->engine, &op), 0);
		free(bytes);
	}
	expect_successes(pair.sim, &pair.a->tx, OPS);
	for (; pair.b->rx.count; received++) {
		struct uet_completion completion = app_expect(pair.sim, &pair.b->rx, 0);

		assert_pattern(completion.entry.len / 8, completion.entry.buf,
			       completion.entry.len);
	}
	assert_true(received > 0 && received == pair.b->counters->rx_packets);
	assert_true(received >= OPS || pair.sim->link.loss > 0);
	assert_int_equal(pair.a->counters->tx_uud_packets, OPS);
	assert_int_equal(pair.a->counters->tx_packets + pair.b->counters->tx_packets, OPS);
	sim_destroy(pair.sim);
}

static void uud__is_sent_once_and_delivered_intact_or_not_at_all(void **state)
{
	for_each_seed(SEEDS, check_datagrams);
}

static void revoke__fails_a_read_under_way_and_frees_its_memory(void **state)
{
	struct pair pair = pair_start(&(struct sim_link){ .loss = 0.05 }, &(struct sim_endpoint){});
	size_t len = 4 * UET_MIB;
	uint8_t *memory = pattern_create(0, len), *copy = pattern_create(1, len);
	struct uet_region region;

	app_register(pair.b, &region, KEY, memory, len);
	app_rma(pair.a, &pair.b->addr, UET_OP_READ, KEY, 0, copy, len, 0);
	while (pair.a->counters->rx_bytes < len / 4)
		require(sim_step(pair.sim, UET_NEVER));
	uet_hash_remove(&pair.b->regions, &region.node);
	uet_engine_revoke(pair.b->engine, &region);
	free(memory);
	app_expect(pair.sim, &pair.a->tx, FI_ECONNABORTED);
	free(copy);
	app_transfer(pair.b, pair.a, 10000);
	sim_destroy(pair.sim);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rod__reads_and_writes_act_in_order),
		cmocka_unit_test(fence__orders_unordered_operations),
		cmocka_unit_test(atomic__is_applied_exactly_once),
		cmocka_unit_test(rma__every_refusal_reaches_the_initiator),
		cmocka_unit_test(rudi__arrives_with_no_state_at_a_target_that_opted_in),
		cmocka_unit_test(uud__is_sent_once_and_delivered_intact_or_not_at_all),
		cmocka_unit_test(revoke__fails_a_read_under_way_and_frees_its_memory),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
