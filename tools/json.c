/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/json.h"

#include "tools/command.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#define UNICODE_MAX 0x10ffff

json_t *uet_json_name(const char *bytes)
{
	char *copy = uet_need(strdup(bytes));
	size_t left = strlen(copy);
	json_t *name;

	for (char *at = copy; left;) {
		wchar_t character = 0;
		size_t used = mbrtowc(&character, at, left, &(mbstate_t){});

		if (used > left || character > UNICODE_MAX || iswcntrl(character)) {
			*at = '?';
			used = 1;
		}
		at += used;
		left -= used;
	}
	name = json_string(copy);
	free(copy);
	return name;
}

json_t *uet_host_name(void)
{
	char name[HOST_NAME_MAX + 1] = "";

	gethostname(name, sizeof(name) - 1);
	return uet_json_name(name);
}

bool uet_json_contains(const json_t *array, const json_t *value)
{
	uet_json_for_each (item, array)
		if (json_equal(item, value))
			return true;
	return false;
}

void uet_json_add_once(json_t *array, json_t *value)
{
	if (!uet_json_contains(array, value))
		json_array_append(array, value);
}

void uet_json_sort(json_t *array, int (*compare)(const void *, const void *))
{
	size_t count = json_array_size(array);
	json_t **items = uet_need(calloc(count + 1, sizeof(json_t *)));

	for (size_t i = 0; i < count; i++)
		items[i] = json_incref(json_array_get(array, i));
	qsort(items, count, sizeof(json_t *), compare);
	for (size_t i = 0; i < count; i++)
		json_array_set_new(array, i, items[i]);
	free(items);
}
