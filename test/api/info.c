/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/api/fixture.h"

#include <arpa/inet.h>

#define COMM (FI_LOCAL_COMM | FI_REMOTE_COMM)

/* Frees @hints. */
static struct fi_info *answer(struct fi_info *hints)
{
	struct fi_info *info;

	assert_ok(fi_getinfo(API_VERSION, nullptr, nullptr, 0, hints, &info));
	fi_freeinfo(hints);
	return info;
}

static void expect_refused(struct fi_info *hints)
{
	struct fi_info *info;

	assert_fails(fi_getinfo(API_VERSION, nullptr, nullptr, 0, hints, &info), FI_ENODATA);
	fi_freeinfo(hints);
}

static void getinfo__lists_rdm_then_dgram_and_nothing_layered(void **state)
{
	struct fi_info *list = answer(nullptr);
	enum fi_ep_type type = FI_EP_RDM;

	assert_int_equal(list->ep_attr->type, FI_EP_RDM);
	for (struct fi_info *info = list; info; info = info->next) {
		assert_string_equal(info->fabric_attr->prov_name, "uet");
		assert_true(info->ep_attr->type == type || info->ep_attr->type == FI_EP_DGRAM);
		type = info->ep_attr->type;
	}
	assert_int_equal(type, FI_EP_DGRAM);
	fi_freeinfo(list);
}

static void getinfo__without_hints_is_the_profile_that_mpis_need(void **state)
{
	const uint64_t caps =
		FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_MULTI_RECV | FI_DIRECTED_RECV | COMM;
	const uint64_t orders = FI_ORDER_SAS | FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW |
				FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW;
	struct fi_info *info = answer(nullptr);

	assert_int_equal(info->caps & (caps | FI_SOURCE_ERR | FI_HMEM), caps);
	assert_int_equal(info->tx_attr->msg_order & orders, orders);
	assert_int_equal(info->mode | info->domain_attr->mr_mode, 0);
	assert_int_equal(info->domain_attr->mr_key_size, 8);
	assert_int_equal(info->domain_attr->cq_data_size, 8);
	assert_int_equal(info->domain_attr->data_progress, FI_PROGRESS_AUTO);
	assert_int_equal(info->domain_attr->max_ep_tx_ctx, 1);
	assert_int_equal(info->ep_attr->mem_tag_format >> 63, 1);
	assert_true(info->ep_attr->max_msg_size > 1024 * UET_GIB);
	assert_string_equal(info->fabric_attr->name, "127.0.0.0/8");
	assert_string_equal(info->domain_attr->name, "lo");
	fi_freeinfo(info);
}

static void getinfo__accepts_its_own_answers_as_hints(void **state)
{
	struct fi_info *list = answer(nullptr);

	for (struct fi_info *info = list; info; info = info->next) {
		struct fi_info *again = answer(fi_dupinfo(info));

		assert_null(again->next);
		assert_int_equal(again->caps, info->caps);
		assert_memory_equal(again->src_addr, info->src_addr, info->src_addrlen);
		fi_freeinfo(again);
	}
	fi_freeinfo(list);
}

static void getinfo__gives_what_is_asked_and_no_more(void **state)
{
	struct fi_info *hints = hints_new(), *info;

	hints->caps = FI_TAGGED | FI_SEND;
	hints->tx_attr->op_flags = FI_COMPLETION | FI_DELIVERY_COMPLETE;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	hints->domain_attr->av_type = FI_AV_MAP;
	hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	hints->ep_attr->mem_tag_format = 0xffff;
	info = answer(hints);
	assert_int_equal(info->caps, FI_TAGGED | FI_SEND | COMM);
	assert_int_equal(info->tx_attr->msg_order | info->rx_attr->msg_order, 0);
	assert_int_equal(info->tx_attr->op_flags, FI_COMPLETION | FI_DELIVERY_COMPLETE);
	assert_int_equal(info->domain_attr->threading, FI_THREAD_DOMAIN);
	assert_int_equal(info->domain_attr->data_progress, FI_PROGRESS_MANUAL);
	assert_int_equal(info->domain_attr->av_type, FI_AV_MAP);
	assert_int_equal(info->domain_attr->mr_mode, 0);
	assert_int_equal(info->ep_attr->mem_tag_format >> 63, 1);
	fi_freeinfo(info);
}

#define EXPECT_REFUSED(field, value)                 \
	do {                                         \
		struct fi_info *hints = hints_new(); \
		hints->field = (value);              \
		expect_refused(hints);               \
	} while (0)

static void getinfo__refuses_what_it_cannot_give(void **state)
{
	EXPECT_REFUSED(caps, FI_TAGGED | FI_HMEM);
	EXPECT_REFUSED(caps, FI_MSG | UINT64_C(1) << 45);
	EXPECT_REFUSED(addr_format, FI_SOCKADDR_IB);
	EXPECT_REFUSED(ep_attr->type, FI_EP_MSG);
	EXPECT_REFUSED(ep_attr->max_msg_size, SIZE_MAX);
	EXPECT_REFUSED(ep_attr->tx_ctx_cnt, FI_SHARED_CONTEXT);
	EXPECT_REFUSED(ep_attr->protocol, FI_PROTO_RXM);
	EXPECT_REFUSED(tx_attr->inject_size, UET_MIB);
	EXPECT_REFUSED(tx_attr->iov_limit, 5);
	EXPECT_REFUSED(tx_attr->op_flags, FI_COMMIT_COMPLETE);
	EXPECT_REFUSED(tx_attr->comp_order, FI_ORDER_DATA);
	EXPECT_REFUSED(tx_attr->tclass, fi_tc_dscp_set(64));
	EXPECT_REFUSED(domain_attr->cq_data_size, 9);
	EXPECT_REFUSED(domain_attr->caps, FI_SHARED_AV);
	EXPECT_REFUSED(domain_attr->name, strdup("elsewhere0"));
	EXPECT_REFUSED(fabric_attr->name, strdup("192.0.2.0/24"));
}

static void getinfo__takes_hints_with_parts_missing(void **state)
{
	const struct fi_info hints = { .caps = FI_RMA };
	struct fi_info *info;

	assert_ok(fi_getinfo(API_VERSION, nullptr, nullptr, 0, &hints, &info));
	assert_int_equal(info->rx_attr->caps, FI_RMA | FI_REMOTE_READ | FI_REMOTE_WRITE);
	fi_freeinfo(info);
}

static void getinfo__answers_each_version_in_its_own_terms(void **state)
{
	const struct {
		uint32_t version;
		int mr_mode;
	} cases[] = {
		{ 0, 0 }, { FI_VERSION(1, 4), 2 }, { FI_VERSION(1, 5), 0 }, { fi_version(), 0 }
	};
	struct fi_info *info;

	for (size_t i = 0; i < UET_ARRAY_SIZE(cases); i++) {
		assert_ok(fi_getinfo(cases[i].version, nullptr, nullptr, 0, nullptr, &info));
		assert_int_equal(info->domain_attr->mr_mode, cases[i].mr_mode);
		fi_freeinfo(info);
	}
}

static void expect_address(const void *name, const char *ip, uint16_t port)
{
	const struct sockaddr_in *v4 = name;

	require(v4);
	assert_string_equal(inet_ntoa(v4->sin_addr), ip);
	assert_int_equal(ntohs(v4->sin_port), port);
}

static void getinfo__reads_node_and_service(void **state)
{
	struct fi_info *info;

	assert_ok(fi_getinfo(API_VERSION, nullptr, "4793", FI_SOURCE, nullptr, &info));
	expect_address(info->src_addr, "127.0.0.1", 4793);
	assert_null(info->dest_addr);
	fi_freeinfo(info);

	assert_ok(fi_getinfo(API_VERSION, "127.0.0.2", "4793", 0, nullptr, &info));
	expect_address(info->src_addr, "127.0.0.1", 0);
	expect_address(info->dest_addr, "127.0.0.2", 4793);
	fi_freeinfo(info);

	assert_ok(fi_getinfo(API_VERSION, "fi_sockaddr_in://127.0.0.3:7", nullptr, 0, nullptr,
			     &info));
	expect_address(info->dest_addr, "127.0.0.3", 7);
	fi_freeinfo(info);

	assert_fails(fi_getinfo(API_VERSION, "192.0.2.1", nullptr, FI_SOURCE, nullptr, &info),
		     FI_ENODATA);
	assert_fails(fi_getinfo(API_VERSION, "127.0.0.1", "70000", 0, nullptr, &info), FI_ENODATA);
	assert_fails(fi_getinfo(API_VERSION, "localhost", "7", FI_NUMERICHOST, nullptr, &info),
		     FI_ENODATA);
}

static void getinfo__reads_a_printed_ipv6_name(void **state)
{
	const struct sockaddr_in6 expected = { .sin6_family = AF_INET6,
					       .sin6_port = htons(7),
					       .sin6_flowinfo = htonl(0x10002),
					       .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	struct fi_info *info;

	if (fi_getinfo(API_VERSION, "::1", nullptr, FI_SOURCE, nullptr, &info)) {
		print_message("loopback has no IPv6 address\n");
		skip();
	}
	fi_freeinfo(info);
	assert_ok(fi_getinfo(API_VERSION, "fi_sockaddr_in6://[::1]:7/0x00010002", nullptr, 0,
			     nullptr, &info));
	assert_int_equal(info->addr_format, FI_SOCKADDR_IN6);
	assert_string_equal(info->fabric_attr->name, "::1/128");
	assert_int_equal(info->dest_addrlen, sizeof(expected));
	assert_memory_equal(info->dest_addr, &expected, sizeof(expected));
	fi_freeinfo(info);
}

static void getinfo__lists_loopback_last_with_remote_comm(void **state)
{
	struct fi_info *hints = hints_new(), *list, *last;

	assert_ok(unsetenv("FI_UET_IFACE"));
	hints->caps = FI_TAGGED | COMM;
	list = answer(hints);
	for (last = list; last->next; last = last->next)
		continue;
	assert_string_equal(last->domain_attr->name, "lo");
	fi_freeinfo(list);
}

static void getinfo__repeats_an_open_fabric_and_domain(void **state)
{
	struct node *node = node_open(&(struct wants){ .caps = FI_TAGGED });
	struct fi_info *hints = hints_new(), *info;

	hints->caps = FI_RMA;
	hints->fabric_attr->fabric = node->fabric;
	hints->domain_attr->domain = node->domain;
	info = answer(hints);
	assert_null(info->next);
	assert_ptr_equal(info->fabric_attr->fabric, node->fabric);
	assert_ptr_equal(info->domain_attr->domain, node->domain);
	fi_freeinfo(info);
}

static void getinfo__describes_a_nic_that_outlives_its_original(void **state)
{
	struct fi_info *info = answer(nullptr), *copy = fi_dupinfo(info);

	fi_freeinfo(info);
	assert_string_equal(copy->nic->device_attr->name, "lo");
	assert_int_equal(copy->nic->bus_attr->bus_type, FI_BUS_UNKNOWN);
	assert_int_equal(copy->nic->link_attr->state, FI_LINK_UP);
	assert_true(copy->nic->link_attr->mtu >= 1280);
	assert_contains(fi_tostr(copy, FI_TYPE_INFO), "nic:\n        name: lo\n");
	fi_freeinfo(copy);
}

static void getinfo__stops_at_a_bad_setting_and_names_it(void **state)
{
	assert_ok(setenv("FI_UET_PATHS", "many", 1));
	stderr_capture();
	expect_refused(hints_new());
	assert_string_equal(
		stderr_captured(),
		"uet: FI_UET_PATHS=\"many\" is not valid; allowed: 1 (no spraying) to 256\n");
}

static void getinfo__stops_at_an_unusable_interface_and_names_it(void **state)
{
	assert_ok(setenv("FI_UET_IFACE", "elsewhere0", 1));
	stderr_capture();
	expect_refused(hints_new());
	assert_contains(stderr_captured(), "elsewhere0");
}

static void getparams__lists_the_settings_with_their_defaults(void **state)
{
	const char *help = "";
	struct fi_param *params;
	int count;

	assert_ok(fi_getparams(&params, &count));
	for (int i = 0; i < count; i++)
		if (!strcmp(params[i].name, "FI_UET_TIMEOUT"))
			help = params[i].help_string;
	assert_contains(help, "(default: 5m)");
	fi_freeparams(params);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		API_TEST(getinfo__lists_rdm_then_dgram_and_nothing_layered),
		API_TEST(getinfo__without_hints_is_the_profile_that_mpis_need),
		API_TEST(getinfo__accepts_its_own_answers_as_hints),
		API_TEST(getinfo__gives_what_is_asked_and_no_more),
		API_TEST(getinfo__refuses_what_it_cannot_give),
		API_TEST(getinfo__takes_hints_with_parts_missing),
		API_TEST(getinfo__answers_each_version_in_its_own_terms),
		API_TEST(getinfo__reads_node_and_service),
		API_TEST(getinfo__reads_a_printed_ipv6_name),
		API_TEST(getinfo__lists_loopback_last_with_remote_comm),
		API_TEST(getinfo__repeats_an_open_fabric_and_domain),
		API_TEST(getinfo__describes_a_nic_that_outlives_its_original),
		API_TEST(getinfo__stops_at_a_bad_setting_and_names_it),
		API_TEST(getinfo__stops_at_an_unusable_interface_and_names_it),
		API_TEST(getparams__lists_the_settings_with_their_defaults),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
