/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/api/fixture.h"

#include <sys/mman.h>
#include <unistd.h>

static const size_t sizes[] = { 0, 1, 8191, 8192, 8193, 100000, 3 * UET_MIB + 5 };

/* Sends @sent with tag 1 into @room bytes of @got. */
static void send_into(struct node *a, const void *sent, size_t len, struct node *b, void *got,
		      size_t room, bool expected)
{
	uint64_t unexpected = counter_of(b, "rx_unexpected");

	if (expected)
		assert_ok(fi_trecv(b->ep, got, room, nullptr, PEER, 1, 0, b));
	post(a, fi_tsenddata(a->ep, sent, len, nullptr, ~len, PEER, 1, a));
	if (!expected) {
		await_counter(b, "rx_unexpected", unexpected + 1);
		assert_ok(fi_trecv(b->ep, got, room, nullptr, PEER, 1, 0, b));
	}
}

static void carry_every_size(uint64_t msg_order, const char *mode_counter)
{
	struct node *a, *b;

	pair_open(&(struct wants){ .msg_order = msg_order }, &a, &b);
	for (size_t i = 0; i < 2 * UET_ARRAY_SIZE(sizes); i++) {
		size_t len = sizes[i / 2];
		uint8_t *sent = patterned(len, i), *got = blank(len);
		struct fi_cq_tagged_entry entry;

		send_into(a, sent, len, b, got, len + 1, i % 2);
		entry = expect_done(b, b);
		assert_int_equal(entry.flags, FI_TAGGED | FI_RECV | FI_REMOTE_CQ_DATA);
		assert_int_equal(entry.len, len);
		assert_int_equal(entry.data, ~len);
		assert_int_equal(entry.tag, 1);
		assert_memory_equal(got, sent, len + 1);
		assert_int_equal(expect_done(a, a).flags, FI_TAGGED | FI_SEND);
	}
	assert_true(counter_of(a, mode_counter) >= 2 * UET_ARRAY_SIZE(sizes));
	if (!msg_order)
		assert_int_equal(counter_of(a, "tx_rod_packets"), 0);
}

static void tsend__without_order_is_rud(void **state)
{
	carry_every_size(0, "tx_rud_packets");
}

static void tsend__with_order_is_rod(void **state)
{
	carry_every_size(FI_ORDER_SAS, "tx_rod_packets");
}

static void tsendmsg__with_match_complete_waits_for_the_receive(void **state)
{
	struct node *a, *b;

	pair_open(&(struct wants){ .msg_order = FI_ORDER_SAS }, &a, &b);
	for (size_t i = 0; i < UET_ARRAY_SIZE(sizes); i++) {
		struct iovec sent = { patterned(sizes[i], i), sizes[i] };
		const struct fi_msg_tagged message = {
			.msg_iov = &sent, .iov_count = 1, .addr = PEER, .tag = 77, .context = &sent
		};
		uint8_t *got = blank(sizes[i]);

		post(a, fi_tsendmsg(a->ep, &message, FI_COMPLETION | FI_MATCH_COMPLETE));
		/* Later messages go there and back, so this one has had its answer. */
		expect_working(a, PEER, b);
		expect_working(b, PEER, a);
		expect_nothing(a);
		assert_ok(fi_trecv(b->ep, got, sizes[i], nullptr, PEER, 77, 0, b));
		assert_int_equal(expect_done(b, b).len, sizes[i]);
		assert_memory_equal(got, sent.iov_base, sizes[i]);
		expect_done(a, &sent);
	}
}

static void sendv__gathers_and_scatters(void **state)
{
	uint8_t *sent = patterned(30000, 1), *got = blank(30000);
	const struct iovec from[] = {
		{ sent, 1 }, { nullptr, 0 }, { sent + 1, 19999 }, { sent + 20000, 10000 }
	};
	const struct iovec to[] = { { got + 15000, 15000 }, { got, 15000 } };
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	for (int tagged = 0; tagged < 2; tagged++) {
		memset(got, 0, 30000);
		assert_ok(tagged ? fi_trecvv(b->ep, to, nullptr, 2, PEER, 0x10, 0xf, b)
				 : fi_recvv(b->ep, to, nullptr, 2, PEER, b));
		assert_ok(tagged ? fi_tsendv(a->ep, from, nullptr, 4, PEER, 0x13, a)
				 : fi_sendv(a->ep, from, nullptr, 4, PEER, a));
		assert_int_equal(expect_done(b, b).len, 30000);
		expect_done(a, a);
		assert_memory_equal(got + 15000, sent, 15000);
		assert_memory_equal(got, sent + 15000, 15000);
	}
}

static void sendmsg__takes_no_buffer_at_all(void **state)
{
	struct node *a, *b;

	pair_open(&(struct wants){ .cq_flags = FI_SELECTIVE_COMPLETION }, &a, &b);
	assert_ok(fi_recvmsg(b->ep, &(struct fi_msg){ .context = a }, FI_COMPLETION));
	assert_ok(fi_sendmsg(a->ep, &(struct fi_msg){ .data = 4 }, FI_REMOTE_CQ_DATA));
	assert_int_equal(expect_done(b, a).data, 4);
	assert_ok(fi_trecvmsg(b->ep, &(struct fi_msg_tagged){ .tag = 3, .context = b },
			      FI_COMPLETION));
	assert_ok(fi_tsendmsg(a->ep, &(struct fi_msg_tagged){ .tag = 3 }, 0));
	assert_int_equal(expect_done(b, b).len, 0);
	expect_nothing(a);
}

static void inject__copies_and_is_counted_but_not_queued(void **state)
{
	uint8_t *sent = patterned(8192, 1), *got = blank(8192);
	struct node *a, *b;

	pair_open(&(struct wants){ .op_flags = FI_COMPLETION, .counted = FI_SEND }, &a, &b);
	assert_ok(fi_injectdata(a->ep, sent, a->info->tx_attr->inject_size, 6, PEER));
	memset(sent, 0, 8192);
	assert_ok(fi_recv(b->ep, got, 8192, nullptr, PEER, b));
	assert_int_equal(expect_done(b, b).data, 6);
	assert_memory_equal(got, patterned(8192, 1), 8192);
	assert_ok(fi_cntr_wait(a->cntr, 1, PATIENCE_MS));
	expect_nothing(a);
}

static void post__refuses_bad_operations_and_carries_on(void **state)
{
	static char byte;
	const struct iovec many[5] = {}, huge[] = { { &byte, SIZE_MAX }, { &byte, 2 } };
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	assert_fails(fi_send(a->ep, &byte, a->info->ep_attr->max_msg_size + 1, nullptr, PEER, a),
		     FI_EMSGSIZE);
	assert_fails(fi_inject(a->ep, &byte, a->info->tx_attr->inject_size + 1, PEER), FI_EMSGSIZE);
	assert_fails(fi_sendv(a->ep, huge, nullptr, 2, PEER, a), FI_EMSGSIZE);
	assert_fails(fi_sendv(a->ep, many, nullptr, 5, PEER, a), FI_EINVAL);
	assert_fails(fi_send(a->ep, nullptr, 1, nullptr, PEER, a), FI_EINVAL);
	assert_fails(fi_send(a->ep, &byte, 1, nullptr, FI_ADDR_UNSPEC, a), FI_EINVAL);
	assert_fails(fi_recv(a->ep, &byte, 1, nullptr, 1, a), FI_EINVAL);
	assert_fails(fi_sendmsg(a->ep, &(struct fi_msg){}, FI_TRIGGER), FI_EBADFLAGS);
	assert_fails(fi_sendmsg(a->ep, &(struct fi_msg){}, FI_UET_IDEMPOTENT), FI_EBADFLAGS);
	assert_fails(fi_recvmsg(a->ep, &(struct fi_msg){}, FI_PEEK), FI_EBADFLAGS);
	assert_fails(fi_recvmsg(a->ep, &(struct fi_msg){}, FI_MULTI_RECV), FI_EINVAL);
	assert_fails(fi_trecvmsg(a->ep, &(struct fi_msg_tagged){}, FI_DISCARD), FI_EBADFLAGS);
	assert_fails(fi_trecvmsg(a->ep, &(struct fi_msg_tagged){ .context = a }, FI_CLAIM),
		     FI_EINVAL);
	expect_nothing(a);
	expect_working(a, PEER, b);
}

static void recv__ignores_its_source_without_directed_recv(void **state)
{
	struct node *a, *b;

	pair_open(&(struct wants){ .caps = FI_MSG }, &a, &b);
	assert_ok(fi_recv(b->ep, nullptr, 0, nullptr, 12345, b));
	assert_ok(fi_inject(a->ep, nullptr, 0, PEER));
	expect_done(b, b);
}

static void trecv__truncates_without_overrun_and_carries_on(void **state)
{
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	for (size_t i = 2; i < 2 * UET_ARRAY_SIZE(sizes); i++) {
		size_t len = sizes[i / 2], room = len / 2;
		uint8_t *sent = patterned(len, i), *got = blank(len);
		struct fi_cq_err_entry error;

		send_into(a, sent, len, b, got, room, i % 2);
		error = expect_error(b, b, FI_ETRUNC);
		assert_int_equal(error.len, room);
		assert_int_equal(error.olen, len - room);
		assert_int_equal(error.tag, 1);
		assert_int_equal(error.data, ~len);
		assert_memory_equal(got, sent, room);
		assert_memory_equal(got + room, blank(len), len - room);
		expect_done(a, a);
	}
}

static void cancel__completes_a_receive_exactly_once(void **state)
{
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	assert_ok(fi_trecv(b->ep, nullptr, 0, nullptr, PEER, 1, 0, a));
	assert_ok(fi_trecv(b->ep, nullptr, 0, nullptr, PEER, 1, 0, b));
	assert_ok(fi_cancel(&b->ep->fid, a));
	assert_ok(fi_cancel(&b->ep->fid, a));
	expect_error(b, a, FI_ECANCELED);
	assert_ok(fi_tinject(a->ep, nullptr, 0, PEER, 1));
	expect_done(b, b);
	assert_ok(fi_cancel(&b->ep->fid, b));
	expect_nothing(b);
}

static void trecvmsg__peeks_claims_and_discards(void **state)
{
	struct fi_context context;
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	for (size_t i = 0; i < 2 * UET_ARRAY_SIZE(sizes); i++) {
		size_t len = sizes[i / 2];
		bool discard = i % 2;
		uint8_t *sent = patterned(len, i), *got = blank(len);
		struct fi_msg_tagged probe = { .addr = FI_ADDR_UNSPEC,
					       .ignore = ~0ULL,
					       .context = &context };
		/* The address is one that was never inserted: only the context counts. */
		const struct fi_msg_tagged claim = { .msg_iov = &(struct iovec){ got, len },
						     .iov_count = 1,
						     .addr = 9,
						     .context = &context };
		struct fi_cq_tagged_entry entry;

		assert_ok(fi_tsenddata(a->ep, sent, len, nullptr, 8, PEER, i, a));
		await_counter(b, "rx_unexpected", i + 1);
		assert_ok(fi_trecvmsg(b->ep, &probe, FI_PEEK));
		entry = expect_done(b, &context);
		assert_true(entry.len == len && entry.tag == i && entry.data == 8);
		assert_ok(fi_trecvmsg(b->ep, &probe, FI_PEEK | FI_CLAIM));
		assert_int_equal(expect_done(b, &context).len, len);
		probe.context = b;
		assert_ok(fi_trecvmsg(b->ep, &probe, FI_PEEK));
		expect_error(b, b, FI_ENOMSG);

		assert_ok(fi_trecvmsg(b->ep, &claim, FI_CLAIM | (discard ? FI_DISCARD : 0)));
		entry = expect_done(b, &context);
		assert_true(discard || (entry.len == len && entry.tag == i && entry.data == 8));
		assert_memory_equal(got, discard ? blank(len) : sent, len);
		expect_done(a, a);
	}
}

/* Of five messages, the first two unexpected, the buffer holds three. */
static void recvmsg__releases_a_multi_receive_buffer_once_after_its_last_message(void **state)
{
	enum {
		LEN = 100000,
		ROOM = 3 * LEN + 99
	};
	uint8_t *sent = patterned(LEN, 1), *buffer = blank(ROOM);
	const struct fi_msg msg = { .msg_iov = &(struct iovec){ buffer, ROOM },
				    .iov_count = 1,
				    .addr = FI_ADDR_UNSPEC,
				    .context = buffer };
	size_t least = 100, len = sizeof(least), received = 0;
	struct fi_cq_tagged_entry entry;
	struct node *a, *b;

	pair_open(&(struct wants){ .msg_order = FI_ORDER_SAS }, &a, &b);
	assert_ok(fi_setopt(&b->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least, len));
	assert_ok(fi_getopt(&b->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least, &len));
	assert_int_equal(least, 100);
	for (int i = 0; i < 5; i++) {
		assert_ok(fi_send(a->ep, sent, LEN, nullptr, PEER, a));
		if (i == 1) {
			await_counter(b, "rx_unexpected", 2);
			assert_ok(fi_recvmsg(b->ep, &msg, FI_MULTI_RECV));
		}
	}
	do {
		entry = expect_done(b, buffer);
		if (entry.flags & FI_RECV && entry.len) {
			assert_int_equal(((uint8_t *)entry.buf - buffer) % LEN, 0);
			assert_memory_equal(entry.buf, sent, LEN);
			received++;
		}
	} while (!(entry.flags & FI_MULTI_RECV));
	assert_int_equal(received, 3);
	for (int i = 0; i < 5; i++)
		expect_done(a, a);
	expect_nothing(b);
}

static void unexpected__large_messages_stay_with_their_sender(void **state)
{
	enum {
		COUNT = 64,
		LEN = 16 << 20
	};
	uint8_t *sent = patterned(LEN, 1), *got = blank(LEN);
	struct node *a, *b;

	pair_open(&(struct wants){ .msg_order = FI_ORDER_SAS }, &a, &b);
	for (int i = 0; i < COUNT; i++)
		post(a, fi_tsend(a->ep, sent, LEN, nullptr, PEER, i, sent + i));
	expect_working(a, PEER, b);
	assert_int_equal(counter_of(b, "rx_deferred"), COUNT);
	expect_nothing(a);
	assert_ok(fi_trecv(b->ep, got, LEN, nullptr, PEER, 7, 0, got));
	expect_done(b, got);
	expect_done(a, sent + 7);
	assert_memory_equal(got, sent, LEN);
	/* Closing gives the others up, rather than waiting for their receives. */
	node_close(a);
}

static void unexpected__small_messages_are_capped_and_block_nothing(void **state)
{
	enum {
		LEN = 8192,
		COUNT_MAX = 65536
	};
	uint8_t *sent = patterned(LEN, 1), *got = blank(LEN);
	uint64_t count = 0;
	struct node *a, *b;

	pair_open(&(struct wants){ .msg_order = FI_ORDER_SAS }, &a, &b);
	while (!counter_of(b, "rx_deferred")) {
		require(count < COUNT_MAX);
		for (int i = 0; i < 256; i++, count++)
			post(a, fi_tinject(a->ep, sent, LEN, PEER, count));
		await_counter(b, "rx_unexpected", count);
	}
	expect_working(a, PEER, b);
	for (uint64_t tag = 0; tag < count; tag++) {
		got[tag % LEN] ^= 1;
		assert_ok(fi_trecv(b->ep, got, LEN, nullptr, PEER, 0, ~0ULL, got));
		assert_int_equal(expect_done(b, got).tag, tag);
		assert_true(!memcmp(got, sent, LEN));
	}
}

/* What the receiver will not keep stays in the sender's memory, which must not fill up instead. */
static void inject__is_slowed_by_a_backlog_but_never_stopped(void **state)
{
	enum {
		LEN = 8192,
		BATCH = 256,
		COUNT_MAX = 256 * UET_MIB / LEN
	};
	uint8_t *sent = patterned(LEN, 1), *got = blank(LEN);
	uint64_t count = 0;
	struct node *a, *b;
	ssize_t ret;

	pair_open(&(struct wants){ .msg_order = FI_ORDER_SAS }, &a, &b);
	while (!(ret = fi_tinject(a->ep, sent, LEN, PEER, 0))) {
		require(++count < COUNT_MAX);
		/* So the limit on transmits in flight is never the reason. */
		if (!(count % BATCH))
			await_counter(b, "rx_unexpected", count);
	}
	assert_fails(ret, FI_EAGAIN);
	assert_ok(fi_trecv(b->ep, got, LEN, nullptr, PEER, 1, 0, got));
	post(a, fi_tinject(a->ep, sent, LEN, PEER, 1));
	expect_done(b, got);
	assert_memory_equal(got, sent, LEN);
	node_close(b);
}

/* The sender's last messages wait for company, and then it makes no call at all. */
static void send_and_compute(uint64_t flags)
{
	enum {
		COUNT = 3
	};
	struct node *a, *b;

	pair_open(&(struct wants){ .msg_order = FI_ORDER_SAS }, &a, &b);
	/* Its progress thread sleeps in one way just after a call, and in another after a rest. */
	for (useconds_t rest_us = 0; rest_us < 100000; rest_us = 4 * rest_us + 100) {
		usleep(rest_us);
		/* Or else the first send would find that a poll is overdue, and leave with it. */
		expect_nothing(a);
		for (uint64_t i = 0; i < COUNT; i++)
			assert_ok(fi_sendmsg(a->ep, &(struct fi_msg){ .data = i },
					     FI_REMOTE_CQ_DATA | flags));
		for (uint64_t i = 0; i < COUNT; i++) {
			assert_ok(fi_recv(b->ep, nullptr, 0, nullptr, FI_ADDR_UNSPEC, b));
			assert_int_equal(expect_done(b, b).data, i);
		}
		for (int i = 0; i < COUNT; i++)
			expect_done(a, nullptr);
	}
}

static void gathered_messages__leave_with_no_further_call(void **state)
{
	for (int shm = 0; shm < 2; shm++) {
		assert_ok(setenv("FI_UET_SHM", shm ? "on" : "off", 1));
		send_and_compute(0);
		send_and_compute(FI_MORE);
	}
}

#define HUGE_LEN (4 * UET_GIB + WINDOW)

static void tsend__carries_more_than_4_gib(void **state)
{
	uint8_t *sent = map_huge(HUGE_LEN), *got = map_huge(HUGE_LEN);
	struct node *a, *b;

	memcpy(sent, patterned(WINDOW, 1), WINDOW);
	memcpy(sent + 4 * UET_GIB, patterned(WINDOW, 2), WINDOW);
	pair_open(&(struct wants){ .msg_order = FI_ORDER_SAS }, &a, &b);
	send_into(a, sent, HUGE_LEN - 1, b, got, HUGE_LEN, true);
	await_bytes(b, HUGE_LEN - 1);
	assert_int_equal(expect_done(b, b).len, HUGE_LEN - 1);
	expect_done(a, a);
	assert_true(counter_of(b, "rx_bytes") >= HUGE_LEN - 1);
	assert_memory_equal(got, sent, WINDOW);
	assert_memory_equal(got + 4 * UET_GIB, sent + 4 * UET_GIB, WINDOW - 1);
	assert_int_equal(got[HUGE_LEN - 1], 0);
	munmap(sent, HUGE_LEN);
	munmap(got, HUGE_LEN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		API_TEST(tsend__without_order_is_rud),
		API_TEST(tsend__with_order_is_rod),
		API_TEST(tsendmsg__with_match_complete_waits_for_the_receive),
		API_TEST(sendv__gathers_and_scatters),
		API_TEST(sendmsg__takes_no_buffer_at_all),
		API_TEST(inject__copies_and_is_counted_but_not_queued),
		API_TEST(post__refuses_bad_operations_and_carries_on),
		API_TEST(recv__ignores_its_source_without_directed_recv),
		API_TEST(trecv__truncates_without_overrun_and_carries_on),
		API_TEST(cancel__completes_a_receive_exactly_once),
		API_TEST(trecvmsg__peeks_claims_and_discards),
		API_TEST(recvmsg__releases_a_multi_receive_buffer_once_after_its_last_message),
		API_TEST(unexpected__large_messages_stay_with_their_sender),
		API_TEST(unexpected__small_messages_are_capped_and_block_nothing),
		API_TEST(tsend__carries_more_than_4_gib),
		API_TEST(inject__is_slowed_by_a_backlog_but_never_stopped),
		API_TEST(gathered_messages__leave_with_no_further_call),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
