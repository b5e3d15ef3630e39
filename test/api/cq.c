/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/api/fixture.h"

#include <stdio.h>

/* Queues one success on @node, which knows itself as PEER. */
static void complete_one(struct node *node, void *context)
{
	uint64_t before = fi_cntr_read(node->cntr);

	assert_ok(fi_trecv(node->ep, nullptr, 0, nullptr, FI_ADDR_UNSPEC, 5, 0, context));
	post(node, fi_tinjectdata(node->ep, nullptr, 0, 9, PEER, 5));
	assert_ok(fi_cntr_wait(node->cntr, before + 1, PATIENCE_MS));
}

static void fail_one(struct node *node, void *context)
{
	assert_ok(fi_recv(node->ep, nullptr, 0, nullptr, FI_ADDR_UNSPEC, context));
	assert_ok(fi_cancel(&node->ep->fid, context));
	(void)fi_cntr_readerr(node->cntr);
}

static struct node *loner_open(enum fi_cq_format format)
{
	struct node *node = node_open(&(struct wants){ .cq_format = format, .counted = FI_RECV });

	node_insert(node, node_name(node));
	return node;
}

static void cq_read__writes_exactly_each_format(void **state)
{
	static const size_t sizes[] = {
		[FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
		[FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
		[FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
		[FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry),
	};

	for (size_t format = FI_CQ_FORMAT_CONTEXT; format <= FI_CQ_FORMAT_TAGGED; format++) {
		struct node *node = loner_open(format);
		const struct fi_cq_tagged_entry entry = { .op_context = node,
							  .flags = FI_TAGGED | FI_RECV |
								   FI_REMOTE_CQ_DATA,
							  .data = 9,
							  .tag = 5 };
		uint8_t got[3 * sizeof(entry)];

		memset(got, 0xee, sizeof(got));
		complete_one(node, node);
		complete_one(node, node);
		assert_int_equal(fi_cq_read(node->cq, got, 3), 2);
		assert_memory_equal(got, &entry, sizes[format]);
		assert_memory_equal(got + sizes[format], &entry, sizes[format]);
		assert_int_equal(got[2 * sizes[format]], 0xee);
	}
}

static void cq_read__loses_nothing_and_keeps_errors_in_place(void **state)
{
	enum {
		RUNS = 20,
		RUN = 99
	};
	struct node *node = loner_open(FI_CQ_FORMAT_CONTEXT);
	uint8_t *contexts = blank(RUNS * (RUN + 1));
	struct fi_cq_err_entry error = {};
	struct fi_cq_entry entries[2 * RUN];

	for (size_t i = 0; i < RUNS * (RUN + 1); i++)
		(i % (RUN + 1) < RUN ? complete_one : fail_one)(node, contexts + i);
	for (size_t run = 0; run < RUNS; run++) {
		assert_fails(fi_cq_readerr(node->cq, &error, 0), FI_EAGAIN);
		assert_int_equal(fi_cq_read(node->cq, entries, 2 * RUN), RUN);
		for (size_t i = 0; i < RUN; i++)
			assert_ptr_equal(entries[i].op_context, contexts++);
		expect_error(node, contexts++, FI_ECANCELED);
	}
	expect_nothing(node);
}

static struct fi_cq_err_entry truncate_one(struct node *node, void *err_data, size_t err_data_size)
{
	struct fi_cq_err_entry error = { .err_data = err_data, .err_data_size = err_data_size };
	struct fi_cq_tagged_entry entry;

	assert_ok(fi_recv(node->ep, nullptr, 0, nullptr, FI_ADDR_UNSPEC, node));
	post(node, fi_inject(node->ep, "long", 4, PEER));
	assert_fails(fi_cq_sread(node->cq, &entry, 1, nullptr, PATIENCE_MS), FI_EAVAIL);
	assert_int_equal(fi_cq_readerr(node->cq, &error, 0), 1);
	return error;
}

static void cq_readerr__respects_the_callers_error_data(void **state)
{
	struct node *node = loner_open(FI_CQ_FORMAT_TAGGED);
	const struct sockaddr_in name = node_name(node);
	uint8_t *roomy = blank(64), *small = blank(3);
	struct fi_cq_err_entry error = truncate_one(node, roomy, 64);

	assert_ptr_equal(error.err_data, roomy);
	assert_int_equal(error.err_data_size, sizeof(name));
	assert_memory_equal(roomy, &name, offsetof(struct sockaddr_in, sin_zero));

	error = truncate_one(node, small, 3);
	assert_int_equal(error.err_data_size, 0);
	assert_int_equal(small[3], 0);
	assert_string_equal(fi_cq_strerror(node->cq, error.prov_errno, error.err_data, nullptr, 0),
			    "the message was longer than the receive buffer");
}

static void cq_readerr__with_no_peer_follows_no_pointer(void **state)
{
	struct node *node = loner_open(FI_CQ_FORMAT_TAGGED);
	struct fi_cq_err_entry error = { .err_data = (void *)1, .err_data_size = SIZE_MAX };
	struct fi_cq_tagged_entry entry;

	fail_one(node, node);
	assert_fails(fi_cq_read(node->cq, &entry, 1), FI_EAVAIL);
	assert_int_equal(fi_cq_readerr(node->cq, &error, 0), 1);
	assert_int_equal(error.err_data_size, 0);
	assert_string_equal(fi_cq_strerror(node->cq, error.prov_errno, error.err_data, nullptr, 0),
			    fi_strerror(FI_ECANCELED));
}

static void cq_strerror__names_the_peer_and_the_cause(void **state)
{
	struct node *node = loner_open(FI_CQ_FORMAT_TAGGED);
	struct fi_cq_err_entry error = truncate_one(node, nullptr, 0);
	char expected[128], text[128];

	(void)snprintf(expected, sizeof(expected),
		       "peer 127.0.0.1:%u: the message was longer than the receive buffer",
		       ntohs(node_name(node).sin_port));
	assert_ptr_equal(
		fi_cq_strerror(node->cq, error.prov_errno, error.err_data, text, sizeof(text)),
		text);
	assert_string_equal(text, expected);
	assert_string_equal(fi_cq_strerror(node->cq, error.prov_errno, error.err_data, text, 5),
			    "peer");
}

static fi_addr_t source_of_message(struct node *from, fi_addr_t dest, struct fid_ep *to,
				   struct fid_cq *cq)
{
	struct fi_cq_tagged_entry entry;
	fi_addr_t source;

	assert_ok(fi_recv(to, nullptr, 0, nullptr, FI_ADDR_UNSPEC, nullptr));
	post(from, fi_inject(from->ep, nullptr, 0, dest));
	assert_int_equal(fi_cq_sreadfrom(cq, &entry, 1, &source, nullptr, PATIENCE_MS), 1);
	return source;
}

static void cq_readfrom__asks_the_receiving_endpoints_own_av(void **state)
{
	struct node *a, *b;
	struct sockaddr_in name;
	size_t len = sizeof(name);
	fi_addr_t user_id = 77, second_dest;
	struct fid_ep *second;
	struct fid_av *av;

	pair_open(&(struct wants){ .caps = FI_MSG | FI_SOURCE }, &a, &b);
	assert_ok(fi_av_open(b->domain, &(struct fi_av_attr){ .type = FI_AV_MAP }, &av, nullptr));
	assert_ok(fi_endpoint(b->domain, b->info, &second, nullptr));
	assert_ok(fi_ep_bind(second, &av->fid, 0));
	assert_ok(fi_ep_bind(second, &b->cq->fid, FI_TRANSMIT | FI_RECV));
	assert_ok(fi_enable(second));
	assert_ok(fi_getname(&second->fid, &name, &len));
	second_dest = node_insert(a, name);

	assert_int_equal(source_of_message(a, second_dest, second, b->cq), FI_ADDR_NOTAVAIL);
	name = node_name(a);
	assert_int_equal(fi_av_insert(av, &name, 1, &user_id, FI_AV_USER_ID, nullptr), 1);
	assert_int_equal(source_of_message(a, second_dest, second, b->cq), 77);
	assert_int_equal(source_of_message(a, PEER, b->ep, b->cq), PEER);
	assert_ok(fi_close(&second->fid));
	assert_ok(fi_close(&av->fid));
}

static void cq_readerr__gives_a_stranger_an_address_that_works(void **state)
{
	struct node *a = node_open(&(struct wants){});
	struct node *b = node_open(&(struct wants){ .caps = FI_MSG | FI_SOURCE | FI_SOURCE_ERR });
	struct fi_cq_err_entry error;
	char got[6];

	assert_ok(fi_recv(b->ep, got, sizeof(got), nullptr, FI_ADDR_UNSPEC, got));
	assert_ok(fi_inject(a->ep, "hello", 6, node_insert(a, node_name(b))));
	error = expect_error(b, got, FI_EADDRNOTAVAIL);
	assert_int_equal(error.len, 6);
	assert_string_equal(got, "hello");
	assert_int_equal(fi_av_insert(b->av, error.err_data, 1, nullptr, 0, nullptr), 1);
	assert_int_equal(source_of_message(a, PEER, b->ep, b->cq), PEER);
	expect_working(b, PEER, a);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		API_TEST(cq_read__writes_exactly_each_format),
		API_TEST(cq_read__loses_nothing_and_keeps_errors_in_place),
		API_TEST(cq_readerr__respects_the_callers_error_data),
		API_TEST(cq_readerr__with_no_peer_follows_no_pointer),
		API_TEST(cq_strerror__names_the_peer_and_the_cause),
		API_TEST(cq_readfrom__asks_the_receiving_endpoints_own_av),
		API_TEST(cq_readerr__gives_a_stranger_an_address_that_works),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
