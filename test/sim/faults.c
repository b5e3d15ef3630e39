/* SPDX-License-Identifier: BSD-2-Clause */
/* What one pair of hosts does about a sick network, judged by counters and virtual time. */
#include "prov/engine/state.h"
#include "test/sim/app.h"

#define SPINES 8
#define SOCKETS .train_bytes = 65000, .host_jitter_ns = 100 * UET_US

static const struct sim_endpoint ordered = { .msg_order = FI_ORDER_SAS };

static const struct uet_flow *flow_to(struct sim_host *from, const struct sim_host *to)
{
	struct uet_contact *contact = uet_engine_contact(from->engine, &to->addr);

	require(contact);
	return &contact->peer.flow;
}

static uint64_t transfer_ns(const struct pair *pair, size_t len)
{
	uint64_t start_ns = pair->sim->now_ns;

	app_transfer(pair->a, pair->b, len);
	return pair->sim->now_ns - start_ns;
}

static void black_hole__is_measured_from_the_start_or_midway(void **state)
{
	static const uint32_t payload_of_mtu[][2] = { { 1280, 1152 },
						      { 1500, 1408 },
						      { 4200, 4096 } };

	for (size_t i = 0; i < 2 * UET_ARRAY_SIZE(payload_of_mtu); i++) {
		struct pair pair = pair_start(&(struct sim_link){ .mtu = 9000, SOCKETS }, &ordered);
		uint32_t route_bytes = flow_to(pair.a, pair.b)->payload_bytes;
		uint64_t sliced;

		if (i % 2)
			app_transfer(pair.a, pair.b, UET_MIB);
		pair.sim->link.path_mtu = payload_of_mtu[i / 2][0];
		assert_in_range(transfer_ns(&pair, 2 * UET_MIB), 0, 50 * UET_MS);
		sim_run_for(pair.sim, UET_SECOND);
		assert_int_equal(flow_to(pair.a, pair.b)->payload_bytes, payload_of_mtu[i / 2][1]);
		assert_true(pair.a->engine->told_of_narrow_path);
		sliced = pair.a->counters->tx_sliced;
		app_transfer(pair.a, pair.b, UET_MIB);
		assert_int_equal(pair.a->counters->tx_sliced, sliced);

		pair.sim->link.path_mtu = 0;
		sim_run_for(pair.sim, 20 * UET_SECOND);
		app_transfer(pair.a, pair.b, UET_MIB);
		sim_run_for(pair.sim, UET_MS);
		assert_int_equal(flow_to(pair.a, pair.b)->payload_bytes, route_bytes);
		sim_destroy(pair.sim);
	}
}

static void black_hole__lets_idempotent_reads_and_writes_through(void **state)
{
	struct pair pair = pair_start(&(struct sim_link){ .mtu = 9000, .path_mtu = 1500 },
				      &(struct sim_endpoint){});
	const size_t len = 100000;
	uint8_t *local = pattern_create(1, len), *remote = pattern_create(2, len);
	struct uet_region region;

	app_register(pair.b, &region, 1, remote, len);
	region.idempotent = true;
	app_rma(pair.a, &pair.b->addr, UET_OP_READ, 1, 0, local, len, FI_UET_IDEMPOTENT);
	app_expect(pair.sim, &pair.a->tx, 0);
	assert_pattern(2, local, len);
	sim_run_for(pair.sim, 20 * UET_SECOND);
	pattern_fill(3, local, len);
	app_rma(pair.a, &pair.b->addr, UET_OP_WRITE, 1, 0, local, len, FI_UET_IDEMPOTENT);
	app_expect(pair.sim, &pair.a->tx, 0);
	assert_pattern(3, remote, len);
	assert_true(pair.a->counters->tx_rudi_packets && pair.b->counters->tx_sliced);
	sim_destroy(pair.sim);
	free(local);
	free(remote);
}

static void heavy_loss__is_not_taken_for_a_black_hole(void **state)
{
	struct pair pair = pair_start(&(struct sim_link){ .mtu = 9000, .loss = 0.2 }, &ordered);

	app_transfer(pair.a, pair.b, 16 * UET_MIB);
	assert_true(pair.a->counters->tx_sliced > 0);
	assert_false(pair.a->engine->told_of_narrow_path);
	sim_destroy(pair.sim);
}

static bool pass_own_ports_only(struct sim *sim, const struct sim_packet *raw,
				const struct uet_packet *packet)
{
	return !raw->entropy;
}

static void stateful_firewall__leaves_one_path_and_that_is_used(void **state)
{
	for (enum uet_cc_kind cc = 0; cc < UET_CC_COUNT; cc++) {
		struct pair pair =
			pair_start(&(struct sim_link){ .mbits_per_s = 10000, SOCKETS }, &ordered);

		sim_kill(pair.a);
		pair.a->settings.cc = cc;
		sim_open(pair.a, &ordered);
		pair.sim->filter = pass_own_ports_only;
		app_transfer(pair.a, pair.b, 32 * UET_MIB);
		/* The link needs 14 ms. */
		assert_in_range(transfer_ns(&pair, 16 * UET_MIB), 0, 30 * UET_MS);
		sim_destroy(pair.sim);
	}
}

static struct pair start_spines(uint64_t seed)
{
	struct pair pair = { .sim = sim_create(seed, &(struct sim_link){ .mbits_per_s = 10000,
									 .mtu = 9000,
									 .leaves = 2,
									 .hosts_per_leaf = 1,
									 .spines = SPINES,
									 SOCKETS }) };

	pair.a = sim_add_host(pair.sim);
	pair.b = sim_add_host(pair.sim);
	sim_open(pair.a, &ordered);
	sim_open(pair.b, &ordered);
	for (size_t i = 0; i < (size_t)2 * SPINES; i++)
		pair.sim->trunks[i].up.mbits_per_s = 500;
	return pair;
}

static void silence_half(struct sim *sim, bool dead)
{
	for (size_t i = 0; i < (size_t)2 * SPINES; i += 2)
		sim->trunks[i].up.dead = dead;
}

static void check_small_messages_past_dead_spines(uint64_t seed)
{
	struct pair pair = start_spines(seed);

	app_transfer(pair.a, pair.b, 8);
	silence_half(pair.sim, true);
	for (int i = 0; i < 20; i++)
		assert_in_range(transfer_ns(&pair, 1000), 0, 20 * UET_MS);
	sim_destroy(pair.sim);
}

static void dead_spines__stall_no_small_message_for_long(void **state)
{
	for_each_seed(50, check_small_messages_past_dead_spines);
}

static void dead_spines__are_left_and_used_again_once_healed(void **state)
{
	struct pair pair = start_spines(1);
	const size_t len = 4 * UET_MIB;
	uint64_t whole_ns, resent;

	app_transfer(pair.a, pair.b, len);
	whole_ns = transfer_ns(&pair, len);
	silence_half(pair.sim, true);
	for (int i = 0; i < 10; i++)
		assert_in_range(transfer_ns(&pair, len), 0, 2 * whole_ns + 20 * UET_MS);
	resent = pair.a->counters->retransmits;
	assert_in_range(transfer_ns(&pair, 4 * len) / 4, 0, whole_ns * 5 / 2);
	assert_in_range(pair.a->counters->retransmits - resent, 0, 4 * len / UET_PAYLOAD_MAX / 10);

	silence_half(pair.sim, false);
	sim_run_for(pair.sim, UET_SECOND);
	app_transfer(pair.a, pair.b, len);
	assert_in_range(transfer_ns(&pair, len), 0, whole_ns * 11 / 10);
	sim_destroy(pair.sim);
}

static void own_link__resumes_within_a_second_of_its_return(void **state)
{
	struct pair pair = start_spines(1);
	uint8_t *bytes = pattern_create(1, UET_MIB);
	uint64_t back_ns;

	app_recv(pair.b, nullptr, 1, bytes, UET_MIB);
	app_send(pair.a, &pair.b->addr, 1, bytes, UET_MIB, 0);
	sim_run_for(pair.sim, UET_MS);
	pair.a->uplink.dead = pair.a->downlink.dead = true;
	sim_run_for(pair.sim, 30 * UET_SECOND);
	pair.a->uplink.dead = pair.a->downlink.dead = false;
	back_ns = pair.sim->now_ns;
	app_expect(pair.sim, &pair.a->tx, 0);
	assert_in_range(pair.sim->now_ns - back_ns, 0, 600 * UET_MS);
	sim_destroy(pair.sim);
	free(bytes);
}

static void silent_peer__is_not_blamed_on_a_path(void **state)
{
	struct pair pair = pair_start(&(struct sim_link){ SOCKETS }, &ordered);
	const struct uet_cc *cc = &flow_to(pair.a, pair.b)->cc;
	uint8_t *bytes = pattern_create(1, UET_MIB);

	app_transfer(pair.a, pair.b, 8);
	pair.b->stopped = true;
	app_send(pair.a, &pair.b->addr, 1, bytes, UET_MIB, 0);
	sim_run_for(pair.sim, UET_SECOND);
	assert_true(pair.a->counters->tx_probes > 0);
	assert_memory_equal(cc->paths.strikes, (uint8_t[UET_PATHS_MAX]){}, UET_PATHS_MAX);
	assert_int_equal(pair.a->counters->window_decreases, 0);
	sim_destroy(pair.sim);
	free(bytes);
}

/* Cuts one packet to the least that a switch may leave, which is not even its SES header. */
static bool trim_one(struct sim *sim, const struct sim_packet *raw, const struct uet_packet *packet)
{
	struct sim_packet *cut = (struct sim_packet *)raw;

	if (packet->type == UET_PDS_ROD_REQ && packet->ses.eom && !packet->request.retx) {
		cut->len = 16;
		cut->dscp = SIM_DSCP_TRIMMED;
	}
	return true;
}

static void trimmed_packet__is_resent_on_its_nack_with_no_probe(void **state)
{
	struct pair pair = pair_start(&(struct sim_link){}, &ordered);
	uint64_t clean_ns;

	pair.b->settings.dscp[UET_CLASS_TRIMMED] = SIM_DSCP_TRIMMED;
	app_transfer(pair.a, pair.b, 8);
	clean_ns = transfer_ns(&pair, 10000);
	pair.sim->filter = trim_one;
	assert_in_range(transfer_ns(&pair, 10000), clean_ns, 2 * clean_ns);
	assert_int_equal(pair.b->counters->rx_trimmed, 1);
	assert_int_equal(pair.a->counters->retransmits, 1);
	assert_int_equal(pair.a->counters->tx_probes, 0);
	sim_destroy(pair.sim);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(black_hole__is_measured_from_the_start_or_midway),
		cmocka_unit_test(black_hole__lets_idempotent_reads_and_writes_through),
		cmocka_unit_test(heavy_loss__is_not_taken_for_a_black_hole),
		cmocka_unit_test(stateful_firewall__leaves_one_path_and_that_is_used),
		cmocka_unit_test(dead_spines__stall_no_small_message_for_long),
		cmocka_unit_test(dead_spines__are_left_and_used_again_once_healed),
		cmocka_unit_test(own_link__resumes_within_a_second_of_its_return),
		cmocka_unit_test(silent_peer__is_not_blamed_on_a_path),
		cmocka_unit_test(trimmed_packet__is_resent_on_its_nack_with_no_probe),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
