/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/engine/crowd.h"

#include "test/unit/unit.h"

#define POLL_NS 500

struct rig {
	struct uet_crowd crowd;
	struct uet_crowd_poll poll;
	uint64_t yield_ns; /* how long a yield takes */
};

static struct rig start(uint64_t yield_ns)
{
	struct rig rig = { .poll = { .now_ns = UET_SECOND, .active = true, .owes_sends = true },
			   .yield_ns = yield_ns };

	assert_false(uet_crowd_on_poll(&rig.crowd, &rig.poll));
	rig.poll.active = false;
	return rig;
}

/* Polls in vain, @pause_ns after the last. Returns whether it yielded. */
static bool poll_after(struct rig *rig, uint64_t pause_ns)
{
	bool yields;

	rig->poll.now_ns += rig->poll.yielded_ns + pause_ns;
	yields = uet_crowd_on_poll(&rig->crowd, &rig->poll);
	rig->poll.yielded_ns = yields ? rig->yield_ns : 0;
	return yields;
}

static size_t count_yields(struct rig *rig, size_t polls, uint64_t pause_ns)
{
	size_t yields = 0;

	while (polls--)
		yields += poll_after(rig, pause_ns);
	return yields;
}

static void answer(struct rig *rig)
{
	rig->poll.active = true;
	assert_false(poll_after(rig, POLL_NS));
	rig->poll.active = false;
}

static void alone__only_a_long_wait_for_a_peer_yields(void **state)
{
	struct rig rig = start(300);

	for (int wait = 0; wait < 3; wait++) {
		assert_int_equal(count_yields(&rig, 100, POLL_NS), 0);
		assert_int_equal(count_yields(&rig, 100, POLL_NS), 100);
		answer(&rig);
	}
	assert_false(uet_crowded(&rig.crowd, rig.poll.now_ns));
	rig.poll.owes_sends = false;
	assert_int_equal(count_yields(&rig, 1000, POLL_NS), 0);
}

static void among_ranks__yields_at_once_unless_the_application_did(void **state)
{
	struct rig rig = start(30 * UET_US);

	count_yields(&rig, 110, POLL_NS);
	answer(&rig);
	assert_true(poll_after(&rig, POLL_NS));
	assert_int_equal(count_yields(&rig, 10, rig.yield_ns), 0);
	assert_true(uet_crowded(&rig.crowd, rig.poll.now_ns));
	assert_false(uet_crowded(&rig.crowd, rig.poll.now_ns + UET_SECOND));
}

static void beside_a_hog__loses_few_time_slices(void **state)
{
	struct rig rig = start(3 * UET_MS);

	assert_in_range(count_yields(&rig, 5 * UET_SECOND / POLL_NS, POLL_NS), 5, 10);
}

static void among_many_ranks__a_blocking_send_goes_on_yielding(void **state)
{
	struct rig rig = start(3 * UET_MS);

	rig.poll.awaits_sends = true;
	count_yields(&rig, 110, POLL_NS);
	assert_int_equal(count_yields(&rig, 1000, POLL_NS), 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(alone__only_a_long_wait_for_a_peer_yields),
		cmocka_unit_test(among_ranks__yields_at_once_unless_the_application_did),
		cmocka_unit_test(beside_a_hog__loses_few_time_slices),
		cmocka_unit_test(among_many_ranks__a_blocking_send_goes_on_yielding),
	};

	return cmocka_run_group_tests_name("crowd", tests, nullptr, nullptr);
}
