/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/api/fixture.h"

#include <arpa/inet.h>

static struct sockaddr_in name_of(uint32_t nth)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(4793),
				     .sin_addr = { htonl(INADDR_LOOPBACK + nth) } };
}

static void expect_entry(struct fid_av *av, fi_addr_t index, const char *text)
{
	struct sockaddr_in name;
	char printed[64];
	size_t len = sizeof(name);

	assert_ok(fi_av_lookup(av, index, &name, &len));
	len = sizeof(printed);
	assert_string_equal(fi_av_straddr(av, &name, printed, &len), text);
	assert_int_equal(len, strlen(text) + 1);
}

static void av_insert__numbers_many_unaligned_names_in_order(void **state)
{
	enum {
		COUNT = 100000
	};
	struct node *node = node_open(&(struct wants){});
	uint8_t *names = blank(COUNT * sizeof(struct sockaddr_in) + 1) + 1;
	fi_addr_t *indices = (void *)blank(COUNT * sizeof(*indices));

	for (uint32_t i = 0; i < COUNT; i++) {
		const struct sockaddr_in name = name_of(i);

		memcpy(names + i * sizeof(name), &name, sizeof(name));
	}
	assert_int_equal(fi_av_insert(node->av, names, COUNT, indices, 0, nullptr), COUNT);
	for (size_t i = 0; i < COUNT; i++)
		assert_int_equal(indices[i], i);
	expect_entry(node->av, COUNT - 1, "fi_sockaddr_in://127.1.134.160:4793");
}

static void av_insert__skips_bad_names_and_says_which(void **state)
{
	struct node *node = node_open(&(struct wants){});
	struct sockaddr_in names[4] = { name_of(0), {}, name_of(1), name_of(2) };
	fi_addr_t indices[4];
	int errors[4];

	names[2].sin_port = 0;
	assert_int_equal(fi_av_insert(node->av, names, 4, indices, FI_SYNC_ERR, errors), 2);
	assert_memory_equal(errors, ((int[]){ 0, FI_EINVAL, FI_EINVAL, 0 }), sizeof(errors));
	assert_memory_equal(indices, ((fi_addr_t[]){ 0, FI_ADDR_NOTAVAIL, FI_ADDR_NOTAVAIL, 1 }),
			    sizeof(indices));
	assert_fails(fi_av_insert(node->av, names, 1, nullptr, FI_PEEK, nullptr), FI_EBADFLAGS);
}

static void av_insert__reports_through_an_event_queue(void **state)
{
	struct node *node = node_open(&(struct wants){});
	const struct sockaddr_in names[2] = { name_of(0) };
	struct fi_eq_err_entry error = {};
	struct fi_eq_entry entry;
	struct fid_eq *eq;
	struct fid_av *av;
	uint32_t event;

	assert_ok(fi_eq_open(node->fabric, &(struct fi_eq_attr){}, &eq, nullptr));
	assert_ok(
		fi_av_open(node->domain, &(struct fi_av_attr){ .flags = FI_EVENT }, &av, nullptr));
	assert_fails(fi_av_insert(av, names, 2, nullptr, 0, node), FI_ENOEQ);
	assert_ok(fi_av_bind(av, &eq->fid, 0));
	assert_ok(fi_av_insert(av, names, 2, nullptr, 0, node));

	assert_fails(fi_eq_read(eq, &event, &entry, sizeof(entry), 0), FI_EAVAIL);
	assert_int_equal(fi_eq_readerr(eq, &error, 0), sizeof(error));
	assert_int_equal(error.err, FI_EINVAL);
	assert_int_equal(error.data, 1);
	assert_int_equal(fi_eq_read(eq, &event, &entry, sizeof(entry), 0), sizeof(entry));
	assert_int_equal(event, FI_AV_COMPLETE);
	assert_memory_equal(&entry, (&(struct fi_eq_entry){ &av->fid, node, 1 }), sizeof(entry));
	assert_fails(fi_close(&eq->fid), FI_EBUSY);
	assert_ok(fi_close(&av->fid));
	assert_ok(fi_close(&eq->fid));
}

static void av_insertsym__counts_through_hosts_and_ports(void **state)
{
	struct node *node = node_open(&(struct wants){});

	assert_int_equal(
		fi_av_insertsym(node->av, "127.0.0.255", 2, "5000", 2, nullptr, 0, nullptr), 4);
	expect_entry(node->av, 1, "fi_sockaddr_in://127.0.0.255:5001");
	expect_entry(node->av, 2, "fi_sockaddr_in://127.0.1.0:5000");
	assert_int_equal(fi_av_insertsym(node->av, "127.0.0.1", 1, "65535", 3, nullptr, 0, nullptr),
			 1);
	assert_int_equal(fi_av_insertsvc(node->av, "localhost", "9", nullptr, 0, nullptr), 1);
	expect_entry(node->av, 5, "fi_sockaddr_in://127.0.0.1:9");
}

static void av_insertsvc__reaches_a_printed_name(void **state)
{
	struct node *a = node_open(&(struct wants){}), *b = node_open(&(struct wants){});
	const struct sockaddr_in name = node_name(b);
	char text[64];
	size_t len = sizeof(text);

	fi_av_straddr(a->av, &name, text, &len);
	assert_int_equal(fi_av_insertsvc(a->av, text, nullptr, nullptr, 0, nullptr), 1);
	expect_working(a, PEER, b);
}

static void av_lookup__fills_a_short_buffer_and_gives_the_size(void **state)
{
	struct node *node = node_open(&(struct wants){});
	const struct sockaddr_in name = name_of(0);
	uint8_t *got = blank(sizeof(name));
	size_t len = 4;

	assert_ok(fi_av_lookup(node->av, node_insert(node, name), got, &len));
	assert_int_equal(len, sizeof(name));
	assert_memory_equal(got, &name, 4);
	assert_int_equal(got[4], 0);
	assert_fails(fi_av_lookup(node->av, 1, got, &len), FI_EINVAL);
}

static void av_remove__frees_the_lowest_index_first(void **state)
{
	struct node *node = node_open(&(struct wants){});
	fi_addr_t removed[] = { 3, 1 };

	for (uint32_t i = 0; i < 5; i++)
		node_insert(node, name_of(i));
	assert_ok(fi_av_remove(node->av, removed, 2, 0));
	assert_fails(fi_av_remove(node->av, removed, 1, 0), FI_EINVAL);
	assert_fails(fi_inject(node->ep, nullptr, 0, 3), FI_EINVAL);
	assert_int_equal(node_insert(node, name_of(7)), 1);
	assert_int_equal(node_insert(node, name_of(8)), 3);
	assert_int_equal(node_insert(node, name_of(9)), 5);
}

static void av_remove__leaves_traffic_in_flight_alone(void **state)
{
	uint8_t *sent = patterned(4 * UET_MIB, 1), *got = blank(4 * UET_MIB);
	fi_addr_t peer = PEER;
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	assert_ok(fi_send(a->ep, sent, 4 * UET_MIB, nullptr, PEER, sent));
	assert_ok(fi_av_remove(a->av, &peer, 1, 0));
	assert_ok(fi_recv(b->ep, got, 4 * UET_MIB, nullptr, PEER, got));
	assert_ok(fi_av_remove(b->av, &peer, 1, 0));
	expect_done(b, got);
	expect_done(a, sent);
	assert_memory_equal(got, sent, 4 * UET_MIB);
	expect_working(a, node_insert(a, node_name(b)), b);
}

static void av_insert__after_a_message_lets_it_match(void **state)
{
	struct node *a = node_open(&(struct wants){}), *b = node_open(&(struct wants){});
	fi_addr_t other = node_insert(b, node_name(b)), source;
	struct fi_cq_tagged_entry entry;
	char got[6];

	assert_ok(fi_tinject(a->ep, "early", 6, node_insert(a, node_name(b)), 7));
	await_counter(b, "rx_unexpected", 1);
	assert_ok(fi_trecv(b->ep, nullptr, 0, nullptr, other, 7, 0, &other));
	assert_ok(fi_trecv(b->ep, got, sizeof(got), nullptr, node_insert(b, node_name(a)), 7, 0,
			   got));
	assert_int_equal(fi_cq_sreadfrom(b->cq, &entry, 1, &source, nullptr, PATIENCE_MS), 1);
	assert_ptr_equal(entry.op_context, got);
	assert_int_equal(source, 1);
	assert_string_equal(got, "early");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		API_TEST(av_insert__numbers_many_unaligned_names_in_order),
		API_TEST(av_insert__skips_bad_names_and_says_which),
		API_TEST(av_insert__reports_through_an_event_queue),
		API_TEST(av_insertsym__counts_through_hosts_and_ports),
		API_TEST(av_insertsvc__reaches_a_printed_name),
		API_TEST(av_lookup__fills_a_short_buffer_and_gives_the_size),
		API_TEST(av_remove__frees_the_lowest_index_first),
		API_TEST(av_remove__leaves_traffic_in_flight_alone),
		API_TEST(av_insert__after_a_message_lets_it_match),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
