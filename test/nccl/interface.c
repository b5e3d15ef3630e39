/* SPDX-License-Identifier: BSD-2-Clause */
/* Each version's table and properties, byte for byte; reloading; and the choice of rails. */
#include "nccl-plugin/rails.h"
#include "test/nccl/pair.h"

#include <dlfcn.h>
#include <signal.h>

#define POISON 0x5a
#define GBIT UINT64_C(1000000000)

/* Its offset in versions 8 to 12, or 0 where it is absent. */
struct field {
	size_t offsets[5], size;
	int64_t value;
};

static const struct field fields[] = {
	{ { 8, 8, 8, 8, 8 }, 8, 0 },		/* no PCI path */
	{ { 16, 16, 16, 16, 16 }, 8, 1 },	/* guid: loopback's index */
	{ { 24, 24, 24, 24, 24 }, 4, 1 },	/* host pointers */
	{ { 28, 28, 28, 28, 28 }, 4, 0 },	/* registration is not global */
	{ { 0, 32, 32, 32, 32 }, 4, 0 },	/* no forced flush */
	{ { 32, 36, 36, 36, 36 }, 4, 10000 },	/* speed */
	{ { 36, 40, 40, 40, 40 }, 4, 0 },	/* port */
	{ { 40, 44, 44, 44, 44 }, 4, 0 },	/* latency */
	{ { 44, 48, 48, 48, 48 }, 4, INT_MAX }, /* connections */
	{ { 48, 52, 52, 52, 52 }, 4, 1 },	/* buffers in a receive */
	{ { 52, 56, 56, 56, 56 }, 4, 0 },	/* device type */
	{ { 56, 60, 60, 60, 60 }, 4, 0 },	/* and version */
	{ { 0, 64, 64, 64, 64 }, 4, 1 },	/* one physical device, */
	{ { 0, 68, 68, 68, 68 }, 4, 0 },	/* which is itself */
	{ { 0, 88, 88, 88, 104 }, 8, 1 << 30 }, /* longest message */
	{ { 0, 96, 96, 96, 112 }, 8, 1 << 30 }, /* in a collective */
	{ { 0, 0, 0, 104, 120 }, 4, 1 },	/* multi-request size */
	{ { 0, 0, 0, 0, 124 }, 4, UINT32_MAX }, /* no rail and no plane */
};

static uint64_t read_field(const char *at, size_t size)
{
	uint32_t narrow;
	uint64_t wide;

	memcpy(&narrow, at, sizeof(narrow));
	memcpy(&wide, at, sizeof(wide));
	return size == sizeof(narrow) ? narrow : wide;
}

static struct net net_of(int version)
{
	return (struct net){ .table = net_load(net_built_plugin(), version, nullptr),
			     .version = version };
}

static void properties__are_set_in_every_version_from_the_same_strings(void **state)
{
	static const size_t sizes[] = { 64, 104, 104, 112, 128 };
	const char *name, *first_name = nullptr;
	char properties[160];

	for (int i = 0; i < 5; i++) {
		struct net net = net_of(8 + i);

		memset(properties, POISON, sizeof(properties));
		assert_ok(net_properties(&net, 0, properties));
		for (const struct field *field = fields; field < fields + UET_ARRAY_SIZE(fields);
		     field++)
			if (field->offsets[i])
				assert_int_equal(
					read_field(properties + field->offsets[i], field->size),
					field->value);
		assert_int_equal(properties[sizes[i]], POISON);
		memcpy(&name, properties, sizeof(name));
		assert_string_equal(name, "lo");
		first_name = first_name ? first_name : name;
		assert_ptr_equal(name, first_name);
	}
}

static void table__has_the_required_calls_and_no_others(void **state)
{
	static const int slot_counts[] = { 19, 20, 20, 22, 22 };

	for (int i = 0; i < 5; i++) {
		struct net net = net_of(8 + i);

		assert_string_equal(net.table[SLOT_NAME], "uet");
		for (int slot = SLOT_INIT; slot < slot_counts[i]; slot++)
			assert_int_equal(net.table[slot] != nullptr,
					 slot == SLOT_FINALIZE || (slot <= SLOT_CLOSE_LISTENER &&
								   slot != SLOT_REGISTER_DMA_BUF));
	}
}

static void flush__has_nothing_to_wait_for(void **state)
{
	int (*flush)(void *, int, void *, void *, void *, void **) = far.table[SLOT_FLUSH];
	void *request = &request;

	assert_ok(flush(link_open().receiver, 1, blank(8), blank(4), blank(8), &request));
	assert_null(request);
}

static void on_signal(int signal)
{
}

/* It must be the first to load the plugin. */
static void loading__leaves_the_signal_handlers_alone(void **state)
{
	struct net net = { .version = 11 };
	void *library;

	assert_ptr_not_equal(signal(SIGTERM, on_signal), SIG_ERR);
	assert_ok(setenv("FI_UET_IFACE", "lo", 1));
	net.table = net_load(net_built_plugin(), net.version, &library);
	assert_ok(net_init(&net));
	assert_ok(net_finalize(&net));
	assert_ok(dlclose(library));
	assert_ptr_equal(signal(SIGTERM, SIG_DFL), on_signal);
}

static void plugin__works_again_after_finalize_and_unload(void **state)
{
	assert_ok(setenv("FI_UET_IFACE", "lo", 1));
	for (int i = 0; i < 3; i++) {
		struct link link;
		void *library;

		near = (struct net){ .table = net_load(net_built_plugin(), 11, &library),
				     .version = 11 };
		far = near;
		assert_ok(net_init(&near) | net_init(&far));
		link = link_open();
		expect_working(&link);
		assert_ok(pair_tear_down(state));
		assert_ok(dlclose(library));
		assert_non_null(library = dlopen(net_built_plugin(), RTLD_NOW | RTLD_NOLOAD));
		assert_ok(dlclose(library));
	}
}

static void expect_rails(const struct uet_iface *ifaces, size_t count, const char *expected)
{
	char names[64] = "", *end = names;

	for (size_t i = 0; i < count; i++)
		if (!uet_nccl_rail_objection(&ifaces[i], ifaces, count))
			end = stpcpy(stpcpy(end, " "), ifaces[i].name);
	assert_string_equal(names, expected);
}

#define IFACE(text, of_kind, gbits, bytes) \
	{ .name = { text },                \
	  .kind = UET_IFACE_##of_kind,     \
	  .bits_per_s = (gbits) * GBIT,    \
	  .mtu = (bytes) }

static void rails__are_the_best_that_the_host_has(void **state)
{
	/* Each is better than those before it, or as good. */
	static const struct uet_iface ifaces[] = {
		IFACE("lo", LOOPBACK, 0, 65536), IFACE("docker0", BRIDGE_OR_TUNNEL, 10, 1500),
		IFACE("mgmt0", NIC, 25, 1500),	 IFACE("eth0", VETH, 10, 1500),
		IFACE("eno1", NIC, 1, 9000),	 IFACE("front", NIC, 200, 1500),
		IFACE("rail0", NIC, 200, 9000),	 IFACE("rail1", NIC, 400, 9000),
	};
	static const char *const rails[] = { " lo",   " docker0", " mgmt0", " eth0",
					     " eno1", " front",	  " rail0", " rail0 rail1" };

	for (size_t i = 0; i < UET_ARRAY_SIZE(ifaces); i++)
		expect_rails(ifaces, i + 1, rails[i]);
}

/* As a virtual machine's virtio interface does, beside the NICs that it was given. */
static void interface_with_no_speed__counts_as_10_gbits(void **state)
{
	static const struct uet_iface ifaces[] = {
		IFACE("virtio", NIC, 0, 1500),
		IFACE("slow", NIC, 10, 1500),
		IFACE("rail", NIC, 100, 1500),
	};

	expect_rails(ifaces, 2, " virtio slow");
	expect_rails(ifaces, 3, " rail");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loading__leaves_the_signal_handlers_alone),
		cmocka_unit_test(plugin__works_again_after_finalize_and_unload),
		PAIR_TEST(properties__are_set_in_every_version_from_the_same_strings),
		PAIR_TEST(table__has_the_required_calls_and_no_others),
		PAIR_TEST(flush__has_nothing_to_wait_for),
		cmocka_unit_test(rails__are_the_best_that_the_host_has),
		cmocka_unit_test(interface_with_no_speed__counts_as_10_gbits),
	};

	return cmocka_run_group_tests_name("interface", tests, nullptr, nullptr);
}
