/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An intrusive hash table for the packet path: insertion cannot fail, and entries with equal
 * hashes keep the order in which they came. Callers compare their own keys.
 */
#pragma once

#include "common/list.h"

struct uet_hash_node {
	struct uet_list link;
	uint64_t hash;
};

/* Must not move once initialised. */
struct uet_hash {
	struct uet_list *buckets;
	size_t mask;
	size_t count;
	struct uet_list first_bucket; /* serves until the table first grows */
};

void uet_hash_init(struct uet_hash *table);
void uet_hash_fini(struct uet_hash *table);
void uet_hash_insert(struct uet_hash *table, struct uet_hash_node *node, uint64_t hash);

/* Does nothing to a node that is in no table. */
static inline void uet_hash_remove(struct uet_hash *table, struct uet_hash_node *node)
{
	table->count -= uet_list_linked(&node->link);
	uet_list_remove(&node->link);
}

/* A bijection that spreads every bit of @value over the result. */
static inline uint64_t uet_hash_mix(uint64_t value)
{
	value = (value ^ (value >> 32)) * UINT64_C(0xd6e8feb86659fd93);
	value = (value ^ (value >> 32)) * UINT64_C(0xd6e8feb86659fd93);
	return value ^ (value >> 32);
}

static inline struct uet_list *uet_hash_bucket(const struct uet_hash *table, uint64_t hash)
{
	return &table->buckets[hash & table->mask];
}

/* Walks, oldest first, the entries that may have been inserted under @key_hash. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a member designator takes none */
#define uet_hash_for_each_match(entry, table, key_hash, type, member) \
	uet_list_for_each (entry, uet_hash_bucket(table, key_hash), type, member.link)
/* NOLINTEND(bugprone-macro-parentheses) */
