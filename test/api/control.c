/* SPDX-License-Identifier: BSD-2-Clause */
/* The extensions that the NCCL plugin needs: abort, silence and line order. */
#include "test/api/fixture.h"

#define LONG_LEN (8 * UET_MIB)

static struct fi_uet_control_ops *control_of(const struct node *node)
{
	struct fi_uet_control_ops *ops = nullptr;

	assert_ok(fi_open_ops(&node->ep->fid, FI_UET_CONTROL_OPS, 0, (void **)&ops, nullptr));
	require(ops);
	return ops;
}

static void abort__ends_a_posted_receive(void **state)
{
	uint8_t *got = blank(64);
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	assert_ok(fi_recv(b->ep, got, 64, nullptr, PEER, got));
	assert_ok(control_of(b)->abort(b->ep, got));
	expect_error(b, got, FI_ECANCELED);
	assert_ok(control_of(b)->abort(b->ep, got));
	expect_nothing(b);
	expect_working(a, PEER, b);
	assert_memory_equal(got, blank(64), 64);
}

static void abort__ends_a_deferred_send_and_fails_its_receive(void **state)
{
	uint8_t *sent = patterned(LONG_LEN, 1), *got = blank(LONG_LEN);
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	assert_ok(fi_send(a->ep, sent, LONG_LEN, nullptr, PEER, sent));
	await_counter(b, "rx_deferred", 1);
	assert_ok(control_of(a)->abort(a->ep, sent));
	expect_error(a, sent, FI_ECANCELED);
	assert_ok(fi_recv(b->ep, got, LONG_LEN, nullptr, PEER, got));
	expect_error(b, got, 0);
	assert_memory_equal(got, blank(LONG_LEN), LONG_LEN);
	expect_working(a, PEER, b);
}

static void silence__is_the_time_since_the_last_packet(void **state)
{
	uint64_t silence_ns, start_ns = uet_monotonic_ns();
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	assert_ok(control_of(b)->silence(b->ep, PEER, &silence_ns));
	assert_int_equal(silence_ns, FI_UET_NEVER_HEARD);
	expect_working(a, PEER, b);
	assert_ok(control_of(b)->silence(b->ep, PEER, &silence_ns));
	assert_in_range(silence_ns, 0, uet_monotonic_ns() - start_ns);
	assert_fails(control_of(b)->silence(b->ep, PEER + 1, &silence_ns), FI_EINVAL);
}

static void line_order__fills_buffers_of_any_length_and_alignment(void **state)
{
	static const size_t lens[] = { 0, 8, 127, 128, 129, 70001 };
	uint8_t *sent = patterned(70001, 1);
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	for (size_t i = 0; i < 2 * UET_ARRAY_SIZE(lens); i++) {
		size_t len = lens[i / 2];
		uint8_t *got = blank(len + 2) + i % 2;
		struct fi_msg msg = { &(struct iovec){ got, len }, nullptr, 1, PEER, got, 0 };

		assert_ok(fi_recvmsg(b->ep, &msg, FI_UET_LINE_ORDER));
		assert_ok(fi_send(a->ep, sent, len, nullptr, PEER, sent));
		assert_int_equal(expect_done(b, got).len, len);
		expect_done(a, sent);
		assert_memory_equal(got, sent, len);
		assert_int_equal(got[len], 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		API_TEST(abort__ends_a_posted_receive),
		API_TEST(abort__ends_a_deferred_send_and_fails_its_receive),
		API_TEST(silence__is_the_time_since_the_last_packet),
		API_TEST(line_order__fills_buffers_of_any_length_and_alignment),
	};

	return cmocka_run_group_tests_name("control", tests, nullptr, nullptr);
}
