/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/api/fixture.h"

#include <rdma/fi_collective.h>
#include <unistd.h>

static void getname__says_how_much_room_it_needs(void **state)
{
	struct node *node = node_open(&(struct wants){ .disabled = true });
	size_t len = 0;

	assert_fails(fi_getname(&node->ep->fid, nullptr, &len), FI_ETOOSMALL);
	assert_int_equal(len, sizeof(struct sockaddr_in));
	assert_int_not_equal(node_name(node).sin_port, 0);
}

static void setname__moves_an_endpoint_until_it_is_enabled(void **state)
{
	struct node *a = node_open(&(struct wants){}),
		    *b = node_open(&(struct wants){ .disabled = true });
	struct sockaddr_in chosen;
	int owner = silent_socket(&chosen);

	stderr_capture();
	assert_fails(fi_setname(&b->ep->fid, &chosen, sizeof(chosen)), FI_EADDRINUSE);
	assert_contains(stderr_captured(), "127.0.0.1");
	close(owner);
	assert_ok(fi_setname(&b->ep->fid, &chosen, sizeof(chosen)));
	assert_int_equal(node_name(b).sin_port, chosen.sin_port);
	assert_ok(fi_enable(b->ep));
	assert_fails(fi_setname(&b->ep->fid, &chosen, sizeof(chosen)), FI_EOPBADSTATE);
	/* A chosen port can be reached with no token. */
	expect_working(a, node_insert(a, chosen), b);
}

static void enable__names_what_is_missing(void **state)
{
	struct node *node = node_open(&(struct wants){}), *other = node_open(&(struct wants){});
	struct fid_ep *ep;

	assert_ok(fi_endpoint(node->domain, node->info, &ep, nullptr));
	assert_fails(fi_enable(ep), FI_ENOAV);
	assert_fails(fi_ep_bind(ep, &other->av->fid, 0), FI_EDOMAIN);
	assert_ok(fi_ep_bind(ep, &node->av->fid, 0));
	assert_fails(fi_ep_bind(ep, &node->cq->fid, 0), FI_EBADFLAGS);
	assert_ok(fi_ep_bind(ep, &node->cq->fid, FI_TRANSMIT));
	assert_fails(fi_ep_bind(ep, &node->cq->fid, FI_TRANSMIT), FI_EINVAL);
	assert_fails(fi_enable(ep), FI_ENOCQ);
	assert_fails(fi_recv(ep, nullptr, 0, nullptr, FI_ADDR_UNSPEC, nullptr), FI_EOPBADSTATE);
	assert_ok(fi_ep_bind(ep, &node->cntr->fid, FI_RECV));
	assert_ok(fi_enable(ep));
	assert_fails(fi_ep_bind(ep, &node->cq->fid, FI_RECV), FI_EOPBADSTATE);
	assert_ok(fi_close(&ep->fid));
}

static void close__refuses_what_is_in_use(void **state)
{
	struct node *node = node_open(&(struct wants){ .counted = FI_SEND });

	assert_fails(fi_close(&node->av->fid), FI_EBUSY);
	assert_fails(fi_close(&node->cq->fid), FI_EBUSY);
	assert_fails(fi_close(&node->cntr->fid), FI_EBUSY);
	assert_fails(fi_close(&node->domain->fid), FI_EBUSY);
	assert_fails(fi_close(&node->fabric->fid), FI_EBUSY);
	/* Open MPI closes with receives still posted. */
	assert_ok(fi_recv(node->ep, nullptr, 0, nullptr, FI_ADDR_UNSPEC, node));
}

static void unsupported_calls__say_so(void **state)
{
	struct node *node = node_open(&(struct wants){});
	size_t value, len = sizeof(value);
	struct fid_pep *pep;
	struct fid_ep *ep;
	void *ops;

	assert_fails(fi_getopt(&node->ep->fid, FI_OPT_ENDPOINT, 99, &value, &len), FI_ENOPROTOOPT);
	assert_fails(fi_setopt(&node->ep->fid, FI_OPT_ENDPOINT, 99, &len, len), FI_ENOPROTOOPT);
	assert_fails(fi_open_ops(&node->ep->fid, "other", 0, &ops, nullptr), FI_ENOSYS);
	assert_fails(fi_passive_ep(node->fabric, node->info, &pep, nullptr), FI_ENOSYS);
	assert_fails(fi_scalable_ep(node->domain, node->info, &ep, nullptr), FI_ENOSYS);
	assert_fails(fi_connect(node->ep, nullptr, nullptr, 0), FI_ENOSYS);
	assert_fails(fi_barrier(node->ep, 0, nullptr), FI_ENOSYS);
}

static void alias__has_default_flags_of_its_own(void **state)
{
	uint64_t flags = FI_TRANSMIT;
	struct fid_ep *alias = nullptr;
	struct node *a, *b;

	pair_open(&(struct wants){ .cq_flags = FI_SELECTIVE_COMPLETION }, &a, &b);
	assert_ok(fi_ep_alias(a->ep, &alias, FI_TRANSMIT | FI_COMPLETION));
	require(alias);
	assert_ok(fi_control(&alias->fid, FI_GETOPSFLAG, &flags));
	assert_int_equal(flags, FI_COMPLETION);
	assert_ok(fi_send(a->ep, nullptr, 0, nullptr, PEER, a));
	assert_ok(fi_send(alias, nullptr, 0, nullptr, PEER, alias));
	expect_done(a, alias);
	assert_fails(fi_close(&a->ep->fid), FI_EBUSY);
	assert_ok(fi_close(&alias->fid));

	flags = FI_TRANSMIT | FI_COMPLETION;
	assert_ok(fi_control(&a->ep->fid, FI_SETOPSFLAG, &flags));
	assert_ok(fi_send(a->ep, nullptr, 0, nullptr, PEER, b));
	expect_done(a, b);
}

static void counter_ops__list_every_counter_and_no_other(void **state)
{
	struct fi_uet_counter_ops *ops;
	struct node *a, *b;
	uint64_t value;
	size_t count = 0;

	pair_open(&(struct wants){}, &a, &b);
	assert_ok(fi_open_ops(&a->ep->fid, FI_UET_COUNTER_OPS, 0, (void **)&ops, nullptr));
	for (; ops->name(count); count++) {
		assert_non_null(ops->meaning(count));
		assert_int_equal(counter_of(a, ops->name(count)), 0);
	}
	assert_true(count > 0);
	assert_null(ops->meaning(count));
	assert_fails(ops->read(a->ep, "tx_smiles", &value), FI_ENOENT);
	assert_string_equal(ops->backend(a->ep), "udp");
}

static int tos_of_next_packet(int fd)
{
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr msg = { .msg_control = control, .msg_controllen = sizeof(control) };

	require(recvmsg(fd, &msg, 0) >= 0 && CMSG_FIRSTHDR(&msg));
	return *CMSG_DATA(CMSG_FIRSTHDR(&msg));
}

static void tclass__becomes_the_dscp(void **state)
{
	const uint32_t tclasses[] = { FI_TC_UNSPEC, FI_TC_BULK_DATA, fi_tc_dscp_set(46) };
	const int dscps[] = { 0, 10, 46 };
	struct sockaddr_in name;
	int fd = silent_socket(&name);

	assert_ok(setsockopt(fd, IPPROTO_IP, IP_RECVTOS, &(int){ 1 }, sizeof(int)));
	for (size_t i = 0; i < UET_ARRAY_SIZE(tclasses); i++) {
		struct node *node =
			node_open(&(struct wants){ .type = FI_EP_DGRAM, .tclass = tclasses[i] });

		assert_ok(fi_inject(node->ep, "x", 1, node_insert(node, name)));
		assert_int_equal(tos_of_next_packet(fd) >> 2, dscps[i]);
	}
	close(fd);
}

static void dgram__carries_messages_up_to_its_limit_as_uud(void **state)
{
	struct fi_cq_tagged_entry entry;
	uint8_t *sent, *got;
	struct node *a, *b;
	size_t limit;

	pair_open(&(struct wants){ .type = FI_EP_DGRAM }, &a, &b);
	limit = a->info->ep_attr->max_msg_size;
	sent = patterned(limit + 1, 1);
	got = blank(limit);
	assert_fails(fi_send(a->ep, sent, limit + 1, nullptr, PEER, sent), FI_EMSGSIZE);
	assert_fails(fi_tsend(a->ep, sent, 1, nullptr, PEER, 0, sent), FI_EOPNOTSUPP);
	assert_fails(fi_write(a->ep, sent, 1, nullptr, PEER, 0, 0, sent), FI_EOPNOTSUPP);
	assert_ok(fi_recv(b->ep, got, limit, nullptr, PEER, got));
	assert_ok(fi_senddata(a->ep, sent, limit, nullptr, 99, PEER, sent));
	expect_done(a, sent);
	entry = expect_done(b, got);
	assert_int_equal(entry.len, limit);
	assert_int_equal(entry.data, 99);
	assert_memory_equal(got, sent, limit);
	assert_int_equal(counter_of(a, "tx_uud_packets"), 1);
	assert_int_equal(counter_of(b, "tx_packets"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		API_TEST(getname__says_how_much_room_it_needs),
		API_TEST(setname__moves_an_endpoint_until_it_is_enabled),
		API_TEST(enable__names_what_is_missing),
		API_TEST(close__refuses_what_is_in_use),
		API_TEST(unsupported_calls__say_so),
		API_TEST(alias__has_default_flags_of_its_own),
		API_TEST(counter_ops__list_every_counter_and_no_other),
		API_TEST(tclass__becomes_the_dscp),
		API_TEST(dgram__carries_messages_up_to_its_limit_as_uud),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
