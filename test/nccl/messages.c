/* SPDX-License-Identifier: BSD-2-Clause */
/* Matching, sizes, placement and progress. */
#include "test/nccl/pair.h"
#include "test/system/pattern.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#define LINE_WORDS 16

static void matching__is_by_posting_order_across_small_and_large(void **state)
{
	static const size_t lens[] = { UET_MIB, 8, 0, 300001, 64 * UET_KIB };
	void *sends[REQUESTS_MAX], *receives[REQUESTS_MAX];
	struct link link = link_open();
	char *got[REQUESTS_MAX];

	for (size_t i = 0; i < REQUESTS_MAX; i++)
		sends[i] = post_send(&link, patterned(lens[i % 5], i), lens[i % 5]);
	/* So the last small one has arrived before any receive is posted. */
	expect_done(sends[REQUESTS_MAX - 1], 8);
	for (size_t i = 0; i < REQUESTS_MAX; i++) {
		got[i] = blank(UET_MIB + 1);
		receives[i] = post_receive(&link, got[i], UET_MIB + 1);
	}
	for (size_t i = REQUESTS_MAX; i--;) {
		expect_done(receives[i], lens[i % 5]);
		assert_true(pattern_matches(got[i], lens[i % 5], i));
		assert_int_equal(got[i][lens[i % 5]], 0);
		if (i)
			expect_done(sends[i - 1], lens[(i - 1) % 5]);
	}
}

static void empty_message__takes_a_receive_and_needs_no_address(void **state)
{
	struct link link = link_open();
	void *nowhere = (void *)8;
	void *first = post_receive(&link, nullptr, 0), *second = post_receive(&link, nowhere, 0);

	expect_done(post_send(&link, nowhere, 0), 0);
	assert_ok(await_request(post_send(&link, nullptr, 0), nullptr));
	expect_done(first, 0);
	expect_done(second, 0);
	expect_working(&link);
}

static void request_past_the_limit__is_put_off_and_consumes_nothing(void **state)
{
	struct link link = link_open();
	void *receives[REQUESTS_MAX], *request;

	for (size_t i = 0; i < REQUESTS_MAX; i++)
		receives[i] = post_receive(&link, nullptr, 0);
	assert_ok(net_receive(&far, link.receiver, nullptr, 0, nullptr, &request));
	assert_null(request);
	for (size_t i = 0; i < REQUESTS_MAX; i++) {
		expect_done(post_send(&link, nullptr, 0), 0);
		expect_done(receives[i], 0);
	}
	expect_working(&link);
}

static void progress__needs_no_call_from_either_side(void **state)
{
	const size_t len = 8 * UET_MIB;
	char *sent = patterned(len, 1), *got = blank(len);
	struct link link = link_open();
	void *request = post_send(&link, sent, len);

	expect_done(post_receive(&link, got, len), len);
	expect_done(request, len);
	request = post_receive(&link, got, len);
	expect_done(post_send(&link, sent, len), len);
	expect_done(request, len);
	assert_true(pattern_matches(got, len, 1));
}

static void send_larger_than_its_receive__fails_that_connection_alone(void **state)
{
	static const size_t lens[] = { 1001, 4 * UET_MIB };
	struct link other = link_open();

	for (size_t i = 0; i < UET_ARRAY_SIZE(lens); i++) {
		char *sent = patterned(lens[i], 1), *got = blank(lens[i]);
		struct link link = link_open();
		void *request;
		int result;

		log_clear();
		post_send(&link, sent, lens[i]);
		assert_int_equal(await_request(post_receive(&link, got, 1000), nullptr),
				 INVALID_USAGE);
		assert_warned(i ? "of 1000 bytes was sent 4194304 bytes"
				: "of 1000 bytes was sent 1001 bytes");
		assert_memory_equal(got + 1000, blank(lens[i]), lens[i] - 1000);

		result = net_send(&near, link.sender, patterned(UET_MIB, 1), UET_MIB, nullptr,
				  &request);
		assert_int_equal(result ? result : await_request(request, nullptr), INVALID_USAGE);
		assert_warned("larger than its receive");
	}
	expect_working(&other);
}

static void gpu_memory_and_groups__are_refused_by_name(void **state)
{
	int (*receive)(void *, int, void *, void *, void *, void *, void *, void **) =
		far.table[SLOT_RECEIVE];
	struct link link = link_open();
	void *region, *request = &request;

	assert_int_equal(net_register(&near, link.sender, (void *)4096, 64, GPU_MEMORY, &region),
			 INTERNAL_ERROR);
	assert_warned("GPU memory");
	assert_int_equal(receive(link.receiver, 2, blank(16), blank(16), blank(8), blank(16),
				 nullptr, &request),
			 INTERNAL_ERROR);
	assert_null(request);
	assert_warned("2 buffers");
	expect_working(&link);
}

static void send_too_long_to_report__is_refused(void **state)
{
	struct link link = link_open();
	void *request;

	assert_int_equal(net_send(&near, link.sender, &link, 2 * UET_GIB, nullptr, &request),
			 INVALID_USAGE);
	assert_warned("2147483648 bytes");
}

static struct link bystander;
static void *bystanders_request;

static void post_as_bystander(void)
{
	assert_ok(net_send(&near, bystander.sender, nullptr, 0, nullptr, &bystanders_request));
}

/* A connection's failure is logged with its device's lock held. */
static void request_on_a_busy_device__is_put_off_and_consumes_nothing(void **state)
{
	struct link link = link_open();
	void *request;

	bystander = link_open();
	bystanders_request = &bystander;
	log_on_warning = post_as_bystander;
	assert_int_equal(net_send(&near, link.sender, &link, 2 * UET_GIB, nullptr, &request),
			 INVALID_USAGE);
	log_on_warning = nullptr;
	assert_null(bystanders_request);
	expect_working(&bystander);
}

struct gpu {
	const uint64_t *words;
	size_t lines, early_flags;
};

/* Reads each line the moment that its flag is up. ThreadSanitizer sees any unordered store. */
static void *poll_like_a_gpu(void *argument)
{
	struct gpu *gpu = argument;

	for (size_t line = 0; line < gpu->lines; line++) {
		const uint64_t *words = gpu->words + line * LINE_WORDS;

		while (!__atomic_load_n(&words[LINE_WORDS - 1], __ATOMIC_ACQUIRE))
			sched_yield();
		for (size_t i = 0; i < LINE_WORDS; i++)
			gpu->early_flags +=
				words[i] != pattern_word(3, (line * LINE_WORDS + i) * 8);
	}
	return nullptr;
}

static void ll128_line__is_whole_once_its_flag_is_up(void **state)
{
	static const size_t lens[] = { 128, 200 * UET_KIB, 600 * UET_KIB };
	struct link link = link_open();

	for (size_t i = 0; i < 2 * UET_ARRAY_SIZE(lens); i++) {
		size_t len = lens[i / 2];
		char *got = blank(len);
		struct gpu gpu = { .words = (void *)got, .lines = len / 128 };
		bool send_first = i % 2;
		void *send, *receive;
		pthread_t thread;

		assert_ok(pthread_create(&thread, nullptr, poll_like_a_gpu, &gpu));
		receive = send_first ? nullptr : post_receive(&link, got, len);
		send = post_send(&link, patterned(len, 3), len);
		if (send_first) {
			usleep(10000);
			receive = post_receive(&link, got, len);
		}
		expect_done(send, len);
		expect_done(receive, len);
		assert_ok(pthread_join(thread, nullptr));
		assert_int_equal(gpu.early_flags, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PAIR_TEST(matching__is_by_posting_order_across_small_and_large),
		PAIR_TEST(empty_message__takes_a_receive_and_needs_no_address),
		PAIR_TEST(request_past_the_limit__is_put_off_and_consumes_nothing),
		PAIR_TEST(progress__needs_no_call_from_either_side),
		PAIR_TEST(send_larger_than_its_receive__fails_that_connection_alone),
		PAIR_TEST(gpu_memory_and_groups__are_refused_by_name),
		PAIR_TEST(send_too_long_to_report__is_refused),
		PAIR_TEST(request_on_a_busy_device__is_put_off_and_consumes_nothing),
		PAIR_TEST(ll128_line__is_whole_once_its_flag_is_up),
	};

	return cmocka_run_group_tests_name("messages", tests, nullptr, nullptr);
}
