/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/parse.h"

#include <errno.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"
#define DIGITS "0123456789"

struct unit {
	const char *names[5];
	uint64_t scale;
};

static const struct unit byte_units[] = {
	{ { "", "b", "bytes" }, 1 },
	{ { "k", "kb", "kib" }, UET_KIB },
	{ { "m", "mb", "mib" }, UET_MIB },
	{ { "g", "gb", "gib" }, UET_GIB },
};

static const struct unit time_units[] = {
	{ { "ns" }, 1 },
	{ { "us", "usec", "\u00b5s" }, UET_US },
	{ { "ms", "msec" }, UET_MS },
	{ { "", "s", "sec", "second", "seconds" }, UET_SECOND },
	{ { "m", "min", "mins", "minute", "minutes" }, 60 * UET_SECOND },
	{ { "h", "hr", "hour", "hours" }, 3600 * UET_SECOND },
	{ { "d", "day", "days" }, 86400 * UET_SECOND },
};

char *uet_trim(char *text)
{
	size_t len;

	text += strspn(text, SPACES);
	for (len = strlen(text); len && strchr(SPACES, text[len - 1]); len--)
		text[len - 1] = '\0';
	return text;
}

static bool is_blank(const char *text)
{
	return !text[strspn(text, SPACES)];
}

bool uet_parse_count(const char *text, uint64_t *count)
{
	char *end;

	text += strspn(text, SPACES);
	if (!strspn(text, DIGITS))
		return false;
	errno = 0;
	*count = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return !errno && is_blank(end);
}

/* Returns 0 for a unit that is not among @units. */
static uint64_t scale_of(const char *text, const struct unit *units, size_t unit_count)
{
	size_t len;

	text += strspn(text, SPACES);
	len = strcspn(text, SPACES);
	if (!is_blank(text + len))
		return 0;
	for (const struct unit *unit = units; unit < units + unit_count; unit++)
		for (size_t i = 0; i < UET_ARRAY_SIZE(unit->names) && unit->names[i]; i++)
			if (strlen(unit->names[i]) == len &&
			    !strncasecmp(unit->names[i], text, len))
				return unit->scale;
	return 0;
}

/* strtod() would want a comma for the point in some of the application's locales. */
static bool parse_quantity(const char *text, const struct unit *units, size_t unit_count,
			   uint64_t *value)
{
	uint64_t digits = 0, divisor = 1, scale;
	bool after_point = false, any_digit = false;

	for (text += strspn(text, SPACES); *text && strchr(DIGITS ".", *text); text++) {
		if (*text == '.') {
			if (after_point)
				return false;
			after_point = true;
			continue;
		}
		if (ckd_mul(&digits, digits, 10) || ckd_add(&digits, digits, *text - '0') ||
		    ckd_mul(&divisor, divisor, after_point ? 10 : 1))
			return false;
		any_digit = true;
	}
	scale = scale_of(text, units, unit_count);
	if (!any_digit || !scale || ckd_mul(value, digits, scale) || *value % divisor)
		return false;
	*value /= divisor;
	return true;
}

bool uet_parse_bytes(const char *text, uint64_t *bytes)
{
	return parse_quantity(text, byte_units, UET_ARRAY_SIZE(byte_units), bytes);
}

bool uet_parse_ns(const char *text, uint64_t *ns)
{
	return parse_quantity(text, time_units, UET_ARRAY_SIZE(time_units), ns);
}

bool uet_parse_switch(const char *text, bool *on)
{
	static const char *const words[] = { "off", "on", "no", "yes", "false", "true", "0", "1" };

	for (size_t i = 0; i < UET_ARRAY_SIZE(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*on = i % 2;
			return true;
		}
	}
	return false;
}
