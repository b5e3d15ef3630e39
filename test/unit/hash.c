/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/hash.h"

#include "test/unit/unit.h"

#define KEYS 100
#define ENTRIES 5000

struct entry {
	size_t key;
	struct uet_hash_node node;
};

static void hash_insert__equal_keys_keep_their_order_through_growth(void **state)
{
	static struct entry entries[ENTRIES];
	struct uet_hash table;

	uet_hash_init(&table);
	for (size_t i = 0; i < ENTRIES; i++) {
		entries[i].key = i % KEYS;
		uet_hash_insert(&table, &entries[i].node, uet_hash_mix(entries[i].key));
		assert_int_equal(table.count, i + 1);
		assert_true(table.count <= table.mask + 1);
	}
	for (size_t key = 0; key < KEYS; key++) {
		size_t next = key;

		uet_hash_for_each_match (entry, &table, uet_hash_mix(key), struct entry, node) {
			if (entry->key != key)
				continue;
			assert_int_equal(entry - entries, next);
			uet_hash_remove(&table, &entry->node);
			next += KEYS;
		}
		assert_int_equal(next, ENTRIES + key);
	}
	assert_int_equal(table.count, 0);
	uet_hash_fini(&table);
}

static void hash_remove__ignores_a_node_in_no_table(void **state)
{
	struct uet_hash_node kept, removed = {};
	struct uet_hash table;

	uet_hash_init(&table);
	uet_hash_insert(&table, &kept, 1);
	uet_hash_remove(&table, &removed);
	uet_hash_insert(&table, &removed, 1);
	uet_hash_remove(&table, &removed);
	uet_hash_remove(&table, &removed);
	assert_int_equal(table.count, 1);
	assert_ptr_equal(uet_hash_bucket(&table, 1)->next, &kept.link);
	assert_ptr_equal(uet_hash_bucket(&table, 1)->prev, &kept.link);
	uet_hash_fini(&table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hash_insert__equal_keys_keep_their_order_through_growth),
		cmocka_unit_test(hash_remove__ignores_a_node_in_no_table),
	};

	return cmocka_run_group_tests_name("hash", tests, nullptr, nullptr);
}
