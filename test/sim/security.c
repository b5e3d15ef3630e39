/* SPDX-License-Identifier: BSD-2-Clause */
/* Someone on the network alters and replays packets, and keys change or disagree. */
#include "prov/tss/crc.h"
#include "test/sim/app.h"
#include "test/sim/keys.h"

#define TAPE_MAX 128
#define SMALL 24
#define LARGE 20000
#define REGION_KEY 1
#define TYPE_BIT(type) (1U << (type))

enum protection {
	PLAIN,
	CRC,
	KEY
};

struct take {
	struct sim_host *from, *to;
	enum uet_pds_type type;
	size_t len;
	uint8_t bytes[UET_PACKET_MAX];
};

/* Two hosts, and a recording of what they send. */
struct scene {
	struct sim *sim;
	struct sim_host *a, *b;
	enum protection protection;
	struct sim_endpoint endpoint;
	struct uet_tss *spy;
	struct uet_region region;
	uint8_t exposed[LARGE], buffer[LARGE];
	size_t count;
	struct take tape[TAPE_MAX];
};

/* What makes every job look like the last: a known port, no token, and the same PSNs. */
static const struct sim_endpoint predictable = { .chosen_port = true, .first_psn = 1000 };

static bool record(struct sim *sim, const struct sim_packet *raw, const struct uet_packet *packet)
{
	struct scene *scene = sim->filter_state;
	struct take *take = &scene->tape[scene->count++];
	struct uet_packet opened;
	struct spy_text text;

	require(scene->count <= TAPE_MAX);
	if (scene->protection == KEY) {
		require(spy_open(scene->spy, raw, &text));
		require(uet_wire_decode(&opened, text.bytes + UET_STAMP_BYTES,
					text.len - UET_STAMP_BYTES));
		packet = &opened;
	}
	*take = (struct take){ raw->from, raw->to, packet->type, raw->len, {} };
	memcpy(take->bytes, raw->data, raw->len);
	return true;
}

static void restart(struct scene *scene, struct sim_host *host)
{
	sim_kill(host);
	sim_open(host, &scene->endpoint);
	if (scene->endpoint.chosen_port)
		host->addr.token = 0;
}

static struct sim_host *add_host(struct scene *scene)
{
	struct sim_host *host = sim_add_host(scene->sim);

	if (scene->protection == KEY)
		sim_set_keys(host, SIM_KEY_A);
	host->settings.crc = scene->protection == CRC;
	restart(scene, host);
	return host;
}

static struct scene *scene_create(enum protection protection, const struct sim_endpoint *endpoint)
{
	struct scene *scene = calloc(1, sizeof(*scene));

	require(scene);
	scene->sim = sim_create(1, &(struct sim_link){});
	scene->protection = protection;
	scene->endpoint = *endpoint;
	scene->spy = spy_create(SIM_KEY_A);
	scene->a = add_host(scene);
	scene->b = add_host(scene);
	scene->sim->filter = record;
	scene->sim->filter_state = scene;
	app_register(scene->b, &scene->region, REGION_KEY, scene->exposed, LARGE);
	scene->region.idempotent = true;
	return scene;
}

static void scene_destroy(struct scene *scene)
{
	sim_destroy(scene->sim);
	uet_tss_destroy(scene->spy);
	free(scene);
}

static void write_remotely(struct scene *scene, size_t len, uint64_t flags)
{
	pattern_fill(len, scene->buffer, len);
	app_rma(scene->a, &scene->b->addr, UET_OP_WRITE, REGION_KEY, 0, scene->buffer, len, flags);
	app_expect(scene->sim, &scene->a->tx, 0);
	assert_pattern(len, scene->exposed, len);
}

static void send_datagram(struct scene *scene)
{
	struct uet_tx_op op = { .to = &scene->b->addr,
				.iov = &(struct iovec){ scene->buffer, SMALL },
				.iov_count = 1 };

	assert_int_equal(uet_engine_post_tx(scene->a->engine, &op), 0);
	sim_run_for(scene->sim, UET_MS);
}

/* Nothing is placed, answered or remembered: only the two counts change. */
static void expect_dropped(const struct scene *scene, struct sim_host *from, struct sim_host *to,
			   const uint8_t *bytes, size_t len)
{
	struct uet_counters expected = *to->counters;

	expected.rx_packets++;
	if (scene->protection == KEY || uet_wire_is_sealed(bytes, len))
		expected.rx_unauthentic++;
	else
		expected.rx_bad_crc++;
	sim_inject(from, to, bytes, len);
	sim_run_for(scene->sim, 10 * UET_US);
	assert_memory_equal(to->counters, &expected, sizeof(expected));
}

/* Returns the types of packet that were on the tape. */
static unsigned int damage_every_packet(struct scene *scene)
{
	struct sim_host *stranger = add_host(scene);
	unsigned int types = 0;

	scene->sim->filter = nullptr;
	for (struct take *take = scene->tape; take < scene->tape + scene->count; take++) {
		types |= TYPE_BIT(take->type);
		for (size_t bit = 0; bit < 8 * take->len; bit++) {
			take->bytes[bit / 8] ^= 1 << bit % 8;
			expect_dropped(scene, take->from, take->to, take->bytes, take->len);
			take->bytes[bit / 8] ^= 1 << bit % 8;
		}
		for (size_t len = 0; len < take->len; len++)
			expect_dropped(scene, take->from, take->to, take->bytes, len);
		expect_dropped(scene, stranger, take->to, take->bytes, take->len);
		expect_dropped(scene, take->from, stranger, take->bytes, take->len);
		take->to->net.local.port++;
		expect_dropped(scene, take->from, take->to, take->bytes, take->len);
		take->to->net.local.port--;
	}
	scene_destroy(scene);
	return types;
}

static unsigned int damage_every_type(enum protection protection)
{
	struct scene *scene =
		scene_create(protection, &(struct sim_endpoint){ .msg_order = FI_ORDER_SAS });
	unsigned int types;

	app_transfer(scene->a, scene->b, SMALL);
	write_remotely(scene, 300, 0);
	write_remotely(scene, SMALL, FI_UET_IDEMPOTENT);
	/* A restarted peer answers the closing of the idle PDCs with NACKs. */
	restart(scene, scene->b);
	sim_run_for(scene->sim, 60 * UET_SECOND);
	types = damage_every_packet(scene);

	scene = scene_create(protection, &(struct sim_endpoint){ .datagram = true });
	send_datagram(scene);
	return types | damage_every_packet(scene);
}

static void any_flipped_bit__is_dropped_and_counted(void **state)
{
	unsigned int sealed = TYPE_BIT(UET_PDS_RUD_REQ) | TYPE_BIT(UET_PDS_ROD_REQ) |
			      TYPE_BIT(UET_PDS_UUD_REQ) | TYPE_BIT(UET_PDS_ACK_CC) |
			      TYPE_BIT(UET_PDS_NACK) | TYPE_BIT(UET_PDS_CONTROL);

	assert_int_equal(damage_every_type(KEY), sealed);
	assert_int_equal(damage_every_type(CRC),
			 sealed | TYPE_BIT(UET_PDS_RUDI_REQ) | TYPE_BIT(UET_PDS_RUDI_RESP));
}

/* Even with its PDC's own stamp, in the form that shared memory takes. */
static void plain_text__is_never_accepted(void **state)
{
	struct scene *scene = scene_create(KEY, &predictable);

	app_transfer(scene->a, scene->b, LARGE);
	sim_run_for(scene->sim, UET_MS);
	scene->sim->filter = nullptr;
	for (struct take *take = scene->tape; take < scene->tape + scene->count; take++) {
		struct uet_outer_headers outer =
			uet_wire_outer_headers(&take->from->addr.ip, &take->to->addr);
		uint8_t bare[UET_PACKET_MAX], *plain = bare + UET_BARE_PREFIX_BYTES;
		size_t len = take->len - UET_TSS_OVERHEAD - UET_STAMP_BYTES;

		require(uet_tss_open(scene->spy, &outer, take->bytes, take->len,
				     plain - UET_STAMP_BYTES));
		uet_wire_encode_bare(uet_wire_decode_stamp(plain - UET_STAMP_BYTES), bare);
		expect_dropped(scene, take->from, take->to, plain, len);
		expect_dropped(scene, take->from, take->to, bare, UET_BARE_PREFIX_BYTES + len);
	}
	assert_true(scene->count > 5);
	scene_destroy(scene);
}

/* Plays the tape twice, so that whatever the first round provoked can be built on. */
static void replay(struct scene *scene, struct sim_host *in_place_of_b)
{
	scene->sim->filter = nullptr;
	for (size_t i = 0; i < 2 * scene->count; i++) {
		const struct take *take = &scene->tape[i % scene->count];

		sim_inject(take->from, take->to == scene->b ? in_place_of_b : take->to, take->bytes,
			   take->len);
		sim_run_for(scene->sim, 20 * UET_US);
	}
}

static struct scene *record_job(enum protection protection, uint64_t msg_order)
{
	struct sim_endpoint endpoint = predictable;
	struct scene *scene;

	endpoint.msg_order = msg_order;
	scene = scene_create(protection, &endpoint);
	write_remotely(scene, LARGE, 0);
	write_remotely(scene, SMALL, FI_UET_IDEMPOTENT);
	app_transfer(scene->a, scene->b, LARGE);
	scene->sim->filter = nullptr;
	return scene;
}

/* Returns whether the tape wrote to @victim's memory or gave it a message. Ends the scene. */
static bool replay_has_effect(struct scene *scene, struct sim_host *victim)
{
	static const uint8_t zeros[LARGE];
	uint64_t unexpected = victim->counters->rx_unexpected;
	bool effect;

	memset(scene->exposed, 0, LARGE);
	replay(scene, victim);
	effect = memcmp(scene->exposed, zeros, LARGE) != 0 || victim->rx.count ||
		 victim->counters->rx_unexpected != unexpected;
	if (!effect)
		app_transfer(scene->a, victim, LARGE);
	scene_destroy(scene);
	return effect;
}

/* Without a key each replay must work, or it would prove nothing that it fails with one. */
static void expect_key_to_stop(bool (*attack)(struct scene *scene))
{
	assert_true(attack(record_job(PLAIN, 0)));
	assert_false(attack(record_job(KEY, 0)));
	assert_false(attack(record_job(KEY, SIM_ALL_ORDERS)));
}

static bool while_the_pdc_is_open(struct scene *scene)
{
	return replay_has_effect(scene, scene->b);
}

static bool once_the_pdc_has_closed(struct scene *scene)
{
	sim_run_for(scene->sim, 20 * UET_SECOND);
	assert_int_equal(scene->b->counters->pdcs_closed, scene->b->counters->pdcs_opened);
	return replay_has_effect(scene, scene->b);
}

/* Later PDCs push the first one's tombstone out, and come round to its identifier. */
static bool once_the_pdc_is_forgotten(struct scene *scene)
{
	for (int i = 0; i < 40; i++) {
		sim_run_for(scene->sim, 60 * UET_SECOND);
		app_transfer(scene->a, scene->b, SMALL);
	}
	return replay_has_effect(scene, scene->b);
}

static bool at_another_endpoint(struct scene *scene)
{
	struct sim_host *other = add_host(scene);

	uet_hash_remove(&scene->b->regions, &scene->region.node);
	uet_region_insert(&other->regions, &scene->region);
	return replay_has_effect(scene, other);
}

static bool into_a_later_job(struct scene *scene)
{
	restart(scene, scene->a);
	restart(scene, scene->b);
	return replay_has_effect(scene, scene->b);
}

/* The later job's PDC has the recorded one's identifiers and PSNs, and is under way. */
static bool into_a_later_jobs_open_pdc(struct scene *scene)
{
	restart(scene, scene->a);
	restart(scene, scene->b);
	write_remotely(scene, SMALL, 0);
	return replay_has_effect(scene, scene->b);
}

static bool as_answers_to_a_later_job(struct scene *scene)
{
	bool completed;

	restart(scene, scene->a);
	sim_kill(scene->b);
	app_rma(scene->a, &scene->b->addr, UET_OP_WRITE, REGION_KEY, 0, scene->buffer, LARGE, 0);
	sim_run_for(scene->sim, UET_US);
	replay(scene, scene->b);
	completed = scene->a->tx.count;
	scene_destroy(scene);
	return completed;
}

static void replay__during_the_job_does_nothing(void **state)
{
	expect_key_to_stop(while_the_pdc_is_open);
	expect_key_to_stop(once_the_pdc_has_closed);
	expect_key_to_stop(once_the_pdc_is_forgotten);
}

static void replay__at_another_endpoint_does_nothing(void **state)
{
	expect_key_to_stop(at_another_endpoint);
}

static void replay__into_a_later_job_does_nothing(void **state)
{
	expect_key_to_stop(into_a_later_job);
	expect_key_to_stop(into_a_later_jobs_open_pdc);
	expect_key_to_stop(as_answers_to_a_later_job);
}

static void replay__of_a_datagram_reaches_only_the_endpoint_that_it_was_for(void **state)
{
	struct scene *scene = scene_create(KEY, &(struct sim_endpoint){ .datagram = true });
	struct sim_host *other = add_host(scene);

	send_datagram(scene);
	replay(scene, scene->b);
	assert_int_equal(scene->b->counters->rx_foreign + scene->b->counters->rx_unauthentic, 0);
	replay(scene, other);
	assert_int_equal(other->counters->rx_unauthentic, 2);
	restart(scene, scene->b);
	replay(scene, scene->b);
	assert_int_equal(scene->b->counters->rx_foreign, 2);
	scene_destroy(scene);
}

static bool drop_acks(struct sim *sim, const struct sim_packet *raw,
		      const struct uet_packet *packet)
{
	struct scene *scene = sim->filter_state;

	scene->count = 0;
	return record(sim, raw, packet) && scene->tape[0].type != UET_PDS_ACK_CC;
}

static void message_that_may_have_arrived__gets_no_second_ticket(void **state)
{
	struct scene *scene = scene_create(KEY, &predictable);

	scene->sim->filter = drop_acks;
	app_send(scene->a, &scene->b->addr, 1, scene->buffer, SMALL, 0);
	sim_run_for(scene->sim, UET_MS);
	assert_int_equal(scene->b->counters->rx_unexpected, 1);
	restart(scene, scene->b);
	app_expect(scene->sim, &scene->a->tx, FI_ECONNRESET);
	assert_int_equal(scene->b->counters->rx_unexpected, 0);
	scene_destroy(scene);
}

static void transfer_for_two_seconds(struct scene *scene)
{
	for (int i = 0; i < 4; i++) {
		app_transfer(scene->a, scene->b, LARGE);
		app_transfer(scene->b, scene->a, SMALL);
		sim_run_for(scene->sim, 500 * UET_MS);
	}
}

static void rotation__loses_no_packet_and_retires_the_old_key(void **state)
{
	static const char *const steps[] = { SIM_KEY_A SIM_KEY_B, "half-written",
					     SIM_KEY_B SIM_KEY_A, SIM_KEY_B };
	struct scene *scene = record_job(KEY, 0);

	for (size_t i = 0; i < 2 * UET_ARRAY_SIZE(steps); i++) {
		sim_set_keys(i % 2 ? scene->b : scene->a, steps[i / 2]);
		transfer_for_two_seconds(scene);
	}
	assert_int_equal(scene->a->counters->rx_unauthentic + scene->b->counters->rx_unauthentic,
			 0);
	replay(scene, scene->b);
	assert_int_equal(scene->a->counters->rx_unauthentic + scene->b->counters->rx_unauthentic,
			 2 * scene->count);
	scene_destroy(scene);
}

static void key_swapped_in_one_step__delays_messages_and_loses_none(void **state)
{
	struct scene *scene = record_job(KEY, 0);

	sim_set_keys(scene->a, SIM_KEY_B);
	sim_run_for(scene->sim, 2 * UET_SECOND);
	app_recv(scene->b, nullptr, 1, scene->exposed, LARGE);
	pattern_fill(7, scene->buffer, LARGE);
	app_send(scene->a, &scene->b->addr, 1, scene->buffer, LARGE, FI_TRANSMIT_COMPLETE);
	sim_run_for(scene->sim, 60 * UET_SECOND);
	assert_true(!scene->b->rx.count && scene->b->counters->rx_unauthentic);
	sim_set_keys(scene->b, SIM_KEY_B);
	app_expect(scene->sim, &scene->b->rx, 0);
	app_expect(scene->sim, &scene->a->tx, 0);
	assert_pattern(7, scene->exposed, LARGE);
	scene_destroy(scene);
}

static void expect_no_talk(struct scene *scene)
{
	scene->sim->filter = nullptr;
	app_recv(scene->b, nullptr, 1, scene->exposed, LARGE);
	app_send(scene->a, &scene->b->addr, 1, scene->buffer, LARGE, 0);
	app_expect(scene->sim, &scene->a->tx, FI_ETIMEDOUT);
	assert_int_equal(scene->b->rx.count, 0);
	scene_destroy(scene);
}

static void ranks_that_disagree__exchange_nothing(void **state)
{
	for (int side = 0; side < 2; side++) {
		for (enum protection common = PLAIN; common <= KEY; common++) {
			struct scene *scene = scene_create(common, &(struct sim_endpoint){});

			sim_set_keys(&scene->sim->hosts[side], SIM_KEY_B);
			restart(scene, &scene->sim->hosts[side]);
			expect_no_talk(scene);
		}
		struct scene *scene = scene_create(PLAIN, &(struct sim_endpoint){});

		scene->sim->hosts[side].settings.crc = true;
		restart(scene, &scene->sim->hosts[side]);
		expect_no_talk(scene);
	}
}

/* A message's first packet has no length of its own, so a trailer could pass for the rest. */
static void crc_on_the_sender_alone__is_not_taken_for_data(void **state)
{
	for (size_t beyond = 0; beyond <= UET_CRC_BYTES + 1; beyond++) {
		struct scene *scene = scene_create(PLAIN, &(struct sim_endpoint){});
		size_t len = UET_PAYLOAD_MIN + beyond;

		scene->a->settings.crc = true;
		scene->a->settings.payload_bytes = UET_PAYLOAD_MIN;
		restart(scene, scene->a);
		scene->sim->filter = nullptr;
		pattern_fill(len, scene->buffer, len);
		app_recv(scene->b, nullptr, 1, scene->exposed, LARGE);
		app_send(scene->a, &scene->b->addr, 1, scene->buffer, len, 0);
		sim_run_for(scene->sim, UET_MS);
		if (scene->b->rx.count)
			fail_msg("a message of %zu bytes was delivered", len);
		scene_destroy(scene);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_flipped_bit__is_dropped_and_counted),
		cmocka_unit_test(plain_text__is_never_accepted),
		cmocka_unit_test(replay__during_the_job_does_nothing),
		cmocka_unit_test(replay__at_another_endpoint_does_nothing),
		cmocka_unit_test(replay__into_a_later_job_does_nothing),
		cmocka_unit_test(replay__of_a_datagram_reaches_only_the_endpoint_that_it_was_for),
		cmocka_unit_test(message_that_may_have_arrived__gets_no_second_ticket),
		cmocka_unit_test(rotation__loses_no_packet_and_retires_the_old_key),
		cmocka_unit_test(key_swapped_in_one_step__delays_messages_and_loses_none),
		cmocka_unit_test(ranks_that_disagree__exchange_nothing),
		cmocka_unit_test(crc_on_the_sender_alone__is_not_taken_for_data),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
