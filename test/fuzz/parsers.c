/* SPDX-License-Identifier: BSD-2-Clause */
/* What users type: settings, addresses and key files. The first byte picks the parser. */
#include "common/settings.h"
#include "prov/fi/name.h"
#include "prov/fi/provider.h"
#include "prov/tss/keys.h"
#include "test/fuzz/fuzz.h"

#include <stdio.h>

/* For name.c to log under. */
struct fi_provider uet_provider = { .name = "uet" };

static const char *typed_name, *typed_value;

static const char *look_up(const char *name)
{
	return name == typed_name ? typed_value : nullptr;
}

static void fuzz_setting(size_t row, const char *text)
{
	struct uet_settings settings;
	size_t rows = 0;

	while (uet_setting_table[rows].name)
		rows++;
	expect(rows);
	typed_name = uet_setting_table[row % rows].name;
	typed_value = text;
	if (uet_settings_load(&settings, look_up))
		return;
	expect(settings.paths >= 1 && settings.paths <= UET_PATHS_MAX);
	expect(settings.payload_bytes <= UET_PAYLOAD_MAX && settings.timeout_ns);
	expect(settings.first_port <= settings.last_port && settings.job_id < 1 << 24);
	expect(settings.backend_count >= 1 && settings.backend_count <= UET_BACKEND_COUNT);
	uet_settings_fini(&settings);
}

static void fuzz_interfaces(const char *text)
{
	struct uet_iface *ifaces;

	if (uet_iface_list(text, &ifaces) > 0)
		free(ifaces);
}

/* Only numeric hosts, so that no name server is asked. */
static void check_printing(const struct uet_addr *addr)
{
	struct uet_names names;
	char text[128];

	expect((size_t)uet_name_print(addr, text, sizeof(text)) < sizeof(text));
	expect(!uet_name_resolve(text, nullptr, FI_NUMERICHOST, &names) && names.count == 1);
	expect(uet_addr_same_port(addr, names.addrs) && addr->token == names.addrs[0].token);
}

static void fuzz_name(const char *prefix, const char *text)
{
	struct uet_names names;
	char *node;

	expect(asprintf(&node, "%s%s", prefix, text) >= 0);
	if (!uet_name_resolve(node, nullptr, FI_NUMERICHOST, &names))
		for (size_t i = 0; i < names.count; i++)
			check_printing(&names.addrs[i]);
	free(node);
}

static void fuzz_sockaddr(const uint8_t *data, size_t len)
{
	struct uet_addr addr;

	if (uet_addr_from_sockaddr(&addr, data, len))
		check_printing(&addr);
}

/* With @first_key, as what follows a good line: chance alone seldom makes one. */
static void fuzz_keys(const uint8_t *data, size_t len, bool first_key)
{
	size_t lead = first_key ? 2 * UET_KEY_BYTES : 0;
	char *text = malloc(MAX(lead + len, 1));
	struct uet_key_fault fault = { "" };
	struct uet_keys keys;

	expect(text);
	memset(text, 'C', lead);
	memcpy(text + lead, data, len);
	if (uet_keys_parse(text, lead + len, &keys, &fault))
		expect(keys.count >= 1 && keys.count <= UET_KEYS_MAX &&
		       (!first_key || keys.key[0][UET_KEY_BYTES - 1] == 0xcc));
	else
		expect(*fault.text && !strstr(fault.text, "CCCC"));
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	enum {
		SETTING,
		INTERFACES,
		NAME,
		SOCKADDR,
		KEYS,
		PARSERS
	};
	unsigned int parser, variant;
	char *text;

	if (!len)
		return 0;
	parser = *data % PARSERS;
	variant = *data / PARSERS;
	data++;
	len--;
	text = strndup((const char *)data, len);
	expect(text);
	if (parser == SETTING)
		fuzz_setting(variant, text);
	else if (parser == INTERFACES)
		fuzz_interfaces(text);
	else if (parser == NAME)
		fuzz_name(variant % 2 ? "fi_sockaddr_in://" : "", text);
	else if (parser == SOCKADDR)
		fuzz_sockaddr(data, len);
	else
		fuzz_keys(data, len, variant % 2);
	free(text);
	return 0;
}
