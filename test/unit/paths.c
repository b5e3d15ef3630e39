/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/cc/paths.h"

#include "test/unit/unit.h"

#define WIDTH 64
#define PICKS 1600

typedef uint8_t pick_fn(struct uet_paths *paths, uint64_t now_ns);

static pick_fn *const pickers[] = { uet_paths_pick_recycled, uet_paths_pick_weighted };

/* All but the first @good values lose two packets, the second at the time that it returns. */
static uint64_t start(struct uet_paths *paths, uint8_t good)
{
	uet_paths_init(paths, WIDTH);
	uet_paths_offer(paths, UET_GIB);
	for (uint64_t now_ns = UET_SECOND; now_ns <= 2 * UET_SECOND; now_ns += UET_SECOND)
		for (uint8_t entropy = good; entropy < WIDTH; entropy++)
			uet_paths_on_trouble(paths, entropy, UET_PATH_LOSSY, UET_MS, now_ns);
	return 2 * UET_SECOND;
}

static size_t count_bad_picks(struct uet_paths *paths, pick_fn *pick, uint8_t good, uint64_t now_ns)
{
	size_t bad = 0;

	for (size_t i = 0; i < PICKS; i++)
		bad += pick(paths, now_ns) >= good;
	return bad;
}

static void pick__tries_failing_paths_only_after_their_rest_and_seldom(void **state)
{
	for (size_t i = 0; i < UET_ARRAY_SIZE(pickers); i++)
		for (uint8_t good = 1; good <= WIDTH / 2; good *= 3) {
			struct uet_paths paths;
			uint64_t now_ns = start(&paths, good);

			assert_int_equal(count_bad_picks(&paths, pickers[i], good, now_ns), 0);
			assert_in_range(
				count_bad_picks(&paths, pickers[i], good, now_ns + UET_SECOND), 1,
				PICKS / 16);
		}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pick__tries_failing_paths_only_after_their_rest_and_seldom),
	};

	return cmocka_run_group_tests_name("paths", tests, nullptr, nullptr);
}
