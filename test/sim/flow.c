/* SPDX-License-Identifier: BSD-2-Clause */
/* Recovery, gathering, congestion control and flow control, judged by counters and virtual time. */
#include "test/sim/app.h"

#define INCAST_SENDERS 8

static const struct sim_endpoint ordered = { .msg_order = FI_ORDER_SAS };
static uint8_t bytes[4 * UET_MIB];

static uint64_t ideal_ns(const struct sim *sim, uint64_t len)
{
	return len * 8 * UET_US / sim->link.mbits_per_s + 2 * sim->link.delay_ns;
}

static bool drop_first_tail(struct sim *sim, const struct sim_packet *raw,
			    const struct uet_packet *packet)
{
	return packet->type != UET_PDS_ROD_REQ || !packet->ses.eom || packet->request.retx;
}

/* Nothing follows the last packet to reveal its loss, so only a probe can. */
static void lost_tail__is_found_by_a_probe_and_resent_once(void **state)
{
	struct pair pair = pair_start(&(struct sim_link){}, &ordered);
	uint64_t start_ns;

	app_transfer(pair.a, pair.b, 1);
	pair.sim->filter = drop_first_tail;
	start_ns = pair.sim->now_ns;
	app_transfer(pair.a, pair.b, 64 * UET_KIB);
	assert_int_equal(pair.a->counters->retransmits, 1);
	assert_int_equal(pair.a->counters->tx_probes, 1);
	assert_true(pair.sim->now_ns - start_ns < 6 * ideal_ns(pair.sim, 64 * UET_KIB));
	sim_destroy(pair.sim);
}

static void lost_tail__is_found_soon_after_one_stall_of_the_peer(void **state)
{
	struct pair pair =
		pair_start(&(struct sim_link){ .host_jitter_ns = 100 * UET_US }, &ordered);
	const uint64_t stall_ns = 8 * UET_MS;
	uint64_t start_ns;

	app_transfer(pair.a, pair.b, 16 * UET_MIB);
	app_recv(pair.b, nullptr, 1, bytes + 2 * UET_MIB, 2 * UET_MIB);
	pair.b->stopped = true;
	app_send(pair.a, &pair.b->addr, 1, bytes, 2 * UET_MIB, 0);
	sim_run_for(pair.sim, stall_ns);
	pair.b->stopped = false;
	app_expect(pair.sim, &pair.a->tx, 0);
	app_expect(pair.sim, &pair.b->rx, 0);

	pair.sim->filter = drop_first_tail;
	start_ns = pair.sim->now_ns;
	app_transfer(pair.a, pair.b, 64 * UET_KIB);
	assert_int_equal(pair.a->counters->retransmits, 1);
	assert_in_range(pair.sim->now_ns - start_ns, 0, stall_ns / 2);
	sim_destroy(pair.sim);
}

static bool drop_first_head(struct sim *sim, const struct sim_packet *raw,
			    const struct uet_packet *packet)
{
	return packet->type != UET_PDS_ROD_REQ || !packet->ses.som || packet->request.retx;
}

static void gap_in_a_train__is_resent_with_no_probe(void **state)
{
	struct pair pair = pair_start(
		&(struct sim_link){ .train_bytes = 65000, .host_jitter_ns = 100 * UET_US },
		&ordered);

	app_transfer(pair.a, pair.b, 1);
	pair.sim->filter = drop_first_head;
	app_transfer(pair.a, pair.b, 16 * UET_KIB);
	assert_int_equal(pair.a->counters->retransmits, 1);
	assert_int_equal(pair.a->counters->tx_probes, 0);
	sim_destroy(pair.sim);
}

static void reordering__is_not_taken_for_loss(void **state)
{
	static const struct sim_link links[] = {
		{ .path_spread_ns = 50 * UET_US },
		{ .scatter_ns = 50 * UET_US, .train_bytes = 65000, .host_jitter_ns = 100 * UET_US },
	};

	for (size_t i = 0; i < UET_ARRAY_SIZE(links); i++) {
		struct pair pair = pair_start(&links[i], &ordered);

		app_transfer(pair.a, pair.b, 32 * UET_MIB);
		assert_in_range(pair.b->counters->rx_duplicates, 0,
				pair.a->counters->tx_rod_packets / 200 - 1);
		sim_destroy(pair.sim);
	}
}

static void random_loss__resends_little_but_what_was_lost(void **state)
{
	struct pair pair = pair_start(&(struct sim_link){ .loss = 0.05 }, &ordered);

	app_transfer(pair.a, pair.b, 32 * UET_MIB);
	assert_true(pair.a->counters->retransmits > 0);
	assert_true(pair.b->counters->rx_duplicates * 20 < pair.a->counters->retransmits);
	sim_destroy(pair.sim);
}

static void lone_flow__fills_any_link_with_no_tuning(void **state)
{
	static const uint64_t rates[] = { 100, 1000, 25000, 100000, 400000 };

	for (size_t i = 0; i < 2 * UET_ARRAY_SIZE(rates); i++) {
		struct sim_link link = { .mbits_per_s = rates[i / 2],
					 .train_bytes = i % 2 ? 65000 : 0,
					 .host_jitter_ns = i % 2 ? 100 * UET_US : 0 };
		struct pair pair = pair_start(&link, &ordered);
		uint64_t start_ns = pair.sim->now_ns;

		app_transfer(pair.a, pair.b, 32 * UET_MIB);
		assert_in_range(pair.sim->now_ns - start_ns, 0, ideal_ns(pair.sim, 35 * UET_MIB));
		assert_int_equal(pair.a->counters->retransmits, 0);
		sim_destroy(pair.sim);
	}
}

/* Returns how many bytes were sent in vain. */
static uint64_t transfer_unexpected(struct pair *pair)
{
	uint64_t earlier_bytes = pair->a->counters->tx_bytes;

	pattern_fill(1, bytes, UET_MIB);
	app_send(pair->a, &pair->b->addr, 1, bytes, UET_MIB, 0);
	sim_run_for(pair->sim, UET_MS);
	app_recv(pair->b, nullptr, 1, bytes + UET_MIB, UET_MIB);
	app_expect(pair->sim, &pair->a->tx, 0);
	app_expect(pair->sim, &pair->b->rx, 0);
	assert_pattern(1, bytes + UET_MIB, UET_MIB);
	return pair->a->counters->tx_bytes - earlier_bytes - UET_MIB;
}

static uint64_t time_transfer(struct pair *pair)
{
	uint64_t start_ns = pair->sim->now_ns;

	app_transfer(pair->a, pair->b, UET_MIB);
	return pair->sim->now_ns - start_ns;
}

static void long_message__waits_on_its_first_packet_only_after_a_deferral(void **state)
{
	struct pair pair = pair_start(&(struct sim_link){}, &ordered);
	uint64_t rtt_ns = 4 * pair.sim->link.delay_ns, usual_ns;

	app_transfer(pair.a, pair.b, 16 * UET_MIB);
	usual_ns = time_transfer(&pair);
	assert_true(transfer_unexpected(&pair) > 64 * UET_KIB);
	assert_in_range(transfer_unexpected(&pair), 1, pair.sim->link.mtu);
	assert_in_range(time_transfer(&pair), usual_ns + rtt_ns / 4, usual_ns + 2 * rtt_ns);
	assert_in_range(time_transfer(&pair), 0, usual_ns + rtt_ns / 4);
	sim_destroy(pair.sim);
}

static bool count_paths(struct sim *sim, const struct sim_packet *raw,
			const struct uet_packet *packet)
{
	uint64_t *packets_by_entropy = sim->filter_state;

	packets_by_entropy[raw->entropy] += packet->type == UET_PDS_ROD_REQ;
	return true;
}

static size_t paths_used(const uint64_t *packets_by_entropy)
{
	size_t count = 0;

	for (size_t i = 0; i < UET_PATHS_MAX; i++)
		count += packets_by_entropy[i] > 0;
	return count;
}

static void spraying__starts_on_few_paths_and_widens_with_traffic(void **state)
{
	struct pair pair = pair_start(&(struct sim_link){}, &ordered);
	uint64_t packets_by_entropy[UET_PATHS_MAX] = {};

	pair.sim->filter = count_paths;
	pair.sim->filter_state = packets_by_entropy;
	for (int i = 0; i < 100; i++)
		app_transfer(pair.a, pair.b, 8);
	assert_in_range(paths_used(packets_by_entropy), 1, 4);
	app_transfer(pair.a, pair.b, 8 * UET_MIB);
	assert_int_equal(paths_used(packets_by_entropy), pair.a->settings.paths);
	sim_destroy(pair.sim);
}

static bool drop_a_quarter_of_paths(struct sim *sim, const struct sim_packet *raw,
				    const struct uet_packet *packet)
{
	return packet->type != UET_PDS_ROD_REQ || raw->entropy % 4;
}

static void spraying__leaves_paths_that_lose(void **state)
{
	struct pair pair = pair_start(&(struct sim_link){}, &ordered);

	pair.sim->filter = drop_a_quarter_of_paths;
	app_transfer(pair.a, pair.b, 32 * UET_MIB);
	assert_true(pair.a->counters->retransmits * 25 < pair.a->counters->tx_rod_packets);
	sim_destroy(pair.sim);
}

/* Returns the simulation, with host 0 having received from all the others at once. */
static struct sim *incast(const struct sim_link *link)
{
	struct sim *sim = sim_create(1, link);
	struct sim_host *receiver = sim_add_host(sim);
	uint64_t start_ns = sim->now_ns;

	sim_open(receiver, &ordered);
	for (size_t i = 0; i < INCAST_SENDERS; i++) {
		struct sim_host *sender = sim_add_host(sim);

		sim_open(sender, &ordered);
		app_recv(receiver, nullptr, i, bytes, sizeof(bytes));
		app_send(sender, &receiver->addr, i, bytes, sizeof(bytes), 0);
	}
	for (size_t i = 0; i < INCAST_SENDERS; i++)
		app_expect(sim, &receiver->rx, 0);
	assert_in_range(sim->now_ns - start_ns, 0,
			ideal_ns(sim, INCAST_SENDERS * sizeof(bytes)) * 11 / 10);
	assert_true(sim->hosts[1].counters->window_decreases > 0);
	assert_true(sim->overflows * 20 < receiver->counters->rx_packets);
	return sim;
}

static void incast__is_held_by_ecn(void **state)
{
	struct sim *sim = incast(
		&(struct sim_link){ .mark_after_ns = 5 * UET_US, .drop_after_ns = 50 * UET_US });

	assert_true(sim->hosts[0].counters->rx_ecn_marks > 0);
	sim_destroy(sim);
}

static void incast__is_held_by_delay_without_ecn(void **state)
{
	sim_destroy(incast(&(struct sim_link){ .drop_after_ns = 50 * UET_US }));
	sim_destroy(incast(&(struct sim_link){ .mbits_per_s = 1000,
					       .drop_after_ns = 5 * UET_MS,
					       .train_bytes = 65000,
					       .host_jitter_ns = 100 * UET_US }));
}

static void slow_receiver__never_overflows_and_penalises_the_sender(void **state)
{
	struct sim_link link = { .train_bytes = 65000,
				 .host_jitter_ns = 100 * UET_US,
				 .rx_capacity = 400000 };
	struct pair pair = pair_start(&link, &ordered);

	app_transfer(pair.a, pair.b, sizeof(bytes));
	app_recv(pair.b, nullptr, 1, bytes, sizeof(bytes));
	app_send(pair.a, &pair.b->addr, 1, bytes, sizeof(bytes), 0);
	while (!pair.a->tx.count) {
		pair.b->stopped = !pair.b->stopped;
		sim_run_for(pair.sim, pair.b->stopped ? UET_MS : 20 * UET_US);
	}
	assert_int_equal(pair.sim->overflows + pair.a->counters->retransmits, 0);
	assert_true(pair.a->counters->window_penalties > 0);
	sim_destroy(pair.sim);
}

static void small_messages__leave_alone_at_once_and_back_to_back_together(void **state)
{
	struct pair pair = pair_start(
		&(struct sim_link){ .train_bytes = 65000, .host_jitter_ns = 100 * UET_US },
		&ordered);
	uint64_t bursts, acks;

	app_transfer(pair.a, pair.b, 8);
	bursts = pair.a->counters->tx_bursts;
	acks = pair.b->counters->tx_acks;
	app_send(pair.a, &pair.b->addr, 1, bytes, 8, 0);
	assert_int_equal(pair.a->counters->tx_bursts, bursts + 1);
	assert_int_equal(pair.a->tx.count, 1);
	for (int i = 0; i < 50; i++)
		app_send(pair.a, &pair.b->addr, 1, bytes, 8, 0);
	assert_true(uet_engine_gathering(pair.a->engine));
	sim_run_for(pair.sim, UET_MS);
	assert_int_equal(pair.a->counters->tx_bursts, bursts + 2);
	assert_int_equal(pair.b->counters->tx_acks, acks + 1);
	assert_int_equal(pair.b->counters->rx_unexpected, 51);
	sim_destroy(pair.sim);
}

static size_t length_changes;

static bool count_length_changes(struct sim *sim, const struct sim_packet *raw,
				 const struct uet_packet *packet)
{
	static size_t last_len;

	if (packet->next_hdr == UET_HDR_REQUEST) {
		length_changes += raw->len != last_len;
		last_len = raw->len;
	}
	return true;
}

/* On sockets, each change of length costs a system call. */
static void messages_of_a_few_packets__share_their_trains(void **state)
{
	enum {
		COUNT = 6,
		LEN = 5000
	};
	struct pair pair = pair_start(
		&(struct sim_link){ .train_bytes = 65000, .host_jitter_ns = 100 * UET_US },
		&ordered);
	uint8_t *sent = pattern_create(1, (size_t)COUNT * LEN);

	app_transfer(pair.a, pair.b, UET_MIB);
	pair.sim->filter = count_length_changes;
	for (size_t i = 0; i < COUNT; i++) {
		app_recv(pair.b, nullptr, i, bytes + i * LEN, LEN);
		app_send(pair.a, &pair.b->addr, i, sent + i * LEN, LEN, FI_MORE);
	}
	for (size_t i = 0; i < COUNT; i++)
		assert_int_equal(app_expect(pair.sim, &pair.b->rx, 0).entry.tag, i);
	assert_pattern(1, bytes, (size_t)COUNT * LEN);
	assert_int_equal(length_changes, 2);
	assert_int_equal(pair.b->counters->rx_held, 0);
	sim_destroy(pair.sim);
	free(sent);
}

static void small_messages__use_the_last_packets_worth_of_the_window(void **state)
{
	const struct sim_link link = { .mbits_per_s = 1000 };
	struct pair pair = pair_start(&link, &ordered);
	/* A slow link's first window is 8 full packets. */
	size_t count = 8 * (4096 + UET_REQUEST_OVERHEAD) / (200 + UET_REQUEST_OVERHEAD);

	for (size_t i = 0; i < count; i++) {
		app_send(pair.a, &pair.b->addr, 1, bytes, 200, 0);
		uet_engine_poll(pair.a->engine);
	}
	assert_int_equal(pair.a->counters->tx_rod_packets, count);
	sim_destroy(pair.sim);
}

static void say(struct sim_host *from, struct sim_host *to, size_t len)
{
	app_recv(to, nullptr, 1, bytes + len, len);
	app_send(from, &to->addr, 1, bytes, len, 0);
	app_expect(to->sim, &to->rx, 0);
	app_expect(from->sim, &from->tx, 0);
}

static void conversation__needs_few_acks_and_no_probes(void **state)
{
	for (size_t len = 8; len <= 16 * UET_KIB; len *= 2048) {
		struct pair pair = pair_start(
			&(struct sim_link){ .train_bytes = 65000, .host_jitter_ns = 100 * UET_US },
			&ordered);
		uint64_t start_ns = pair.sim->now_ns;

		for (int i = 0; i < 2000; i++) {
			say(pair.a, pair.b, len);
			say(pair.b, pair.a, len);
		}
		/* The plain delay alone would give one every 204 µs. */
		assert_true(pair.b->counters->tx_acks * 250 * UET_US < pair.sim->now_ns - start_ns);
		assert_int_equal(pair.a->counters->tx_probes + pair.a->counters->retransmits, 0);
		sim_destroy(pair.sim);
	}
}

static void backlog__is_capped_and_a_posted_receive_gets_past_it(void **state)
{
	struct pair pair = pair_start(&(struct sim_link){ .loss = 0.01 }, &ordered);
	const size_t count = 3000, len = 32 * UET_KIB;
	uint8_t *received = pattern_create(0, len);

	pattern_fill(1, bytes, len);
	app_transfer(pair.a, pair.b, 1);
	for (size_t i = 0; i < count; i++)
		app_send(pair.a, &pair.b->addr, 1, bytes, len, FI_TRANSMIT_COMPLETE);
	app_recv(pair.b, nullptr, 2, received, len);
	app_send(pair.a, &pair.b->addr, 2, bytes, len, 0);
	app_expect(pair.sim, &pair.b->rx, 0);
	sim_run_for(pair.sim, UET_SECOND);
	assert_in_range((count - pair.b->counters->rx_deferred) * len, UET_MIB, 32 * UET_MIB);
	assert_int_equal(pair.a->tx.count, 1 + count - pair.b->counters->rx_deferred);

	for (size_t i = 0; i < count; i++) {
		memset(received, 0, len);
		app_recv(pair.b, nullptr, 1, received, len);
		app_expect(pair.sim, &pair.b->rx, 0);
		assert_pattern(1, received, len);
	}
	for (size_t i = 0; i <= count; i++)
		app_expect(pair.sim, &pair.a->tx, 0);
	sim_destroy(pair.sim);
	free(received);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lost_tail__is_found_by_a_probe_and_resent_once),
		cmocka_unit_test(lost_tail__is_found_soon_after_one_stall_of_the_peer),
		cmocka_unit_test(gap_in_a_train__is_resent_with_no_probe),
		cmocka_unit_test(reordering__is_not_taken_for_loss),
		cmocka_unit_test(random_loss__resends_little_but_what_was_lost),
		cmocka_unit_test(lone_flow__fills_any_link_with_no_tuning),
		cmocka_unit_test(long_message__waits_on_its_first_packet_only_after_a_deferral),
		cmocka_unit_test(spraying__starts_on_few_paths_and_widens_with_traffic),
		cmocka_unit_test(spraying__leaves_paths_that_lose),
		cmocka_unit_test(incast__is_held_by_ecn),
		cmocka_unit_test(incast__is_held_by_delay_without_ecn),
		cmocka_unit_test(slow_receiver__never_overflows_and_penalises_the_sender),
		cmocka_unit_test(small_messages__leave_alone_at_once_and_back_to_back_together),
		cmocka_unit_test(messages_of_a_few_packets__share_their_trains),
		cmocka_unit_test(small_messages__use_the_last_packets_worth_of_the_window),
		cmocka_unit_test(conversation__needs_few_acks_and_no_probes),
		cmocka_unit_test(backlog__is_capped_and_a_posted_receive_gets_past_it),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
