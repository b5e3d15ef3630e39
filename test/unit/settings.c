/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/settings.h"
#include "common/parse.h"
#include "test/unit/unit.h"

#include <errno.h>
#include <string.h>

static const char *set_name, *set_value;

static const char *look_up(const char *name)
{
	return strcmp(name, set_name) ? nullptr : set_value;
}

static int load(struct uet_settings *settings, const char *name, const char *value)
{
	set_name = name;
	set_value = value;
	return uet_settings_load(settings, look_up);
}

/* For settings that own no text. */
static struct uet_settings with(const char *name, const char *value)
{
	struct uet_settings settings;

	assert_int_equal(load(&settings, name, value), 0);
	return settings;
}

static void settings_load__gives_defaults_for_unset_and_empty(void **state)
{
	static const char *const empty[] = { nullptr, "", "  ", "\"\"" };

	for (size_t i = 0; i < UET_ARRAY_SIZE(empty); i++) {
		const struct uet_settings settings = with("PATHS", empty[i]);

		assert_int_equal(settings.paths, 64);
		assert_int_equal(settings.timeout_ns, 300 * UET_SECOND);
		assert_int_equal(settings.backend_count, 1);
		assert_int_equal(settings.backends[0], UET_BACKEND_UDP);
		assert_int_equal(settings.first_port | settings.payload_bytes | settings.job_id, 0);
		assert_null(settings.iface);
	}
}

static void settings_load__takes_values_as_people_type_them(void **state)
{
	struct uet_settings settings = with("BACKEND", " DPDK , udp,dpdk,");

	assert_int_equal(settings.backend_count, 2);
	assert_int_equal(settings.backends[0], UET_BACKEND_DPDK);
	settings = with("PORTS", "5000 - 5100\r\n");
	assert_true(settings.first_port == 5000 && settings.last_port == 5100);
	assert_int_equal(with("PORTS", "4793").last_port, 4793);
	assert_int_equal(with("PAYLOAD", "1.5 KiB").payload_bytes, 1536);
	assert_int_equal(with("PAYLOAD", "'8k'").payload_bytes, 8192);
	assert_int_equal(with("PATHS", "010").paths, 10);
	assert_int_equal(with("JOB_ID", "0xFFffff").job_id, 0xffffff);
	assert_int_equal(with("TIMEOUT", "90").timeout_ns, 90 * UET_SECOND);
	assert_int_equal(with("TIMEOUT", ".5 Min").timeout_ns, 30 * UET_SECOND);
	assert_int_equal(with("TIMEOUT", "20000us").timeout_ns, 20 * UET_MS);

	settings = with("DPDK_ARGS", " \"--no-pci -l 0\" ");
	assert_string_equal(settings.dpdk_args, "--no-pci -l 0");
	uet_settings_fini(&settings);
}

static void settings_load__refuses_bad_values(void **state)
{
	static const char *const bad[][2] = {
		{ "BACKEND", "tcp" },
		{ "BACKEND", "," },
		{ "PORTS", "0-9" },
		{ "PORTS", "9-8" },
		{ "PORTS", "9-" },
		{ "PORTS", "1-65536" },
		{ "PAYLOAD", "1000" },
		{ "PAYLOAD", "1100" },
		{ "PAYLOAD", "9k" },
		{ "PAYLOAD", "4 k b" },
		{ "PATHS", "0" },
		{ "PATHS", "257" },
		{ "PATHS", "-1" },
		{ "PATHS", "8 9" },
		{ "PATHS", "0x" },
		{ "TIMEOUT", "0" },
		{ "TIMEOUT", "s" },
		{ "TIMEOUT", "1.2.3" },
		{ "TIMEOUT", "5 parsecs" },
		{ "JOB_ID", "16777216" },
		{ "STATS_FILE", "%r.json" },
		{ "STATS_FILE", "all%" },
		{ "SHM", "maybe" },
		{ "DPDK_ADDR", "10.0.0.2" },
		{ "DPDK_ADDR", "10.0.0.2/33" },
		{ "DPDK_ADDR", "10.0.0.2/24,fd00::1" },
	};
	struct uet_settings settings;

	for (size_t i = 0; i < UET_ARRAY_SIZE(bad); i++)
		assert_int_equal(load(&settings, bad[i][0], bad[i][1]), -EINVAL);
}

static void parse__refuses_overflow_and_parts_of_a_unit(void **state)
{
	uint64_t value;

	assert_true(uet_parse_count("18446744073709551615", &value));
	assert_false(uet_parse_count("18446744073709551616", &value));
	assert_false(uet_parse_bytes("18446744073709551616", &value));
	assert_false(uet_parse_bytes("17179869184g", &value));
	assert_false(uet_parse_bytes("1.5", &value));
	assert_false(uet_parse_ns("999999d", &value));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(settings_load__gives_defaults_for_unset_and_empty),
		cmocka_unit_test(settings_load__takes_values_as_people_type_them),
		cmocka_unit_test(settings_load__refuses_bad_values),
		cmocka_unit_test(parse__refuses_overflow_and_parts_of_a_unit),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
