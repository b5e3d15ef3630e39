/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs in a network namespace of its own, whose /sys still shows the host's. */
#include "common/iface.h"

#include "test/unit/unit.h"

#include <arpa/inet.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* Made in the reverse of their rank. "dark" has no carrier, and "off" is down. */
static const char host[] = "PATH=$PATH:/usr/sbin:/sbin; ip -batch - <<END\n"
			   "link set lo up\n"
			   "link add br0 up type bridge\n"
			   "link add real mtu 9000 type veth peer name port\n"
			   "link add routed type veth peer name spare\n"
			   "link add dark type veth peer name off\n"
			   "link set port master br0 up\n"
			   "link set real up\n"
			   "link set routed up\n"
			   "link set spare up\n"
			   "link set dark up\n"
			   "address add 10.0.0.1/24 dev br0\n"
			   "address add fd01::1/64 dev real nodad\n"
			   "address add 10.1.0.1/20 dev real\n"
			   "address add 169.254.0.1/16 dev real\n"
			   "address add 10.2.0.1/24 dev routed label routed:1\n"
			   "address add 10.3.0.1/24 dev dark\n"
			   "address add fd03::1/64 dev dark\n" /* stays tentative */
			   "address add 10.4.0.1/24 dev off\n"
			   "route add default via 10.2.0.2\n"
			   "END\n"
			   /* The kernel announces a carrier up to a second late. */
			   "for try in $(seq 100); do\n"
			   "  [ $(ip link | grep -c 'state UP') = 5 ] && exit; sleep 0.1\n"
			   "done; exit 1";

static bool write_file(const char *path, const char *format, unsigned int id)
{
	FILE *file = fopen(path, "we");

	if (!file)
		return false;
	(void)fprintf(file, format, id);
	return !fclose(file);
}

static bool enter_namespace(void)
{
	uid_t uid = geteuid();

	return !unshare(CLONE_NEWNET) || (!unshare(CLONE_NEWUSER | CLONE_NEWNET) &&
					  write_file("/proc/self/uid_map", "0 %u 1", uid));
}

static void run(const char *script)
{
	/* NOLINTNEXTLINE(bugprone-command-processor,cert-env33-c): fixed text */
	assert_int_equal(system(script), 0);
}

static void need_host(void)
{
	static bool entered;

	if (entered)
		return;
	if (!enter_namespace()) {
		print_message("cannot make a network namespace: %s\n", strerror(errno));
		skip();
	}
	entered = true;
	run(host);
}

static struct in6_addr ip_of(const char *text)
{
	struct in6_addr ip;

	assert_int_equal(inet_pton(AF_INET6, text, &ip), 1);
	return ip;
}

static void assert_lists(const char *choice, const char *expected)
{
	struct uet_iface *ifaces;
	int count = uet_iface_list(choice, &ifaces), len = 0;
	char got[512] = "";

	require(count > 0);
	for (int i = 0; i < count; i++)
		len += snprintf(got + len, sizeof(got) - len, "%s%s", i ? " " : "",
				uet_addr_format(&(struct uet_addr){ .ip = ifaces[i].ip }).text);
	free(ifaces);
	assert_string_equal(got, expected);
}

static void assert_refuses(const char *choice, int error)
{
	int saved = dup(STDERR_FILENO), log = memfd_create("stderr", 0), ret;
	struct uet_iface *ifaces;
	char message[1024] = "";

	assert(saved >= 0 && log >= 0);
	dup2(log, STDERR_FILENO);
	ret = uet_iface_list(choice, &ifaces);
	dup2(saved, STDERR_FILENO);
	assert_true(pread(log, message, sizeof(message) - 1, 0) > 0);
	close(saved);
	close(log);
	assert_int_equal(ret, error);
	assert_non_null(strstr(message, "FI_UET_IFACE"));
	assert_non_null(strstr(message, choice));
	assert_non_null(strstr(message, "real 10.1.0.1/20"));
}

static void iface_list__routed_then_real_then_bridges_then_loopback(void **state)
{
	need_host();
	assert_lists(nullptr, "10.2.0.1 10.1.0.1 fd01::1 10.0.0.1 127.0.0.1 ::1");
	assert_lists(" ", "10.2.0.1 10.1.0.1 fd01::1 10.0.0.1 127.0.0.1 ::1");
}

static void iface_list__an_ipv6_default_route_counts(void **state)
{
	need_host();
	run("PATH=$PATH:/usr/sbin:/sbin; ip -6 route add default dev br0");
	assert_lists(nullptr, "10.0.0.1 10.2.0.1 10.1.0.1 fd01::1 127.0.0.1 ::1");
	run("PATH=$PATH:/usr/sbin:/sbin; ip -6 route delete default");
}

static void iface_list__follows_the_choice_as_typed(void **state)
{
	need_host();
	assert_lists("lo,real", "127.0.0.1 ::1 10.1.0.1 fd01::1");
	assert_lists(" routed , elsewhere0 br0,, routed,\n", "10.2.0.1 10.0.0.1");
	assert_lists("10.1.15.77/20", "10.1.0.1");
	assert_lists("fd01::99/64,10.0.0.1", "fd01::1 10.0.0.1");
	assert_lists("fd01::1,real", "fd01::1 10.1.0.1");
	assert_lists("10.2.0.0/15", "10.2.0.1");
	assert_lists("::/0", "::1 fd01::1");
	assert_lists("dark", "10.3.0.1");
}

static void iface_list__names_the_bad_choice_and_what_exists(void **state)
{
	static const char *const ill_formed[] = { "10.1.0",    "10.1.0.256",	   "10.1.0.0/33",
						  "10.1.0.0/", "10.1.0.0/-1",	   "10.1.0.0/8x",
						  "fd01:::1",  "fd01::/129",	   "lo,eth*",
						  "^lo",       "a_name_of_16_char" };
	static const char *const absent[] = { "elsewhere0",   "off",	  "spare",
					      "10.1.16.0/20", "10.1.0.2", "fd03::1" };

	need_host();
	for (size_t i = 0; i < UET_ARRAY_SIZE(ill_formed); i++)
		assert_refuses(ill_formed[i], -EINVAL);
	for (size_t i = 0; i < UET_ARRAY_SIZE(absent); i++)
		assert_refuses(absent[i], -ENODEV);
}

static void iface_find__describes_the_device(void **state)
{
	struct in6_addr real = ip_of("fd01::1"), own_name = ip_of("::ffff:127.0.1.1");
	struct in6_addr neighbour = ip_of("::ffff:10.1.0.2");
	struct uet_iface iface;

	need_host();
	require(uet_iface_find(&real, &iface) == 0);
	assert_string_equal(iface.name, "real");
	assert_int_equal(iface.index, if_nametoindex("real"));
	assert_int_equal(iface.prefix_len, 64);
	assert_int_equal(iface.mtu, 9000);
	assert_int_equal(iface.bits_per_s, 10000000000); /* what every veth claims */
	assert_false(iface.loopback);
	require(uet_iface_find(&own_name, &iface) == 0);
	assert_true(iface.loopback && uet_ip_equal(&iface.ip, &own_name));
	assert_int_equal(iface.bits_per_s, 0);
	assert_int_equal(uet_iface_find(&neighbour, &iface), -EADDRNOTAVAIL);
}

static void assert_source(const char *to, const char *expected)
{
	struct in6_addr remote = ip_of(to), local = ip_of(expected), source;

	require(uet_iface_source_for(&remote, &source) == 0);
	assert_true(uet_ip_equal(&source, &local));
}

static void iface_source_for__follows_the_routes(void **state)
{
	struct in6_addr unrouted = ip_of("2001:db8::1"), source;

	need_host();
	assert_source("::ffff:10.1.0.9", "::ffff:10.1.0.1");
	assert_source("::ffff:198.51.100.1", "::ffff:10.2.0.1");
	assert_source("fd01::9", "fd01::1");
	assert_int_equal(uet_iface_source_for(&unrouted, &source), -ENETUNREACH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(iface_list__routed_then_real_then_bridges_then_loopback),
		cmocka_unit_test(iface_list__an_ipv6_default_route_counts),
		cmocka_unit_test(iface_list__follows_the_choice_as_typed),
		cmocka_unit_test(iface_list__names_the_bad_choice_and_what_exists),
		cmocka_unit_test(iface_find__describes_the_device),
		cmocka_unit_test(iface_source_for__follows_the_routes),
	};

	return cmocka_run_group_tests_name("iface", tests, nullptr, nullptr);
}
