/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/pds/ids.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_SIZE 16
#define FULL_SIZE (UINT16_MAX + 1)

void uet_ids_fini(struct uet_ids *ids)
{
	free(ids->slots);
}

static void grow(struct uet_ids *ids)
{
	uint32_t size = MAX(2 * ids->size, FIRST_SIZE);
	void **slots = reallocarray(ids->slots, size, sizeof(*slots));

	if (!slots)
		return;
	memset(slots + ids->size, 0, (size - ids->size) * sizeof(*slots));
	ids->slots = slots;
	ids->size = size;
}

uint16_t uet_ids_add(struct uet_ids *ids, void *object)
{
	if (2 * ids->count >= ids->size && ids->size < FULL_SIZE)
		grow(ids);
	if (ids->count + 1 >= ids->size)
		return 0;
	do
		ids->cursor = (ids->cursor + 1) % ids->size;
	while (!ids->cursor || ids->slots[ids->cursor]);
	ids->slots[ids->cursor] = object;
	ids->count++;
	return ids->cursor;
}
