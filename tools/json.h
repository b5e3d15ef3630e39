/* SPDX-License-Identifier: BSD-2-Clause */
/* Short ways into Jansson's values. A missing or mistyped member reads as 0 or "". */
#pragma once

#include "common/base.h"

#include <jansson.h>
#include <string.h>

/* Declares @item and walks @array, which may be NULL. */
/* NOLINTBEGIN(bugprone-macro-parentheses): declarators take none */
#define uet_json_for_each(item, array)                                         \
	for (size_t item##_index = 0, item##_on = 1; item##_on; item##_on = 0) \
		for (json_t * item; (item = json_array_get(array, item##_index)); item##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint64_t uet_json_count(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static inline const char *uet_json_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static inline bool uet_json_is(const json_t *object, const char *key, const char *text)
{
	return !strcmp(uet_json_text(object, key), text);
}

static inline void uet_json_set_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
}

/* A string of any bytes: those that are not UTF-8, and control characters, become '?'. */
json_t *uet_json_name(const char *bytes);
json_t *uet_host_name(void);

bool uet_json_contains(const json_t *array, const json_t *value);
/* Appends a new reference to @value, unless an equal one is there. */
void uet_json_add_once(json_t *array, json_t *value);

/* @compare is given two json_t *const *, as by qsort(). */
void uet_json_sort(json_t *array, int (*compare)(const void *, const void *));
