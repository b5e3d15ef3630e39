/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/ses/completion.h"

#include <stdlib.h>

#define FIRST_CAPACITY 64

void uet_completions_fini(struct uet_completions *queue)
{
	free(queue->ring);
}

bool uet_completions_grow(struct uet_completions *queue)
{
	size_t capacity = MAX(2 * queue->capacity, FIRST_CAPACITY);
	struct uet_completion *ring = reallocarray(nullptr, capacity, sizeof(*ring));

	if (!ring)
		return false;
	for (size_t i = 0; i < queue->count; i++)
		ring[i] = queue->ring[(queue->head + i) & (queue->capacity - 1)];
	free(queue->ring);
	queue->ring = ring;
	queue->capacity = capacity;
	queue->head = 0;
	return true;
}
