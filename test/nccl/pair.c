/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/nccl/pair.h"

#include "test/system/pattern.h"

#include <unistd.h>

#define PATIENCE_NS (60 * UET_SECOND)

struct net near, far;

static void *allocations[256];
static size_t allocation_count;

int pair_set_up(void **state)
{
	near = (struct net){ .table = net_load(net_built_plugin(), 11, nullptr), .version = 11 };
	far = near;
	far.traffic_class = 1;
	log_clear();
	/* Shared memory would hide the network. */
	return setenv("FI_UET_SHM", "off", 0) || setenv("FI_UET_IFACE", "lo", 1) ||
	       net_init(&near) || net_init(&far);
}

int pair_tear_down(void **state)
{
	int result = net_finalize(&near) | net_finalize(&far);

	while (allocation_count)
		free(allocations[--allocation_count]);
	return result;
}

static void wait_a_little(uint64_t start_ns)
{
	require(uet_monotonic_ns() - start_ns < PATIENCE_NS);
	usleep(20);
}

int await_connect(const struct net *net, void *handle, void **sender)
{
	uint64_t start_ns = uet_monotonic_ns();
	int result;

	while (!(result = net_connect(net, 0, handle, sender)) && !*sender)
		wait_a_little(start_ns);
	return result;
}

int await_request(void *request, int *len)
{
	uint64_t start_ns = uet_monotonic_ns();
	bool done;
	int result;

	while (!(result = net_test(&near, request, &done, len)) && !done)
		wait_a_little(start_ns);
	assert_true(!result || !done);
	return result;
}

void *await_accept(const struct net *net, void *listener)
{
	uint64_t start_ns = uet_monotonic_ns();
	void *receiver;

	for (;; wait_a_little(start_ns)) {
		assert_ok(net_accept(net, listener, &receiver));
		if (receiver)
			return receiver;
	}
}

/* The sender connects before the receiver has called accept even once. */
struct link link_between(const struct net *from, const struct net *to)
{
	char handle[HANDLE_BYTES];
	struct link link;
	void *listener;

	assert_ok(net_listen(to, 0, handle, &listener));
	assert_ok(await_connect(from, handle, &link.sender));
	link.receiver = await_accept(to, listener);
	assert_ok(net_close(to, SLOT_CLOSE_LISTENER, listener));
	return link;
}

struct link link_open(void)
{
	return link_between(&near, &far);
}

void *post_send(const struct link *link, void *buffer, size_t len)
{
	void *request;

	assert_ok(net_send(&near, link->sender, buffer, len, nullptr, &request));
	require(request);
	return request;
}

void *post_receive(const struct link *link, void *buffer, size_t len)
{
	void *request;

	assert_ok(net_receive(&far, link->receiver, buffer, len, nullptr, &request));
	require(request);
	return request;
}

void expect_done(void *request, size_t len)
{
	int carried = -1;

	assert_ok(await_request(request, &carried));
	assert_int_equal(carried, len);
}

void expect_working(const struct link *link)
{
	const size_t len = 20000;
	char *got = blank(len);
	void *receive = post_receive(link, got, len);

	expect_done(post_send(link, patterned(len, 7), len), len);
	expect_done(receive, len);
	assert_true(pattern_matches(got, len, 7));
}

char *blank(size_t len)
{
	require(allocation_count < UET_ARRAY_SIZE(allocations));
	allocations[allocation_count] = calloc(1, MAX(len, 1));
	require(allocations[allocation_count]);
	return allocations[allocation_count++];
}

char *patterned(size_t len, uint64_t seed)
{
	char *buffer = blank(len);

	pattern_fill(buffer, len, seed);
	return buffer;
}
