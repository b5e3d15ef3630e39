/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/cc/balance.h"

#include "test/unit/unit.h"

#define WIDTH 64
#define LINKS 4
#define FLIGHT_NS (20 * UET_US)
#define WINDOW_MAX 512
#define TURNS 20000

/* A fixed window of packets over links with queues. */
struct rig {
	struct uet_balance balance;
	uint8_t link_of[WIDTH];
	uint64_t packet_ns[LINKS], idle_ns[LINKS];
	uint64_t now_ns;
	size_t window;
	struct packet {
		uint64_t sent_ns, answered_ns;
		uint8_t entropy;
	} packets[WINDOW_MAX];
};

static void send_packet(struct rig *rig, struct packet *packet)
{
	uint8_t entropy = uet_balance_next(&rig->balance, WIDTH, rig->now_ns);
	uint8_t link = rig->link_of[entropy];

	rig->idle_ns[link] = MAX(rig->idle_ns[link], rig->now_ns) + rig->packet_ns[link];
	*packet = (struct packet){ rig->now_ns, rig->idle_ns[link] + FLIGHT_NS, entropy };
}

/* The links have 3, 9, 20 and 32 of the values. */
static void start(struct rig *rig, size_t window, uint64_t packet_ns)
{
	*rig = (struct rig){ .window = window, .now_ns = UET_SECOND };
	uet_balance_init(&rig->balance);
	for (size_t i = 0; i < WIDTH; i++)
		rig->link_of[i * 27 % WIDTH] = (i >= 3) + (i >= 12) + (i >= 32);
	for (size_t i = 0; i < LINKS; i++)
		rig->packet_ns[i] = packet_ns;
	for (size_t i = 0; i < window; i++)
		send_packet(rig, &rig->packets[i]);
}

/* Returns the percentage of the links' capacity that was used. */
static uint64_t run(struct rig *rig)
{
	uint64_t began_ns = rig->now_ns, capacity = 0;

	for (size_t turn = 0; turn < TURNS; turn++) {
		struct packet *first = rig->packets;

		for (struct packet *it = first; it < rig->packets + rig->window; it++)
			first = it->answered_ns < first->answered_ns ? it : first;
		rig->now_ns = first->answered_ns;
		uet_balance_on_answer(&rig->balance, first->entropy, rig->now_ns - first->sent_ns);
		send_packet(rig, first);
	}
	for (size_t i = 0; i < LINKS; i++)
		capacity += (rig->now_ns - began_ns) / rig->packet_ns[i];
	return UINT64_C(100) * TURNS / capacity;
}

static void expect_full_use(struct rig *rig)
{
	run(rig);
	assert_in_range(run(rig), 95, 100);
}

static void next__goes_round_until_something_is_late(void **state)
{
	struct uet_balance balance;

	uet_balance_init(&balance);
	for (unsigned int turn = 0; turn < 1000; turn++) {
		assert_int_equal(uet_balance_next(&balance, 7, turn * UET_US), turn % 7);
		uet_balance_on_answer(&balance, turn % 7, FLIGHT_NS);
	}
}

/* Equal turns would use half. */
static void weights__fill_every_link_at_any_rate_and_window(void **state)
{
	struct rig rig;

	for (uint64_t packet_ns = 10 * UET_US; packet_ns <= UET_MS; packet_ns *= 10)
		for (size_t window = 32; window <= WINDOW_MAX; window *= 4) {
			start(&rig, window, packet_ns);
			expect_full_use(&rig);
		}
}

static void weights__leave_a_slow_link_and_return_when_it_heals(void **state)
{
	struct rig rig;

	start(&rig, 64, 100 * UET_US);
	rig.packet_ns[2] *= 10;
	expect_full_use(&rig);
	rig.packet_ns[2] /= 10;
	expect_full_use(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(next__goes_round_until_something_is_late),
		cmocka_unit_test(weights__fill_every_link_at_any_rate_and_window),
		cmocka_unit_test(weights__leave_a_slow_link_and_return_when_it_heals),
	};

	return cmocka_run_group_tests_name("balance", tests, nullptr, nullptr);
}
