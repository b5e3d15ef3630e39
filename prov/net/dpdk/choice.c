/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/dpdk/choice.h"

#include <stdio.h>
#include <string.h>

#define SEPARATORS ",; \t\r\n"

/* Writes device number @wanted to @out, unless that is NULL, and returns how many there are. */
static size_t walk(const char *list, size_t wanted, FILE *out)
{
	size_t count = 0;

	while (*(list += strspn(list, SEPARATORS))) {
		int len = (int)strcspn(list, SEPARATORS);
		bool is_argument = memchr(list, '=', len);

		count += !is_argument;
		if (out && count == wanted + 1)
			fprintf(out, "%s%.*s", is_argument ? "," : "", len, list);
		list += len;
	}
	return count;
}

bool uet_choose_device(const char *list, unsigned int rank, char *device, size_t room)
{
	size_t count = walk(list, 0, nullptr);
	FILE *out = count ? fmemopen(device, room, "w") : nullptr;

	if (!out)
		return false;
	walk(list, rank % count, out);
	return !fclose(out) && strlen(device) + 1 < room;
}
