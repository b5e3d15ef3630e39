/* SPDX-License-Identifier: BSD-2-Clause */
/* Keys and JobIDs between endpoints of one host, where shared memory is at hand. */
#include "test/api/fixture.h"

#include <fcntl.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEY_DIGITS 64

/* Gives the nodes that open from now on a key of one repeated digit; or none, for 0. */
static void use_key(char digit)
{
	int fd = memfd_create("key", MFD_CLOEXEC);
	char text[KEY_DIGITS], path[32];

	memset(text, digit, sizeof(text));
	require(fd >= 0 && !fchmod(fd, S_IRUSR) && write(fd, text, sizeof(text)) == sizeof(text));
	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	assert_ok(digit ? setenv("FI_UET_KEY_FILE", path, 1) : unsetenv("FI_UET_KEY_FILE"));
}

static void same_key__talks_through_shared_memory(void **state)
{
	uint64_t deadline_ns = patience_deadline_ns();
	struct node *a, *b;

	use_key('a');
	assert_ok(setenv("FI_UET_SHM", "on", 1));
	pair_open(&(struct wants){}, &a, &b);
	while (MIN(counter_of(a, "rx_shm_packets"), counter_of(b, "rx_shm_packets")) < 10) {
		require(uet_monotonic_ns() < deadline_ns);
		expect_working(a, PEER, b);
		expect_working(b, PEER, a);
	}
	assert_int_equal(counter_of(b, "rx_unauthentic") + counter_of(b, "rx_malformed"), 0);
}

/* Returns what was said on standard error. */
static const char *expect_no_talk(struct node *from, struct node *to, const char *counter)
{
	fi_addr_t dest = node_insert(from, node_name(to));
	int context;

	stderr_capture();
	assert_ok(fi_recv(to->ep, nullptr, 0, nullptr, FI_ADDR_UNSPEC, nullptr));
	assert_ok(fi_send(from->ep, nullptr, 0, nullptr, dest, &context));
	expect_error(from, &context, FI_ETIMEDOUT);
	await_counter(to, counter, 1);
	expect_nothing(to);
	return stderr_captured();
}

static void other_key_or_none__fails_and_both_sides_say_why(void **state)
{
	static const struct {
		char sender, receiver;
		const char *logged, *suggested;
	} cases[] = {
		{ 'a', 'b', "its sender has another key", "that rank has another key or none" },
		{ 'a', 0, "FI_UET_KEY_FILE is not set here", "that rank has another key or none" },
		{ 0, 'a', "it is not encrypted", "only that rank has a key" },
	};

	assert_ok(setenv("FI_UET_SHM", "on", 1));
	assert_ok(setenv("FI_UET_TIMEOUT", "200ms", 1));
	for (size_t i = 0; i < UET_ARRAY_SIZE(cases); i++) {
		struct node *sender;
		const char *said;

		use_key(cases[i].sender);
		sender = node_open(&(struct wants){});
		use_key(cases[i].receiver);
		said = expect_no_talk(sender, node_open(&(struct wants){}), "rx_unauthentic");
		assert_contains(said, cases[i].logged);
		assert_contains(said, cases[i].suggested);
	}
}

static void auth_key__is_the_job_id(void **state)
{
	struct node *by_setting, *by_domain, *by_endpoint;

	assert_ok(setenv("FI_UET_JOB_ID", "0x616263", 1));
	by_setting = node_open(&(struct wants){});
	assert_ok(setenv("FI_UET_JOB_ID", "7", 1));
	by_domain = node_open(&(struct wants){ .domain_auth_key = "abc" });
	by_endpoint = node_open(&(struct wants){ .domain_auth_key = "xyz", .ep_auth_key = "abc" });
	expect_working(by_domain, node_insert(by_domain, node_name(by_setting)), by_setting);
	expect_working(by_endpoint, node_insert(by_endpoint, node_name(by_setting)), by_setting);
	assert_ok(setenv("FI_UET_TIMEOUT", "200ms", 1));
	expect_no_talk(node_open(&(struct wants){ .ep_auth_key = "abd" }), by_domain, "rx_foreign");
}

/*
 * The program has used OpenSSL first, so OpenSSL is cleaned up before our endpoint drains. The
 * message is long enough that draining it opens more sockets.
 */
static void exit__drains_after_openssl_has_gone(void **state)
{
	static uint8_t message[4 * UET_MIB];
	struct sockaddr_in name;
	struct node *receiver;
	int channel[2], status;
	pid_t child;

	use_key('a');
	require(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel));
	(void)fflush(nullptr);
	child = fork();
	if (!child) {
		struct node *sender;

		setenv("CMOCKA_TEST_ABORT", "1", 1);
		require(OPENSSL_init_crypto(0, nullptr));
		sender = node_open(&(struct wants){});
		require(read(channel[0], &name, sizeof(name)) == sizeof(name));
		assert_ok(fi_send(sender->ep, message, sizeof(message), nullptr,
				  node_insert(sender, name), nullptr));
		exit(0);
	}
	receiver = node_open(&(struct wants){});
	name = node_name(receiver);
	assert_ok(fi_recv(receiver->ep, message, sizeof(message), nullptr, FI_ADDR_UNSPEC, &name));
	require(write(channel[1], &name, sizeof(name)) == sizeof(name));
	require(waitpid(child, &status, 0) == child && !close(channel[0]) && !close(channel[1]));
	assert_int_equal(status, 0);
	expect_done(receiver, &name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		/* First, while this process has not used OpenSSL. */
		API_TEST(exit__drains_after_openssl_has_gone),
		API_TEST(same_key__talks_through_shared_memory),
		API_TEST(other_key_or_none__fails_and_both_sides_say_why),
		API_TEST(auth_key__is_the_job_id),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
