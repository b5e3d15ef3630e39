/* SPDX-License-Identifier: BSD-2-Clause */
/* Making connections, and every way of ending them. */
#include "test/nccl/pair.h"
#include "test/system/pattern.h"

#include <glob.h>
#include <malloc.h>
#include <sys/mman.h>

static size_t count_files(const char *pattern)
{
	glob_t files;
	size_t count;

	assert_ok(glob(pattern, 0, nullptr, &files));
	count = files.gl_pathc;
	globfree(&files);
	return count;
}

/* Posts a send that cannot finish unasked, and returns how it ends. */
static int result_of_long_send(const struct link *link)
{
	void *request;
	int result = net_send(&near, link->sender, blank(UET_MIB), UET_MIB, nullptr, &request);

	return result ? result : await_request(request, nullptr);
}

static void connect__to_itself_waits_for_no_accept(void **state)
{
	struct link link = link_between(&near, &near);

	expect_working(&link);
}

static void connection__has_no_thread_socket_or_large_buffer(void **state)
{
	enum {
		COUNT = 500
	};
	struct link link = link_open();
	size_t threads, files, heap_bytes;

	expect_working(&link);
	threads = count_files("/proc/self/task/*");
	files = count_files("/proc/self/fd/*");
	heap_bytes = mallinfo2().uordblks;
	for (int i = 0; i < COUNT; i++)
		link = link_open();
	assert_true(count_files("/proc/self/task/*") <= threads);
	/* The endpoints may have opened more of the sockets that they spray from. */
	assert_true(count_files("/proc/self/fd/*") <= files + 64);
	assert_true(mallinfo2().uordblks <= heap_bytes + 8 * UET_KIB * COUNT);
	expect_working(&link);
}

static void expect_refused(char *handle, const char *cause)
{
	void *sender = handle;

	log_clear();
	assert_int_equal(net_connect(&near, 0, handle, &sender), INVALID_USAGE);
	assert_null(sender);
	assert_warned(cause);
	assert_ok(net_close(&near, SLOT_CLOSE_SENDER, nullptr));
}

static void foreign_handle__is_refused_at_once(void **state)
{
	struct link other = link_open();
	char handle[HANDLE_BYTES];
	void *listener;

	expect_refused(blank(HANDLE_BYTES), "another network plugin");
	expect_refused(patterned(HANDLE_BYTES, 1), "another network plugin");
	assert_ok(net_listen(&far, 0, handle, &listener));
	handle[8] ^= 0x40;
	expect_refused(handle, "same release");
	expect_working(&other);
}

static void bad_device_or_traffic_class__is_refused_by_name(void **state)
{
	struct net net = { .table = near.table, .version = 11, .traffic_class = 106 };
	char handle[HANDLE_BYTES];
	void *listener;

	assert_int_equal(net_listen(&near, 1, handle, &listener), INTERNAL_ERROR);
	assert_warned("no device 1");
	assert_ok(net_init(&net));
	assert_int_equal(net_listen(&net, 0, handle, &listener), INVALID_USAGE);
	assert_null(listener);
	assert_warned("traffic class 106 is not a DSCP");
	assert_ok(net_finalize(&net));
}

static void closed_listener__fails_its_sender(void **state)
{
	char handle[HANDLE_BYTES];
	struct link link = {}, other = link_open();
	void *listener;

	assert_ok(net_listen(&far, 0, handle, &listener));
	assert_ok(net_close(&far, SLOT_CLOSE_LISTENER, listener));
	assert_ok(await_connect(&near, handle, &link.sender));
	/* Its refusal leaves when the receiving process next calls. */
	expect_working(&other);
	assert_int_equal(result_of_long_send(&link), REMOTE_ERROR);
	assert_warned("no longer listening");
}

static void messages_sent_before_a_close__can_still_be_received(void **state)
{
	struct link link = link_open(), other = link_open();
	char *got = blank(100);
	void *request;

	expect_done(post_send(&link, patterned(100, 1), 100), 100);
	assert_ok(net_close(&near, SLOT_CLOSE_SENDER, link.sender));
	expect_working(&other);
	expect_done(post_receive(&link, got, 100), 100);
	assert_true(pattern_matches(got, 100, 1));
	assert_int_equal(log_warnings_with(""), 0);

	if (!net_receive(&far, link.receiver, got, 100, nullptr, &request))
		assert_int_equal(await_request(request, nullptr), REMOTE_ERROR);
	assert_warned("closed it, after 1 whole messages");
}

static void abort_in_flight(bool by_sender)
{
	const size_t len = 16 * UET_MIB;
	char *doomed =
		mmap(nullptr, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct link link = link_open(), other = link_open();
	void *comm = by_sender ? link.sender : link.receiver;
	void *region, *mine, *theirs;
	bool done;

	assert_ok(net_register(&near, comm, doomed, len, HOST_MEMORY, &region));
	assert_ok((by_sender ? net_send : net_receive)(&near, comm, doomed, len, region, &mine));
	(by_sender ? post_receive : post_send)(&link, blank(len), len);
	/* A second message, which the one who aborts never gets to. */
	theirs = (by_sender ? post_receive : post_send)(&link, blank(UET_MIB), UET_MIB);
	assert_ok(net_test(&near, theirs, &done, nullptr));

	assert_ok(net_deregister(&near, comm, region));
	assert_ok(mprotect(doomed, len, PROT_NONE));
	expect_working(&other);
	assert_ok(net_close(&near, by_sender ? SLOT_CLOSE_SENDER : SLOT_CLOSE_RECEIVER, comm));
	assert_int_equal(await_request(theirs, nullptr), REMOTE_ERROR);
	assert_warned("127.0.0.1");
	expect_working(&other);
	assert_ok(munmap(doomed, len));
}

static void deregister__fences_a_send_in_flight(void **state)
{
	abort_in_flight(true);
}

static void deregister__fences_a_receive_in_flight(void **state)
{
	abort_in_flight(false);
}

static void deregister__spares_an_overlapping_region(void **state)
{
	struct link link = link_open();
	void *first, *second, *request;
	char *got = blank(100);

	assert_ok(net_register(&far, link.receiver, got, 100, HOST_MEMORY, &first));
	assert_ok(net_register(&far, link.receiver, got, 100, HOST_MEMORY, &second));
	assert_ok(net_receive(&far, link.receiver, got, 100, second, &request));
	assert_ok(net_deregister(&far, link.receiver, first));
	expect_done(post_send(&link, patterned(100, 1), 100), 100);
	expect_done(request, 100);
}

/* Together they are more than the provider keeps, so a leak would leave a send waiting. */
static void unread_messages__are_dropped_and_match_no_newer_connection(void **state)
{
	const size_t len = 256 * UET_KIB;
	char *sent = patterned(len, 1);
	struct link link;

	for (int i = 0; i < 10; i++) {
		link = link_open();
		for (int j = 0; j < REQUESTS_MAX; j++)
			expect_done(post_send(&link, sent, len), len);
		if (i % 2)
			assert_ok(net_close(&near, SLOT_CLOSE_SENDER, link.sender));
		assert_ok(net_close(&far, SLOT_CLOSE_RECEIVER, link.receiver));
		if (!(i % 2))
			assert_ok(net_close(&near, SLOT_CLOSE_SENDER, link.sender));
	}
	link = link_open();
	expect_working(&link);
}

static void finalize__reaps_its_own_leftovers_and_no_others(void **state)
{
	struct link other = link_open(), link;
	char handle[HANDLE_BYTES];
	struct net third = far;
	void *listener, *sender;

	assert_ok(net_init(&third));
	link = link_between(&near, &third);
	assert_ok(net_listen(&third, 0, handle, &listener));
	assert_ok(net_connect(&third, 0, handle, &sender));
	assert_ok(net_finalize(&third));
	assert_int_equal(result_of_long_send(&link), REMOTE_ERROR);
	expect_working(&other);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PAIR_TEST(connect__to_itself_waits_for_no_accept),
		PAIR_TEST(connection__has_no_thread_socket_or_large_buffer),
		PAIR_TEST(foreign_handle__is_refused_at_once),
		PAIR_TEST(bad_device_or_traffic_class__is_refused_by_name),
		PAIR_TEST(closed_listener__fails_its_sender),
		PAIR_TEST(messages_sent_before_a_close__can_still_be_received),
		PAIR_TEST(deregister__fences_a_send_in_flight),
		PAIR_TEST(deregister__fences_a_receive_in_flight),
		PAIR_TEST(deregister__spares_an_overlapping_region),
		PAIR_TEST(unread_messages__are_dropped_and_match_no_newer_connection),
		PAIR_TEST(finalize__reaps_its_own_leftovers_and_no_others),
	};

	return cmocka_run_group_tests_name("connections", tests, nullptr, nullptr);
}
