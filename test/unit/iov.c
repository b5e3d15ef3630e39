/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/iov.h"

#include "test/unit/unit.h"

#define LEN 8

static char memory[12];

/* Eight bytes in pieces that are out of order, apart, and in one case empty. */
static struct uet_iov scattered(void)
{
	const struct iovec pieces[] = {
		{ memory + 8, 3 }, { nullptr, 0 }, { memory + 6, 1 }, { memory + 1, 4 }
	};
	struct uet_iov iov;

	uet_iov_set(&iov, pieces, UET_ARRAY_SIZE(pieces));
	assert_int_equal(iov.len, LEN);
	return iov;
}

static void iov_slice__every_range_gathers_its_bytes(void **state)
{
	struct uet_iov iov = scattered(), slice;

	strcpy(memory, ".efgh.d.abc");
	for (size_t offset = 0; offset < LEN + 2; offset++) {
		for (size_t len = 0; len < LEN + 2; len++) {
			char got[LEN + 1] = "";

			uet_iov_slice(&iov, offset, len, &slice);
			uet_iov_gather(&slice, got);
			assert_int_equal(slice.len, MIN(len, LEN - MIN(offset, LEN)));
			assert_int_equal(strlen(got), slice.len);
			assert_memory_equal(got, &"abcdefgh--"[offset], slice.len);
		}
	}
}

static void iov_scatter__stops_at_the_end(void **state)
{
	struct uet_iov iov = scattered();

	strcpy(memory, "...........");
	uet_iov_scatter(&iov, 2, "cdefghij", 8);
	uet_iov_scatter(&iov, SIZE_MAX, "x", 1);
	assert_string_equal(memory, ".efgh.d...c");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(iov_slice__every_range_gathers_its_bytes),
		cmocka_unit_test(iov_scatter__stops_at_the_end),
	};

	return cmocka_run_group_tests_name("iov", tests, nullptr, nullptr);
}
