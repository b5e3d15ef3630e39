/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/addr.h"

#include "test/unit/unit.h"

#include <arpa/inet.h>

static struct uet_addr make(const char *ip, uint16_t port, uint32_t token)
{
	struct uet_addr addr = { .port = port, .token = token };

	assert_int_equal(inet_pton(AF_INET6, ip, &addr.ip), 1);
	return addr;
}

static void assert_round_trip(struct uet_addr addr, sa_family_t family, socklen_t len)
{
	char unaligned[1 + sizeof(union uet_sockaddr)];
	union uet_sockaddr sockaddr;
	struct uet_addr back;

	assert_int_equal(uet_addr_to_sockaddr(&addr, &sockaddr), len);
	assert_int_equal(sockaddr.any.sa_family, family);
	assert_int_equal(ntohs(sockaddr.v4.sin_port), addr.port);
	memcpy(unaligned + 1, &sockaddr, len);
	assert_false(uet_addr_from_sockaddr(&back, unaligned + 1, len - 1));
	require(uet_addr_from_sockaddr(&back, unaligned + 1, len));
	assert_true(uet_addr_same_port(&back, &addr));
	assert_int_equal(back.token, addr.token);
}

static void addr_to_sockaddr__keeps_the_token(void **state)
{
	assert_round_trip(make("::ffff:192.0.2.1", 4793, 0xfedc1234), AF_INET,
			  sizeof(struct sockaddr_in));
	assert_round_trip(make("2001:db8::1", 4793, 0xfedc1234), AF_INET6,
			  sizeof(struct sockaddr_in6));
}

static void addr_from_sockaddr__refuses_other_families(void **state)
{
	struct sockaddr_storage other = { .ss_family = AF_UNIX };
	struct uet_addr addr;

	assert_false(uet_addr_from_sockaddr(&addr, &other, sizeof(other)));
}

static void assert_formats(const char *ip, uint16_t port, const char *expected)
{
	struct uet_addr addr = make(ip, port, 0);

	assert_string_equal(uet_addr_format(&addr).text, expected);
}

static void addr_format__is_as_people_write(void **state)
{
	assert_formats("::ffff:192.0.2.1", 4793, "192.0.2.1:4793");
	assert_formats("::ffff:192.0.2.1", 0, "192.0.2.1");
	assert_formats("2001:db8::1", 65535, "[2001:db8::1]:65535");
	assert_formats("2001:db8::1", 0, "2001:db8::1");
}

static void addr_names__checks_the_incarnation_only_if_known(void **state)
{
	struct uet_addr source = make("::1", 1, 7), any = make("::1", 1, 0);
	struct uet_addr same = make("::1", 1, 0x10007), earlier = make("::1", 1, 0x10006);
	struct uet_addr other_port = make("::1", 2, 0), other_host = make("::2", 1, 0);

	assert_true(uet_addr_names(&any, &source));
	assert_true(uet_addr_names(&same, &source));
	assert_false(uet_addr_names(&earlier, &source));
	assert_false(uet_addr_names(&other_port, &source));
	assert_false(uet_addr_names(&other_host, &source));
	assert_int_equal(uet_addr_hash(&any), uet_addr_hash(&same));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addr_to_sockaddr__keeps_the_token),
		cmocka_unit_test(addr_from_sockaddr__refuses_other_families),
		cmocka_unit_test(addr_format__is_as_people_write),
		cmocka_unit_test(addr_names__checks_the_incarnation_only_if_known),
	};

	return cmocka_run_group_tests_name("addr", tests, nullptr, nullptr);
}
