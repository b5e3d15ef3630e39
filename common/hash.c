/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/hash.h"

#include <stdlib.h>

#define GROWTH 4

void uet_hash_init(struct uet_hash *table)
{
	*table = (struct uet_hash){ .buckets = &table->first_bucket };
	uet_list_init(&table->first_bucket);
}

void uet_hash_fini(struct uet_hash *table)
{
	if (table->buckets != &table->first_bucket)
		free(table->buckets);
}

/* Without memory the table stays as it is: slower, but still right. */
[[gnu::cold]] static void grow(struct uet_hash *table)
{
	size_t size = (table->mask + 1) * GROWTH;
	struct uet_list *buckets = reallocarray(nullptr, size, sizeof(*buckets));

	if (!buckets)
		return;
	for (size_t i = 0; i < size; i++)
		uet_list_init(&buckets[i]);
	for (size_t i = 0; i <= table->mask; i++)
		uet_list_for_each (node, &table->buckets[i], struct uet_hash_node, link)
			uet_list_append(&buckets[node->hash & (size - 1)], &node->link);
	uet_hash_fini(table);
	table->buckets = buckets;
	table->mask = size - 1;
}

void uet_hash_insert(struct uet_hash *table, struct uet_hash_node *node, uint64_t hash)
{
	if (table->count++ > table->mask)
		grow(table);
	node->hash = hash;
	uet_list_append(uet_hash_bucket(table, hash), &node->link);
}
