/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps fi_uet(7) in step with the tables of settings and counters. */
#include "common/counters.h"
#include "common/settings.h"
#include "test/unit/unit.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* The section, with each run of white space made one space and without the marks of code. */
static const char *read_section(const char *heading)
{
	static char text[64 * 1024];
	const char *source = getenv("srcdir");
	char path[PATH_MAX], *start;
	size_t len = 0;
	FILE *file;

	(void)snprintf(path, sizeof(path), "%s/docs/fi_uet.7.md", source ? source : ".");
	file = fopen(path, "re");
	require(file);
	for (int c; (c = fgetc(file)) != EOF && len < sizeof(text) - 1;) {
		if (c == '\n')
			c = ' ';
		if (c != '`' && !(c == ' ' && len && text[len - 1] == ' '))
			text[len++] = (char)c;
	}
	text[len] = '\0';
	(void)fclose(file);
	start = strstr(text, heading);
	require(start && strstr(start + 1, " # "));
	*strstr(start + 1, " # ") = '\0';
	return start;
}

static size_t count_definitions(const char *section)
{
	size_t count = 0;

	for (; (section = strstr(section, " : ")); section++)
		count++;
	return count;
}

static void expect_entry(const char *section, const char *entry)
{
	if (!strstr(section, entry))
		fail_msg("the manual should say \"%s\"", entry);
}

static void manual__has_every_setting_and_no_other(void **state)
{
	const char *section = read_section(" # ENVIRONMENT ");
	size_t count = 0;
	char entry[512];

	for (const struct uet_setting *at = uet_setting_table; at->name; at++, count++) {
		(void)snprintf(entry, sizeof(entry), " FI_UET_%s : %s. Allowed: %s. Default: %s.",
			       at->name, at->meaning, at->allowed, at->if_unset);
		expect_entry(section, entry);
	}
	assert_int_equal(count_definitions(section), count);
}

static void manual__has_every_counter_and_no_other(void **state)
{
#define ENTRY(name, meaning) " " #name " : " meaning,
	static const char *const entries[] = { UET_COUNTERS(ENTRY) };
	const char *section = read_section(" # COUNTERS ");

	for (size_t i = 0; i < UET_ARRAY_SIZE(entries); i++)
		expect_entry(section, entries[i]);
	assert_int_equal(count_definitions(section), UET_ARRAY_SIZE(entries));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(manual__has_every_setting_and_no_other),
		cmocka_unit_test(manual__has_every_counter_and_no_other),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
