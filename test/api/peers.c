/* SPDX-License-Identifier: BSD-2-Clause */
/* Peers that leave, die, dawdle, restart or come in numbers. */
#include "test/api/fixture.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

static ssize_t send_confirmed(struct node *node, fi_addr_t dest, void *context)
{
	return fi_sendmsg(node->ep, &(struct fi_msg){ .addr = dest, .context = context },
			  FI_TRANSMIT_COMPLETE);
}

static void close__delivers_the_last_sends(void **state)
{
	enum {
		COUNT = 500,
		LEN = 4000
	};
	uint8_t *sent = patterned(COUNT + LEN, 1), *got = blank(LEN);
	struct node *a, *b;

	pair_open(&(struct wants){ .msg_order = FI_ORDER_SAS }, &a, &b);
	for (int i = 0; i < COUNT; i++)
		post(a, fi_inject(a->ep, sent + i, LEN, PEER));
	node_close(a);
	for (int i = 0; i < COUNT; i++) {
		assert_ok(fi_recv(b->ep, got, LEN, nullptr, PEER, got));
		expect_done(b, got);
		assert_memory_equal(got, sent + i, LEN);
	}
}

static void dead_peer__fails_its_operations_by_name_and_no_others(void **state)
{
	struct sockaddr_in name;
	int fd = silent_socket(&name);
	char dead_text[32], own_text[32];
	struct fi_cq_err_entry error;
	const char *said;
	struct node *a, *b;

	assert_ok(setenv("FI_UET_TIMEOUT", "2s", 1));
	pair_open(&(struct wants){}, &a, &b);
	(void)snprintf(dead_text, sizeof(dead_text), "127.0.0.1:%u", ntohs(name.sin_port));
	(void)snprintf(own_text, sizeof(own_text), "127.0.0.1:%u", ntohs(node_name(a).sin_port));
	stderr_capture();
	assert_ok(send_confirmed(a, node_insert(a, name), &name));
	expect_working(a, PEER, b);
	error = expect_error(a, &name, FI_ETIMEDOUT);
	said = stderr_captured();
	assert_contains(said, dead_text);
	assert_contains(said, own_text);
	assert_contains(fi_cq_strerror(a->cq, error.prov_errno, error.err_data, nullptr, 0),
			dead_text);
	expect_working(a, PEER, b);
	assert_int_equal(counter_of(a, "peers_failed"), 1);
	close(fd);
}

static void slow_peer__is_not_taken_for_dead(void **state)
{
	uint8_t *sent = patterned(4 * UET_MIB, 1), *got = blank(4 * UET_MIB);
	struct node *a, *b;

	assert_ok(setenv("FI_UET_TIMEOUT", "2s", 1));
	pair_open(&(struct wants){}, &a, &b);
	assert_ok(fi_send(a->ep, sent, 4 * UET_MIB, nullptr, PEER, sent));
	usleep(4500 * 1000);
	assert_ok(fi_recv(b->ep, got, 4 * UET_MIB, nullptr, PEER, got));
	expect_done(b, got);
	expect_done(a, sent);
	assert_memory_equal(got, sent, 4 * UET_MIB);
	assert_int_equal(counter_of(a, "peers_failed"), 0);
}

static void restarted_peer__gets_nothing_meant_for_its_predecessor(void **state)
{
	struct node *a, *b;
	char port[8];

	assert_ok(setenv("FI_UET_TIMEOUT", "2s", 1));
	pair_open(&(struct wants){}, &a, &b);
	expect_working(a, PEER, b);
	(void)snprintf(port, sizeof(port), "%u", ntohs(node_name(b).sin_port));
	node_close(b);
	b = node_open(&(struct wants){ .port = port });
	stderr_capture();
	assert_ok(send_confirmed(a, PEER, a));
	expect_error(a, a, 0);
	stderr_captured();
	assert_true(counter_of(b, "rx_foreign") + counter_of(b, "rx_stale") > 0);
	assert_int_equal(counter_of(b, "rx_unexpected"), 0);
	expect_working(a, node_insert(a, node_name(b)), b);
}

static void other_job__is_counted_and_dropped(void **state)
{
	struct node *a, *b;

	assert_ok(setenv("FI_UET_JOB_ID", "1", 1));
	b = node_open(&(struct wants){});
	assert_ok(setenv("FI_UET_JOB_ID", "2", 1));
	assert_ok(setenv("FI_UET_TIMEOUT", "200ms", 1));
	a = node_open(&(struct wants){});
	stderr_capture();
	assert_ok(send_confirmed(a, node_insert(a, node_name(b)), a));
	expect_error(a, a, 0);
	stderr_captured();
	await_counter(b, "rx_foreign", 1);
	assert_int_equal(counter_of(b, "rx_unexpected"), 0);
}

static size_t open_descriptors(void)
{
	DIR *dir = opendir("/proc/self/fd");
	size_t count = 0;

	require(dir);
	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}

static void many_peers__cost_no_descriptors(void **state)
{
	enum {
		COUNT = 16
	};
	struct node *nodes[COUNT];
	size_t before;

	/* Spraying opens sockets as traffic grows, but those are the process's, not a peer's. */
	assert_ok(setenv("FI_UET_PATHS", "4", 1));
	for (int i = 0; i < COUNT; i++)
		nodes[i] = node_open(&(struct wants){});
	before = open_descriptors();
	for (int from = 0; from < COUNT; from++)
		for (int to = 0; to < COUNT; to++)
			expect_working(nodes[from], node_insert(nodes[from], node_name(nodes[to])),
				       nodes[to]);
	assert_true(open_descriptors() <= before + 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		API_TEST(close__delivers_the_last_sends),
		API_TEST(dead_peer__fails_its_operations_by_name_and_no_others),
		API_TEST(slow_peer__is_not_taken_for_dead),
		API_TEST(restarted_peer__gets_nothing_meant_for_its_predecessor),
		API_TEST(other_job__is_counted_and_dropped),
		API_TEST(many_peers__cost_no_descriptors),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
