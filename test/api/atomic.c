/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/api/fixture.h"

#define KEY 1
#define COUNT 4

struct rig {
	struct node *a, *b;
	uint32_t *target;
};

static struct rig rig_open(void)
{
	struct rig rig = { .target = (void *)blank(1024) };

	pair_open(&(struct wants){ .msg_order = FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAW,
				   .counted = FI_READ | FI_WRITE },
		  &rig.a, &rig.b);
	node_expose(rig.b, rig.target, 1024, FI_REMOTE_READ | FI_REMOTE_WRITE, KEY, 0);
	return rig;
}

static void expect_result(struct node *node, const uint32_t *result, uint32_t first, uint32_t step)
{
	assert_int_equal(expect_done(node, node).flags, FI_ATOMIC | FI_READ);
	for (uint32_t i = 0; i < COUNT; i++)
		assert_int_equal(result[i], first + i * step);
}

static void atomic__every_call_applies_once(void **state)
{
	struct node *a = rig_open().a;
	uint32_t add[COUNT] = { 1, 2, 3, 4 }, same[COUNT] = { 7, 14, 21, 28 }, got[COUNT];
	struct fi_ioc adds[] = { { add, 1 }, { add + 1, 3 } },
		      gots[] = { { got, 3 }, { got + 3, 1 } };
	struct fi_msg_atomic msg = { .msg_iov = adds,
				     .iov_count = 2,
				     .rma_iov = &(struct fi_rma_ioc){ 8, COUNT, KEY },
				     .rma_iov_count = 1,
				     .datatype = FI_UINT32,
				     .op = FI_SUM,
				     .context = a };

	assert_ok(fi_inject_atomic(a->ep, add, COUNT, PEER, 8, KEY, FI_UINT32, FI_SUM));
	assert_ok(fi_atomic(a->ep, add, COUNT, nullptr, PEER, 8, KEY, FI_UINT32, FI_SUM, a));
	assert_ok(fi_atomicv(a->ep, adds, nullptr, 2, PEER, 8, KEY, FI_UINT32, FI_SUM, a));
	assert_ok(fi_atomicmsg(a->ep, &msg, 0));
	for (int i = 0; i < 3; i++)
		assert_int_equal(expect_done(a, a).flags, FI_ATOMIC | FI_WRITE);

	assert_ok(fi_fetch_atomic(a->ep, add, COUNT, nullptr, got, nullptr, PEER, 8, KEY, FI_UINT32,
				  FI_SUM, a));
	expect_result(a, got, 4, 4);
	assert_ok(fi_fetch_atomicv(a->ep, adds, nullptr, 2, gots, nullptr, 2, PEER, 8, KEY,
				   FI_UINT32, FI_SUM, a));
	expect_result(a, got, 5, 5);
	assert_ok(fi_fetch_atomicmsg(a->ep, &msg, gots, nullptr, 2, 0));
	expect_result(a, got, 6, 6);

	assert_ok(fi_compare_atomic(a->ep, add, COUNT, nullptr, same, nullptr, got, nullptr, PEER,
				    8, KEY, FI_UINT32, FI_CSWAP, a));
	expect_result(a, got, 7, 7);
	assert_ok(fi_compare_atomicv(a->ep, &(struct fi_ioc){ same, COUNT }, nullptr, 1, adds,
				     nullptr, 2, gots, nullptr, 2, PEER, 8, KEY, FI_UINT32,
				     FI_CSWAP, a));
	expect_result(a, got, 1, 1);
	msg.op = FI_CSWAP_NE;
	assert_ok(fi_compare_atomicmsg(a->ep, &msg, adds, nullptr, 2, gots, nullptr, 2, 0));
	expect_result(a, got, 7, 7);
	assert_ok(fi_fetch_atomic(a->ep, nullptr, COUNT, nullptr, got, nullptr, PEER, 8, KEY,
				  FI_UINT32, FI_ATOMIC_READ, a));
	expect_result(a, got, 1, 1);
	assert_ok(fi_cntr_wait(a->cntr, 11, PATIENCE_MS));
	assert_int_equal(fi_cntr_read(a->cntr), 11);
}

static void atomicvalid__gives_a_count_that_is_the_limit(void **state)
{
	struct rig rig = rig_open();
	struct node *a = rig.a;
	uint8_t *swap = patterned(1024, 1), *zeros = blank(1024), *got = patterned(1024, 2);
	struct fi_atomic_attr attr;
	size_t count;

	assert_ok(fi_compare_atomicvalid(a->ep, FI_UINT64, FI_CSWAP, &count));
	assert_ok(fi_query_atomic(a->domain, FI_UINT64, FI_CSWAP, &attr, FI_COMPARE_ATOMIC));
	assert_true(attr.size == 8 && attr.count == count);
	assert_fails(fi_compare_atomic(a->ep, swap, count + 1, nullptr, zeros, nullptr, got,
				       nullptr, PEER, 0, KEY, FI_UINT64, FI_CSWAP, a),
		     FI_EMSGSIZE);
	assert_ok(fi_compare_atomic(a->ep, swap, count, nullptr, zeros, nullptr, got, nullptr, PEER,
				    0, KEY, FI_UINT64, FI_CSWAP, a));
	expect_done(a, a);
	assert_memory_equal(got, zeros, count * 8);
	assert_ok(fi_fetch_atomic(a->ep, nullptr, count, nullptr, got, nullptr, PEER, 0, KEY,
				  FI_UINT64, FI_ATOMIC_READ, a));
	expect_done(a, a);
	assert_memory_equal(got, swap, count * 8);
}

static void atomic__refuses_bad_operations_and_touches_nothing(void **state)
{
	struct rig rig = rig_open();
	struct node *a = rig.a;
	uint64_t value[2] = { 1, 1 }, got;
	const struct fi_msg_atomic sum = { .msg_iov = &(struct fi_ioc){ value, 1 },
					   .iov_count = 1,
					   .rma_iov = &(struct fi_rma_ioc){ 0, 1, KEY },
					   .rma_iov_count = 1,
					   .datatype = FI_UINT64,
					   .op = FI_SUM };
	struct fi_atomic_attr attr;
	size_t count;

	assert_fails(fi_atomicvalid(a->ep, FI_DOUBLE, FI_BXOR, &count), FI_EOPNOTSUPP);
	assert_fails(fi_fetch_atomicvalid(a->ep, FI_UINT8, FI_CSWAP, &count), FI_EOPNOTSUPP);
	assert_fails(fi_query_atomic(a->domain, FI_UINT8, FI_SUM, &attr,
				     FI_FETCH_ATOMIC | FI_COMPARE_ATOMIC),
		     FI_EBADFLAGS);
	assert_fails(fi_atomic(a->ep, value, 1, nullptr, PEER, 0, KEY, 99, FI_SUM, a),
		     FI_EOPNOTSUPP);
	assert_fails(fi_atomic(a->ep, value, 1, nullptr, PEER, 0, KEY, FI_UINT64, 99, a),
		     FI_EOPNOTSUPP);
	assert_fails(fi_atomic(a->ep, value, SIZE_MAX / 8 + 2, nullptr, PEER, 0, KEY, FI_UINT64,
			       FI_SUM, a),
		     FI_EMSGSIZE);
	assert_fails(fi_fetch_atomic(a->ep, value, 1, nullptr, nullptr, nullptr, PEER, 0, KEY,
				     FI_UINT64, FI_SUM, a),
		     FI_EINVAL);
	assert_fails(fi_fetch_atomicv(a->ep, &(struct fi_ioc){ value, 2 }, nullptr, 1,
				      &(struct fi_ioc){ &got, 1 }, nullptr, 1, PEER, 0, KEY,
				      FI_UINT64, FI_SUM, a),
		     FI_EINVAL);
	assert_fails(fi_fetch_atomicmsg(a->ep, &sum, &(struct fi_ioc){ &got, 1 }, nullptr, 1,
					FI_REMOTE_CQ_DATA),
		     FI_EBADFLAGS);
	assert_ok(fi_atomic(a->ep, value, 2, nullptr, PEER, 1016, KEY, FI_UINT64, FI_SUM, a));
	expect_error(a, a, FI_EACCES);
	assert_ok(fi_fetch_atomic(a->ep, value, 1, nullptr, &got, nullptr, PEER, 0, KEY + 1,
				  FI_UINT64, FI_SUM, a));
	expect_error(a, a, FI_EKEYREJECTED);
	expect_working(a, PEER, rig.b);
	assert_memory_equal(rig.target, blank(1024), 1025);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		API_TEST(atomic__every_call_applies_once),
		API_TEST(atomicvalid__gives_a_count_that_is_the_limit),
		API_TEST(atomic__refuses_bad_operations_and_touches_nothing),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
