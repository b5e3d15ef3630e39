/* SPDX-License-Identifier: BSD-2-Clause */
/* PDC identifiers: packets find their context by array index. 0 is never one. */
#pragma once

#include "common/base.h"

/* Empty when zeroed. */
struct uet_ids {
	void **slots;
	uint32_t size, count;
	uint32_t cursor; /* goes round, so that an identifier rests before it is used again */
};

void uet_ids_fini(struct uet_ids *ids);

/* Returns 0 when identifiers or memory have run out. */
uint16_t uet_ids_add(struct uet_ids *ids, void *object);

static inline void uet_ids_remove(struct uet_ids *ids, uint16_t id)
{
	ids->slots[id] = nullptr;
	ids->count--;
}

/* Safe for any @id. */
static inline void *uet_ids_find(const struct uet_ids *ids, uint32_t id)
{
	return id < ids->size ? ids->slots[id] : nullptr;
}
