/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/api/fixture.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#define SHORT_WAIT_MS 30

static bool readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) == 1;
}

static int trywait(struct node *node, struct fid *fid)
{
	return fi_trywait(node->fabric, &fid, 1);
}

/* A lower bound holds however slow the machine is. */
static void expect_full_wait(uint64_t *start_ns)
{
	assert_true(uet_monotonic_ns() - *start_ns >= SHORT_WAIT_MS * UET_MS);
	*start_ns = uet_monotonic_ns();
}

static void blocking_calls__wait_their_whole_time_despite_traffic(void **state)
{
	struct fi_cq_tagged_entry entry;
	struct node *a, *b;
	struct fid_wait *set;
	struct fid_eq *eq;
	uint64_t start_ns;
	uint32_t event;

	pair_open(&(struct wants){}, &a, &b);
	assert_ok(fi_eq_open(b->fabric, &(struct fi_eq_attr){ .wait_obj = FI_WAIT_UNSPEC }, &eq,
			     nullptr));
	assert_ok(fi_wait_open(b->fabric, &(struct fi_wait_attr){ .wait_obj = FI_WAIT_UNSPEC },
			       &set));
	assert_ok(fi_inject(a->ep, nullptr, 0, PEER));
	start_ns = uet_monotonic_ns();
	assert_fails(fi_cq_sread(b->cq, &entry, 1, nullptr, SHORT_WAIT_MS), FI_EAGAIN);
	expect_full_wait(&start_ns);
	assert_fails(fi_cntr_wait(b->cntr, 1, SHORT_WAIT_MS), FI_ETIMEDOUT);
	expect_full_wait(&start_ns);
	assert_fails(fi_eq_sread(eq, &event, &entry, sizeof(entry), SHORT_WAIT_MS, 0), FI_EAGAIN);
	expect_full_wait(&start_ns);
	assert_fails(fi_wait(set, SHORT_WAIT_MS), FI_ETIMEDOUT);
	expect_full_wait(&start_ns);
	assert_fails(fi_cntr_wait(b->cntr, 1, 0), FI_ETIMEDOUT);
	await_counter(b, "rx_unexpected", 1);
	assert_ok(fi_close(&eq->fid));
	assert_ok(fi_close(&set->fid));
}

static void *signal_soon(void *cq)
{
	usleep(SHORT_WAIT_MS * 1000);
	fi_cq_signal(cq);
	return nullptr;
}

static void cq_signal__ends_one_wait_whether_before_or_during(void **state)
{
	struct node *node = node_open(&(struct wants){});
	struct fi_cq_tagged_entry entry;
	uint64_t start_ns;
	pthread_t thread;

	assert_ok(fi_cq_signal(node->cq));
	assert_fails(fi_cq_sread(node->cq, &entry, 1, nullptr, -1), FI_EAGAIN);
	start_ns = uet_monotonic_ns();
	assert_ok(pthread_create(&thread, nullptr, signal_soon, node->cq));
	assert_fails(fi_cq_sread(node->cq, &entry, 1, nullptr, -1), FI_EAGAIN);
	expect_full_wait(&start_ns);
	assert_ok(pthread_join(thread, nullptr));
}

static void trywait__arms_the_descriptor_of_a_queue(void **state)
{
	struct node *a, *b;
	int fd;

	pair_open(&(struct wants){}, &a, &b);
	assert_ok(fi_control(&b->cq->fid, FI_GETWAIT, &fd));
	for (int round = 0; round < 3; round++) {
		assert_ok(fi_recv(b->ep, nullptr, 0, nullptr, FI_ADDR_UNSPEC, b));
		assert_ok(trywait(b, &b->cq->fid));
		assert_false(readable(fd, 0));
		assert_ok(fi_inject(a->ep, nullptr, 0, PEER));
		assert_true(readable(fd, PATIENCE_MS));
		assert_fails(trywait(b, &b->cq->fid), FI_EAGAIN);
		expect_done(b, b);
	}
	assert_fails(trywait(b, &b->av->fid), FI_EINVAL);
}

static void trywait__tells_of_each_change_of_a_counter_once(void **state)
{
	struct node *node = node_open(&(struct wants){});
	int fd;

	assert_ok(fi_control(&node->cntr->fid, FI_GETWAIT, &fd));
	assert_ok(trywait(node, &node->cntr->fid));
	assert_ok(fi_cntr_add(node->cntr, 2));
	assert_true(readable(fd, 0));
	assert_fails(trywait(node, &node->cntr->fid), FI_EAGAIN);
	assert_ok(trywait(node, &node->cntr->fid));
	assert_false(readable(fd, 0));
}

static void cntr_wait__ends_at_a_failure_that_was_not_yet_read(void **state)
{
	struct node *node = node_open(&(struct wants){ .counted = FI_RECV });

	assert_ok(fi_cntr_set(node->cntr, 5));
	assert_ok(fi_cntr_seterr(node->cntr, 2));
	assert_ok(fi_cntr_adderr(node->cntr, 1));
	assert_ok(fi_cntr_wait(node->cntr, 5, 0));
	assert_fails(fi_cntr_wait(node->cntr, 6, 0), FI_ETIMEDOUT);
	assert_ok(fi_recv(node->ep, nullptr, 0, nullptr, FI_ADDR_UNSPEC, node));
	assert_ok(fi_cancel(&node->ep->fid, node));
	assert_fails(fi_cntr_wait(node->cntr, 6, PATIENCE_MS), FI_EAVAIL);
	assert_fails(fi_cntr_wait(node->cntr, 6, 0), FI_ETIMEDOUT);
	assert_int_equal(fi_cntr_readerr(node->cntr), 4);
	assert_int_equal(fi_cntr_read(node->cntr), 5);
}

static void eq_read__returns_what_was_written_whole_or_not_at_all(void **state)
{
	struct node *node = node_open(&(struct wants){});
	struct fid_eq *eq;
	uint32_t event;
	char got[8];
	int fd;

	assert_ok(fi_eq_open(node->fabric,
			     &(struct fi_eq_attr){ .flags = FI_WRITE, .wait_obj = FI_WAIT_FD }, &eq,
			     nullptr));
	assert_ok(fi_control(&eq->fid, FI_GETWAIT, &fd));
	assert_ok(trywait(node, &eq->fid));
	assert_int_equal(fi_eq_write(eq, 42, "event", 6, 0), 6);
	assert_true(readable(fd, 0));
	assert_fails(fi_eq_readerr(eq, &(struct fi_eq_err_entry){}, 0), FI_EAGAIN);
	assert_fails(fi_eq_read(eq, &event, got, 5, 0), FI_ETOOSMALL);
	assert_int_equal(fi_eq_read(eq, &event, got, sizeof(got), FI_PEEK), 6);
	assert_int_equal(fi_eq_sread(eq, &event, got, sizeof(got), -1, 0), 6);
	assert_int_equal(event, 42);
	assert_string_equal(got, "event");
	assert_fails(fi_eq_read(eq, &event, got, sizeof(got), 0), FI_EAGAIN);
	assert_ok(fi_close(&eq->fid));
}

static void wait__wakes_for_any_member_of_its_set(void **state)
{
	struct node *a = node_open(&(struct wants){}),
		    *b = node_open(&(struct wants){ .disabled = true });
	struct fid_cntr *cntr;
	struct fid_wait *set;
	struct fid_cq *cq;
	struct fi_wait_pollfd fds = { .fd = &(struct pollfd){} };

	assert_ok(fi_wait_open(b->fabric, &(struct fi_wait_attr){ .wait_obj = FI_WAIT_POLLFD },
			       &set));
	assert_ok(fi_cq_open(b->domain,
			     &(struct fi_cq_attr){ .wait_obj = FI_WAIT_SET, .wait_set = set }, &cq,
			     nullptr));
	assert_ok(fi_cntr_open(b->domain,
			       &(struct fi_cntr_attr){ .wait_obj = FI_WAIT_SET, .wait_set = set },
			       &cntr, nullptr));
	assert_ok(fi_ep_bind(b->ep, &cntr->fid, FI_RECV));
	assert_ok(fi_enable(b->ep));
	assert_fails(fi_control(&set->fid, FI_GETWAIT, &fds), FI_ETOOSMALL);
	assert_ok(fi_control(&set->fid, FI_GETWAIT, &fds));

	assert_ok(fi_recv(b->ep, nullptr, 0, nullptr, FI_ADDR_UNSPEC, b));
	assert_ok(fi_inject(a->ep, nullptr, 0, node_insert(a, node_name(b))));
	assert_ok(fi_wait(set, PATIENCE_MS));
	assert_int_equal(fi_cntr_read(cntr), 1);
	assert_ok(trywait(b, &set->fid));
	assert_false(readable(fds.fd->fd, 0));
	assert_ok(fi_cq_signal(cq));
	assert_true(readable(fds.fd->fd, 0));
	assert_ok(fi_wait(set, 0));

	assert_fails(fi_close(&set->fid), FI_EBUSY);
	assert_ok(fi_close(&b->ep->fid));
	b->ep = nullptr;
	assert_ok(fi_close(&cq->fid));
	assert_ok(fi_close(&cntr->fid));
	assert_ok(fi_close(&set->fid));
}

static void poll__reports_members_in_turn(void **state)
{
	struct node *node = node_open(&(struct wants){ .counted = FI_RECV });
	struct fid_poll *set;
	void *ready[2];

	assert_ok(fi_poll_open(node->domain, &(struct fi_poll_attr){}, &set));
	assert_ok(fi_poll_add(set, &node->cq->fid, 0));
	assert_ok(fi_poll_add(set, &node->cntr->fid, 0));
	assert_fails(fi_poll_add(set, &node->av->fid, 0), FI_EINVAL);
	assert_int_equal(fi_poll(set, ready, 2), 0);

	assert_ok(fi_recv(node->ep, nullptr, 0, nullptr, FI_ADDR_UNSPEC, node));
	assert_ok(fi_inject(node->ep, nullptr, 0, node_insert(node, node_name(node))));
	assert_ok(fi_cntr_wait(node->cntr, 1, PATIENCE_MS));
	assert_int_equal(fi_poll(set, &ready[0], 1), 1);
	assert_int_equal(fi_poll(set, &ready[1], 1), 1);
	assert_ptr_equal(ready[0], &node->cq);
	assert_ptr_equal(ready[1], &node->cntr);
	assert_int_equal(fi_poll(set, ready, 2), 1);
	assert_ok(fi_poll_del(set, &node->cq->fid, 0));
	assert_int_equal(fi_poll(set, ready, 2), 0);
	assert_ok(fi_close(&set->fid));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		API_TEST(blocking_calls__wait_their_whole_time_despite_traffic),
		API_TEST(cq_signal__ends_one_wait_whether_before_or_during),
		API_TEST(trywait__arms_the_descriptor_of_a_queue),
		API_TEST(trywait__tells_of_each_change_of_a_counter_once),
		API_TEST(cntr_wait__ends_at_a_failure_that_was_not_yet_read),
		API_TEST(eq_read__returns_what_was_written_whole_or_not_at_all),
		API_TEST(wait__wakes_for_any_member_of_its_set),
		API_TEST(poll__reports_members_in_turn),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
