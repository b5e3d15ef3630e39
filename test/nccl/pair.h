/* SPDX-License-Identifier: BSD-2-Clause */
/* Two communicators in one process, on loopback, and connections from the one to the other. */
#pragma once

#include "test/nccl/client.h"
#include "test/unit/unit.h"

#define PAIR_TEST(test) cmocka_unit_test_setup_teardown(test, pair_set_up, pair_tear_down)
#define assert_ok(call) assert_int_equal(call, 0)
#define assert_warned(text) assert_true(log_warnings_with(text))

/* Their traffic classes differ, so each has an endpoint and a thread of its own. */
extern struct net near, far;

struct link {
	void *sender, *receiver; /* near's and far's */
};

int pair_set_up(void **state);
int pair_tear_down(void **state);

/* These return NCCL's result, and fail the test if there is none in a minute. */
int await_connect(const struct net *net, void *handle, void **sender);
int await_request(void *request, int *len);

void *await_accept(const struct net *net, void *listener);
struct link link_between(const struct net *from, const struct net *to);
struct link link_open(void);

void *post_send(const struct link *link, void *buffer, size_t len);
void *post_receive(const struct link *link, void *buffer, size_t len);
void expect_done(void *request, size_t len);
/* Carries one checked message. */
void expect_working(const struct link *link);

/* Memory that lasts as long as the test: zeroed, or filled with a pattern. */
char *blank(size_t len);
char *patterned(size_t len, uint64_t seed);
