/* SPDX-License-Identifier: BSD-2-Clause */
/* Peers that are slow, dead, restarted or closing, and packets that are not for us. */
#include "test/sim/app.h"

#define LARGE UET_MIB
#define RECORDED_MAX 256

static const struct sim_link clean = {};
static const struct sim_endpoint ordered = { .msg_order = FI_ORDER_SAS };
static uint8_t small[8], large[LARGE], other[LARGE];

struct recording {
	size_t count, lens[RECORDED_MAX];
	struct sim_host *senders[RECORDED_MAX];
	uint8_t packets[RECORDED_MAX][UET_PACKET_MAX];
};

static bool record(struct sim *sim, const struct sim_packet *raw, const struct uet_packet *packet)
{
	struct recording *recording = sim->filter_state;

	require(recording->count < RECORDED_MAX);
	memcpy(recording->packets[recording->count], raw->data, raw->len);
	recording->senders[recording->count] = raw->from;
	recording->lens[recording->count++] = raw->len;
	return true;
}

static struct recording *start_recording(struct sim *sim)
{
	sim->filter_state = calloc(1, sizeof(struct recording));
	require(sim->filter_state);
	sim->filter = record;
	return sim->filter_state;
}

static void replay(const struct pair *pair, const struct recording *recording)
{
	pair->sim->filter = nullptr;
	for (size_t i = 0; i < recording->count; i++)
		sim_inject(recording->senders[i],
			   recording->senders[i] == pair->a ? pair->b : pair->a,
			   recording->packets[i], recording->lens[i]);
	sim_run_for(pair->sim, UET_SECOND);
}

static void silent_peer__fails_its_operations_after_the_timeout_and_no_others(void **state)
{
	struct pair pair = pair_start(&clean, &ordered);
	struct sim_host *third = sim_add_host(pair.sim);
	uint64_t start_ns = pair.sim->now_ns, timeout_ns = pair.a->settings.timeout_ns;
	struct uet_completion completion;

	sim_open(third, &ordered);
	sim_kill(pair.b);
	app_send(pair.a, &pair.b->addr, 1, small, sizeof(small), 0);
	app_send(pair.a, &pair.b->addr, 1, large, LARGE, 0);
	app_recv(pair.a, &pair.b->addr, 1, other, LARGE);
	app_transfer(pair.a, third, LARGE);

	completion = app_expect(pair.sim, &pair.a->tx, FI_ETIMEDOUT);
	assert_ptr_equal(completion.entry.op_context, small);
	assert_in_range(pair.sim->now_ns - start_ns, timeout_ns, timeout_ns + UET_SECOND);
	app_expect(pair.sim, &pair.a->tx, FI_ETIMEDOUT);
	app_expect(pair.sim, &pair.a->rx, FI_ETIMEDOUT);
	assert_true(pair.a->counters->retransmits < 1000);
	app_transfer(pair.a, third, LARGE);
	sim_destroy(pair.sim);
}

static void dead_peer__fails_a_receive_and_a_deferred_send_that_wait_for_it(void **state)
{
	struct pair pair = pair_start(&clean, &ordered);

	app_recv(pair.a, &pair.b->addr, 1, other, LARGE);
	app_send(pair.a, &pair.b->addr, 1, large, LARGE, 0);
	sim_run_for(pair.sim, 60 * UET_SECOND);
	sim_kill(pair.b);
	app_expect(pair.sim, &pair.a->tx, FI_ETIMEDOUT);
	app_expect(pair.sim, &pair.a->rx, FI_ETIMEDOUT);
	sim_destroy(pair.sim);
}

static void computing_peer__is_alive_for_hours(void **state)
{
	struct pair pair = pair_start(&clean, &ordered);

	pattern_fill(1, large, LARGE);
	app_send(pair.a, &pair.b->addr, 1, large, LARGE, 0);
	sim_run_for(pair.sim, 3 * 3600 * UET_SECOND);
	assert_int_equal(pair.a->tx.count, 0);
	assert_int_equal(pair.b->counters->rx_deferred, 1);
	assert_true(pair.b->counters->rx_bytes < LARGE / 2);

	app_recv(pair.b, nullptr, 1, other, LARGE);
	app_expect(pair.sim, &pair.b->rx, 0);
	app_expect(pair.sim, &pair.a->tx, 0);
	assert_pattern(1, other, LARGE);
	sim_destroy(pair.sim);
}

static void stopped_peer__gets_probes_and_no_resends(void **state)
{
	struct pair pair = pair_start(&clean, &ordered);

	app_transfer(pair.a, pair.b, 1);
	app_recv(pair.b, nullptr, 1, other, LARGE);
	pair.b->stopped = true;
	app_send(pair.a, &pair.b->addr, 1, large, LARGE, 0);
	sim_run_for(pair.sim, 60 * UET_SECOND);
	pair.b->stopped = false;
	app_expect(pair.sim, &pair.a->tx, 0);
	assert_int_equal(pair.a->counters->retransmits, 0);
	assert_in_range(pair.a->counters->tx_probes, 100, 200);
	sim_destroy(pair.sim);
}

static void suspended_job__resumes_after_longer_than_the_timeout(void **state)
{
	struct pair pair = pair_start(&(struct sim_link){ .loss = 0.1 }, &ordered);

	app_recv(pair.b, &pair.a->addr, 1, other, LARGE);
	app_send(pair.a, &pair.b->addr, 1, large, LARGE, 0);
	sim_run_for(pair.sim, 40 * UET_US);
	pair.a->stopped = pair.b->stopped = true;
	sim_run_for(pair.sim, 24 * 3600 * UET_SECOND);
	pair.a->stopped = pair.b->stopped = false;
	app_expect(pair.sim, &pair.b->rx, 0);
	app_expect(pair.sim, &pair.a->tx, 0);
	sim_destroy(pair.sim);
}

static void restarted_peer__is_noticed_at_once_and_gets_nothing_of_the_old_job(void **state)
{
	struct pair pair = pair_start(&clean, &ordered);
	struct uet_addr old = pair.b->addr;
	uint64_t start_ns;

	app_transfer(pair.a, pair.b, 1);
	sim_kill(pair.b);
	sim_open(pair.b, &ordered);
	start_ns = pair.sim->now_ns;
	app_send(pair.a, &old, 1, small, sizeof(small), FI_TRANSMIT_COMPLETE);
	app_expect(pair.sim, &pair.a->tx, FI_ECONNRESET);
	assert_true(pair.sim->now_ns - start_ns < UET_MS);
	assert_int_equal(pair.b->counters->rx_foreign, 1);
	assert_int_equal(pair.b->counters->rx_unexpected + pair.b->counters->pdcs_opened, 0);
	app_transfer(pair.a, pair.b, LARGE);
	sim_destroy(pair.sim);
}

static void replay__delivers_nothing_during_or_after_a_pdc_or_job(void **state)
{
	struct pair pair = pair_start(&clean, &ordered);
	struct recording *recording = start_recording(pair.sim);

	app_transfer(pair.a, pair.b, 10000);
	replay(&pair, recording);
	assert_int_equal(pair.b->counters->rx_duplicates, 3);

	sim_run_for(pair.sim, 20 * UET_SECOND);
	assert_int_equal(pair.b->counters->pdcs_closed, 1);
	replay(&pair, recording);
	assert_int_equal(pair.b->counters->rx_stale, 3);
	assert_int_equal(pair.b->counters->pdcs_opened, 1);
	assert_int_equal(pair.b->counters->rx_unexpected, 0);

	sim_kill(pair.b);
	sim_open(pair.b, &ordered);
	replay(&pair, recording);
	assert_int_equal(pair.b->counters->rx_foreign, 3);
	assert_int_equal(pair.b->counters->tx_packets + pair.b->counters->pdcs_opened, 0);
	sim_destroy(pair.sim);
	free(recording);
}

static void other_job__is_dropped(void **state)
{
	struct pair pair = pair_start(&clean, &ordered);

	sim_kill(pair.b);
	pair.b->settings.job_id++;
	sim_open(pair.b, &ordered);
	app_send(pair.a, &pair.b->addr, 1, small, sizeof(small), 0);
	app_expect(pair.sim, &pair.a->tx, FI_ETIMEDOUT);
	assert_int_equal(pair.b->counters->rx_foreign, pair.b->counters->rx_packets);
	sim_destroy(pair.sim);
}

static void tokenless_request__reaches_only_a_chosen_port(void **state)
{
	struct pair pair = pair_start(&clean, &ordered);
	struct uet_addr bare = pair.b->net.local;

	app_send(pair.a, &bare, 1, large, LARGE, 0);
	sim_run_for(pair.sim, UET_SECOND);
	assert_int_equal(pair.b->counters->rx_foreign, pair.a->counters->tx_rod_packets);

	sim_kill(pair.b);
	sim_open(pair.b, &(struct sim_endpoint){ .chosen_port = true });
	sim_run_for(pair.sim, UET_SECOND);
	app_recv(pair.b, nullptr, 1, other, LARGE);
	app_expect(pair.sim, &pair.b->rx, 0);
	app_expect(pair.sim, &pair.a->tx, 0);
	sim_destroy(pair.sim);
}

static void junk__is_counted_and_changes_nothing(void **state)
{
	struct pair pair = pair_start(&clean, &ordered);
	const struct uet_counters *counters = pair.b->counters;
	const size_t count = 20000;

	app_transfer(pair.a, pair.b, 1);
	app_transfer(pair.b, pair.a, 1);
	for (size_t i = 0; i < count; i++) {
		pattern_fill(i, other, i % 100);
		sim_inject(pair.a, pair.b, other, i % 100);
		sim_run_for(pair.sim, UET_US);
	}
	sim_run_for(pair.sim, UET_MS);
	assert_int_equal(counters->rx_malformed + counters->rx_unauthentic + counters->rx_foreign +
				 counters->rx_stale,
			 count);
	app_transfer(pair.a, pair.b, LARGE);
	app_transfer(pair.b, pair.a, LARGE);
	assert_int_equal(counters->pdcs_opened, 2);
	sim_destroy(pair.sim);
}

/* Damage that keeps the token can pass for a request. It may do anything but break memory. */
static void check_damaged_packets(uint64_t seed)
{
	struct pair pair = pair_start(
		&clean, &(struct sim_endpoint){ .msg_order = seed % 2 ? SIM_ALL_ORDERS : 0 });
	struct recording *recording = start_recording(pair.sim);
	struct sim_host *bystander = sim_add_host(pair.sim);
	uint8_t *memory = pattern_create(0, 20000);
	struct uet_region region;

	pair.sim->random.state = seed;
	app_register(pair.b, &region, 1, memory, 20000);
	app_rma(pair.a, &pair.b->addr, UET_OP_WRITE, 1, 0, large, 20000, 0);
	app_rma(pair.a, &pair.b->addr, UET_OP_READ, 1, 0, other, 20000, 0);
	app_send(pair.a, &pair.b->addr, 1, large, 20000, FI_MATCH_COMPLETE);
	app_send(pair.a, &pair.b->addr, 2, large, 20000, 0);
	sim_run_for(pair.sim, uet_random_below(&pair.sim->random, 40 * UET_US));
	for (int round = 0; round < 20; round++) {
		for (size_t i = 0; i < recording->count; i++) {
			size_t header_len = MIN(recording->lens[i], UET_REQUEST_HEADER_BYTES);

			recording->packets[i][uet_random_below(&pair.sim->random, header_len)] ^=
				1 << uet_random_below(&pair.sim->random, 8);
			recording->packets[i][7] += sim_chance(pair.sim, 0.5) ? 16 : 0;
		}
		replay(&pair, recording);
	}
	sim_open(bystander, &ordered);
	pair.b->rx.count = 0;
	app_transfer(bystander, pair.b, 20000);
	sim_destroy(pair.sim);
	free(recording);
	free(memory);
}

static void damaged_packets__leave_the_endpoint_working(void **state)
{
	for_each_seed(100, check_damaged_packets);
}

static void check_close(uint64_t seed)
{
	struct uet_random random = { seed };
	struct sim_link link = random_link(&random);
	struct pair pair = pair_start(&link, &ordered);
	const size_t count = 50;

	app_transfer(pair.a, pair.b, 1);
	for (size_t i = 0; i < count; i++) {
		pattern_fill(i, large, 4000);
		app_send(pair.a, &pair.b->addr, i, large, 4000, FI_INJECT);
	}
	app_close(pair.a);
	for (size_t i = 0; i < count; i++) {
		app_recv(pair.b, &pair.a->addr, i, other, LARGE);
		app_expect(pair.sim, &pair.b->rx, 0);
		assert_pattern(i, other, 4000);
	}
	assert_true(app_close(pair.b) < UET_SECOND);
	sim_destroy(pair.sim);
}

static void close__delivers_what_was_sent(void **state)
{
	for_each_seed(100, check_close);
}

static bool drop_first_acks(struct sim *sim, const struct sim_packet *raw,
			    const struct uet_packet *packet)
{
	int *left = sim->filter_state;

	return packet->type != UET_PDS_ACK_CC || (*left)-- <= 0;
}

static void close__repeats_a_lost_last_ack(void **state)
{
	struct pair pair = pair_start(&clean, &ordered);

	pair.sim->filter = drop_first_acks;
	pair.sim->filter_state = &(int){ 3 };
	app_recv(pair.b, nullptr, 1, other, sizeof(small));
	app_send(pair.a, &pair.b->addr, 1, small, sizeof(small), 0);
	app_expect(pair.sim, &pair.b->rx, 0);
	assert_true(app_close(pair.b) < 10 * UET_MS);
	app_expect(pair.sim, &pair.a->tx, 0);
	sim_destroy(pair.sim);
}

static void close__fails_a_receive_that_awaits_its_bytes_but_not_one_only_posted(void **state)
{
	struct pair pair = pair_start(&clean, &ordered);

	app_recv(pair.a, &pair.b->addr, 1, other, LARGE);
	app_send(pair.b, &pair.a->addr, 2, large, LARGE, 0);
	app_transfer(pair.a, pair.b, 1);
	sim_run_for(pair.sim, UET_MS);
	app_recv(pair.a, nullptr, 2, other, LARGE);
	app_close(pair.b);
	assert_int_not_equal(app_wait(pair.sim, &pair.a->rx).err, 0);
	sim_run_for(pair.sim, UET_SECOND);
	assert_int_equal(pair.a->rx.count + pair.b->tx.count, 0);
	sim_destroy(pair.sim);
}

static void close__gives_up_on_a_dead_peer_within_seconds(void **state)
{
	struct pair pair = pair_start(&clean, &ordered);

	app_transfer(pair.a, pair.b, 1);
	sim_kill(pair.b);
	app_send(pair.a, &pair.b->addr, 1, small, sizeof(small), 0);
	assert_in_range(app_close(pair.a), UET_SECOND, 7 * UET_SECOND);
	sim_destroy(pair.sim);
}

static void check_abort(uint64_t seed)
{
	struct pair pair = pair_start(&(struct sim_link){ .loss = 0.05 }, &ordered);
	uint8_t *sent = pattern_create(1, LARGE), *received = pattern_create(0, LARGE);
	const struct uet_counters *counters = pair.b->counters;
	bool by_sender = seed % 2, expected = seed % 4 < 2;

	pair.sim->random.state = seed;
	if (expected)
		app_recv(pair.b, nullptr, 1, received, LARGE);
	app_send(pair.a, &pair.b->addr, 1, sent, LARGE, 0);
	while (counters->rx_packets == counters->rx_held + counters->rx_duplicates)
		require(sim_step(pair.sim, UET_NEVER));
	sim_run_for(pair.sim, uet_random_below(&pair.sim->random, 20 * UET_US));
	if (!expected)
		app_recv(pair.b, nullptr, 1, received, LARGE);

	if (by_sender)
		uet_engine_abort(pair.a->engine, sent);
	else
		uet_engine_abort(pair.b->engine, received);
	free(by_sender ? sent : received);
	assert_int_equal(by_sender ? pair.a->tx.count : pair.b->rx.count, 1);
	app_expect(pair.sim, &pair.a->tx, by_sender ? FI_ECANCELED : 0);
	if (by_sender)
		uet_engine_cancel(pair.b->engine, received);
	assert_int_not_equal(app_wait(pair.sim, &pair.b->rx).err, 0);
	free(by_sender ? received : sent);
	app_transfer(pair.a, pair.b, LARGE);
	sim_destroy(pair.sim);
}

static void abort__frees_memory_at_once_and_ends_both_sides(void **state)
{
	for_each_seed(80, check_abort);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(silent_peer__fails_its_operations_after_the_timeout_and_no_others),
		cmocka_unit_test(dead_peer__fails_a_receive_and_a_deferred_send_that_wait_for_it),
		cmocka_unit_test(computing_peer__is_alive_for_hours),
		cmocka_unit_test(stopped_peer__gets_probes_and_no_resends),
		cmocka_unit_test(suspended_job__resumes_after_longer_than_the_timeout),
		cmocka_unit_test(
			restarted_peer__is_noticed_at_once_and_gets_nothing_of_the_old_job),
		cmocka_unit_test(replay__delivers_nothing_during_or_after_a_pdc_or_job),
		cmocka_unit_test(other_job__is_dropped),
		cmocka_unit_test(tokenless_request__reaches_only_a_chosen_port),
		cmocka_unit_test(junk__is_counted_and_changes_nothing),
		cmocka_unit_test(damaged_packets__leave_the_endpoint_working),
		cmocka_unit_test(close__delivers_what_was_sent),
		cmocka_unit_test(close__repeats_a_lost_last_ack),
		cmocka_unit_test(
			close__fails_a_receive_that_awaits_its_bytes_but_not_one_only_posted),
		cmocka_unit_test(close__gives_up_on_a_dead_peer_within_seconds),
		cmocka_unit_test(abort__frees_memory_at_once_and_ends_both_sides),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
