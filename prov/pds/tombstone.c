/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/pds/tombstone.h"

/* The longest that a packet is taken to live, as in TCP. */
#define LIFETIME_NS (120 * UET_SECOND)
#define TOMBSTONES_MAX 65536

struct tombstone {
	struct uet_hash_node node;
	struct uet_list by_age;
	uint64_t expires_ns;
	uint64_t ticket;
};

void uet_tombstones_expire(struct uet_pds *pds, uint64_t now_ns)
{
	uet_list_for_each (stone, &pds->tombstones_by_age, struct tombstone, by_age) {
		if (stone->expires_ns > now_ns && pds->tombstones.count < TOMBSTONES_MAX)
			break;
		uet_tickets_spend(&pds->tickets, stone->ticket);
		uet_hash_remove(&pds->tombstones, &stone->node);
		uet_list_remove(&stone->by_age);
		free(stone);
	}
}

void uet_tombstone_add(struct uet_pds *pds, uint64_t origin, uint64_t ticket, uint64_t now_ns)
{
	struct tombstone *stone = malloc(sizeof(*stone));

	if (!stone) {
		uet_tickets_spend(&pds->tickets, ticket);
		return;
	}
	uet_tombstones_expire(pds, now_ns);
	stone->ticket = ticket;
	stone->expires_ns = now_ns + MAX(LIFETIME_NS, pds->timeout_ns);
	uet_hash_insert(&pds->tombstones, &stone->node, origin);
	uet_list_append(&pds->tombstones_by_age, &stone->by_age);
}

bool uet_tombstone_exists(const struct uet_pds *pds, uint64_t origin)
{
	uet_hash_for_each_match (stone, &pds->tombstones, origin, struct tombstone, node)
		if (stone->node.hash == origin)
			return true;
	return false;
}
