/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/pool.h"

#include "test/unit/unit.h"

#include <string.h>

static void pool_put__keeps_spares_up_to_the_limit(void **state)
{
	struct uet_pool pool;
	void *objects[3];

	uet_pool_init(&pool, 100, 250);
	require(pool.spare_room == 2 && !pool.spare);
	for (size_t i = 0; i < 3; i++) {
		objects[i] = uet_pool_get(&pool);
		require(objects[i]);
		memset(objects[i], 0xff, 100);
	}
	for (size_t i = 0; i < 3; i++)
		uet_pool_put(&pool, objects[i]);
	assert_ptr_equal(uet_pool_get(&pool), objects[1]);
	assert_ptr_equal(uet_pool_get(&pool), objects[0]);
	assert_null(pool.spare);
	uet_pool_put(&pool, objects[0]);
	uet_pool_put(&pool, objects[1]);
	uet_pool_fini(&pool);
	assert_null(pool.spare);
}

static void buffers_pool__is_the_smallest_that_fits(void **state)
{
	size_t fits = 1 << UET_BUFFER_MIN_SHIFT;
	struct uet_buffers buffers;

	uet_buffers_init(&buffers, UET_MIB);
	for (size_t bytes = 0; bytes <= 1 << UET_BUFFER_MAX_SHIFT; bytes++) {
		if (bytes > fits)
			fits *= 2;
		assert_int_equal(uet_buffers_pool(&buffers, bytes)->object_bytes, fits);
	}
	uet_buffers_fini(&buffers);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pool_put__keeps_spares_up_to_the_limit),
		cmocka_unit_test(buffers_pool__is_the_smallest_that_fits),
	};

	return cmocka_run_group_tests_name("pool", tests, nullptr, nullptr);
}
