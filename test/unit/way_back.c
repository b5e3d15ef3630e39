/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/cc/way_back.h"

#include "test/unit/unit.h"

#define FLIGHT_NS (20 * UET_US)
#define TOLERANCE_NS (3 * UET_US)

struct rig {
	struct uet_way_back way;
	uint64_t now_ns, offset_ns;
	int64_t drift_ppm;
};

/* A round trip that met these queues, 100 µs after the last. Returns the way back's part. */
static uint64_t answer(struct rig *rig, uint64_t out_ns, uint64_t back_ns)
{
	uint64_t left_ns = rig->now_ns += 100 * UET_US;
	uint64_t their_ns = left_ns + rig->offset_ns + (int64_t)left_ns * rig->drift_ppm / 1000000;

	return uet_way_back_queued_ns(&rig->way, (uint16_t)(their_ns / UET_TICK_NS),
				      left_ns + FLIGHT_NS + back_ns, out_ns + back_ns);
}

static void queued_ns__finds_the_way_back_at_any_offset(void **state)
{
	for (uint64_t offset_ns = 0; offset_ns < 70 * UET_MS; offset_ns += 1234567) {
		struct rig rig = { .now_ns = UET_SECOND, .offset_ns = offset_ns };

		for (uint64_t i = 0; i < 1000; i++) {
			uint64_t back_ns = i % 5 * 300 * UET_US;

			assert_in_range(answer(&rig, i % 7 * 200 * UET_US, back_ns),
					uet_sub_or_zero(back_ns, TOLERANCE_NS), back_ns);
		}
	}
}

/* Otherwise a sender would let its own queue grow for ever. */
static void queued_ns__drift_hides_no_queue_on_the_way_out(void **state)
{
	for (int64_t drift_ppm = -950; drift_ppm <= 950; drift_ppm += 475) {
		struct rig rig = { .now_ns = UET_SECOND, .drift_ppm = drift_ppm };

		for (int i = 0; i < 100000; i++)
			assert_int_equal(answer(&rig, UET_MS, 0), 0);
	}
}

static void queued_ns__blames_the_sender_beyond_the_clocks_period(void **state)
{
	struct rig rig = { .now_ns = UET_SECOND };

	answer(&rig, 0, 0);
	assert_int_equal(answer(&rig, 0, 20 * UET_MS), 0);
	assert_int_equal(answer(&rig, UET_MS, 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(queued_ns__finds_the_way_back_at_any_offset),
		cmocka_unit_test(queued_ns__drift_hides_no_queue_on_the_way_out),
		cmocka_unit_test(queued_ns__blames_the_sender_beyond_the_clocks_period),
	};

	return cmocka_run_group_tests_name("way_back", tests, nullptr, nullptr);
}
