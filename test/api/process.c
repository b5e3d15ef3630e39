/* SPDX-License-Identifier: BSD-2-Clause */
/* What happens at fork and at exit. */
#include "test/api/fixture.h"

#include <limits.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs @body in a child, which then leaves by exit() so that libfabric unloads us. */
static pid_t run_child(void (*body)(void *arg), void *arg)
{
	pid_t child;
	int status;

	(void)fflush(nullptr);
	child = fork();
	require(child >= 0);
	if (!child) {
		/* Or else a failure would go on to run the remaining tests in the child too. */
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		body(arg);
		exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	return child;
}

static void use_and_close(void *arg)
{
	const struct node *node = arg;
	struct fid *waited = &node->cq->fid;
	struct fi_cq_err_entry error = {};
	struct fi_cq_tagged_entry entry;

	assert_fails(fi_inject(node->ep, nullptr, 0, PEER), FI_EOPBADSTATE);
	assert_fails(fi_cq_read(node->cq, &entry, 1), FI_EOPBADSTATE);
	assert_fails(fi_cq_readerr(node->cq, &error, 0), FI_EOPBADSTATE);
	assert_fails(fi_trywait(node->fabric, &waited, 1), FI_EOPBADSTATE);
	assert_ok(fi_close(&node->ep->fid));
	assert_ok(fi_close(&node->cq->fid));
	assert_ok(fi_close(&node->domain->fid));
}

static void fork__child_cannot_disturb_its_parent(void **state)
{
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	expect_working(a, PEER, b);
	run_child(use_and_close, a);
	expect_working(a, PEER, b);
	expect_working(b, PEER, a);
	assert_int_equal(counter_of(b, "rx_unexpected") + counter_of(b, "peers_failed"), 0);
}

static void wait_for_event(void *eq)
{
	uint32_t event;

	assert_fails(fi_eq_sread(eq, &event, nullptr, 0, 1, 0), FI_EOPBADSTATE);
}

static void fork__child_cannot_wait_on_an_inherited_event_queue(void **state)
{
	struct node *node = node_open(&(struct wants){});
	struct fid_eq *eq;

	assert_ok(fi_eq_open(node->fabric, &(struct fi_eq_attr){ .wait_obj = FI_WAIT_UNSPEC }, &eq,
			     nullptr));
	run_child(wait_for_event, eq);
	assert_ok(fi_close(&eq->fid));
}

static void exchange_and_close_one(void *arg)
{
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	expect_working(a, PEER, b);
	expect_working(b, PEER, a);
	node_close(a);
}

static void stats_file__sums_closed_and_abandoned_endpoints(void **state)
{
	char dir[] = "/tmp/uet-stats-XXXXXX", path[PATH_MAX], host[HOST_NAME_MAX + 1],
	     text[4096] = "";
	FILE *file;
	pid_t child;

	require(mkdtemp(dir) && !gethostname(host, sizeof(host)));
	(void)snprintf(path, sizeof(path), "%s/%%h-%%p-100%%%%.json", dir);
	assert_ok(setenv("FI_UET_STATS_FILE", path, 1));
	child = run_child(exchange_and_close_one, nullptr);
	(void)snprintf(path, sizeof(path), "%s/%s-%d-100%%.json", dir, host, child);
	file = fopen(path, "re");
	require(file && fread(text, 1, sizeof(text) - 1, file));
	assert_ok(fclose(file));
	assert_ok(unlink(path));
	assert_ok(rmdir(dir));
	assert_contains(text,
			"{\n  \"backend\": \"udp\",\n  \"tx_bytes\": 22,\n  \"rx_bytes\": 22,\n");
	assert_contains(text, "0\n}\n");
}

static void stats_file__that_cannot_be_written_stops_start_up(void **state)
{
	struct fid_fabric *fabric;
	struct fi_info *info;

	assert_ok(setenv("FI_UET_STATS_FILE", "/no/such/place.json", 1));
	assert_ok(fi_getinfo(API_VERSION, nullptr, nullptr, 0, nullptr, &info));
	stderr_capture();
	assert_fails(fi_fabric(info->fabric_attr, &fabric, nullptr), FI_EINVAL);
	assert_contains(stderr_captured(),
			"FI_UET_STATS_FILE=\"/no/such/place.json\" cannot be written");
	fi_freeinfo(info);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		API_TEST(fork__child_cannot_disturb_its_parent),
		API_TEST(fork__child_cannot_wait_on_an_inherited_event_queue),
		API_TEST(stats_file__sums_closed_and_abandoned_endpoints),
		API_TEST(stats_file__that_cannot_be_written_stops_start_up),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
