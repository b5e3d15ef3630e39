/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/timer.h"

#include "common/random.h"
#include "test/unit/unit.h"

#define TIMERS 64

static struct uet_timers heap;
static struct uet_timer timers[TIMERS];
static uint64_t model[TIMERS]; /* when each is due */

static uint64_t model_next_ns(void)
{
	uint64_t next_ns = UET_NEVER;

	for (size_t i = 0; i < TIMERS; i++)
		next_ns = MIN(next_ns, model[i]);
	return next_ns;
}

/* Some handlers arm themselves again, and some cancel a neighbour. */
static void fire(struct uet_timer *timer, uint64_t now_ns)
{
	size_t i = timer - timers;

	assert_true(model[i] <= now_ns);
	assert_int_equal(model[i], model_next_ns());
	assert_int_equal(timer->due_ns, UET_NEVER);
	model[i] = UET_NEVER;
	if (i % 4 == 0) {
		model[i] = now_ns + 1 + i;
		uet_timer_set(&heap, timer, model[i]);
	} else if (i % 4 == 1) {
		model[i + 1] = UET_NEVER;
		uet_timer_cancel(&heap, timer + 1);
	}
}

static void timers_run__follows_a_plain_array(void **state)
{
	struct uet_random random = { 1 };
	uint64_t now_ns = 0;

	for (size_t i = 0; i < TIMERS; i++) {
		uet_timer_init(&timers[i], fire);
		model[i] = UET_NEVER;
	}
	for (int step = 0; step < 100000; step++) {
		uint32_t i = uet_random_below(&random, TIMERS);
		uint64_t due_ns = now_ns + uet_random_below(&random, 200);

		switch (uet_random_below(&random, 4)) {
		case 0:
			uet_timer_set(&heap, &timers[i], due_ns);
			model[i] = due_ns;
			break;
		case 1:
			uet_timer_fire_by(&heap, &timers[i], due_ns);
			model[i] = MIN(model[i], due_ns);
			break;
		case 2:
			uet_timer_cancel(&heap, &timers[i]);
			model[i] = UET_NEVER;
			break;
		default:
			now_ns += uet_random_below(&random, 8);
			uet_timers_run(&heap, now_ns);
			assert_true(model_next_ns() > now_ns);
		}
		assert_int_equal(uet_timers_next_ns(&heap), model_next_ns());
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(timers_run__follows_a_plain_array),
	};

	return cmocka_run_group_tests_name("timer", tests, nullptr, nullptr);
}
