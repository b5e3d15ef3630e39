/* SPDX-License-Identifier: BSD-2-Clause */
/* Memory that peers may read and write. A domain's endpoints share one table of it. */
#pragma once

#include "common/iov.h"
#include "prov/ses/completion.h"

struct uet_region {
	struct uet_hash_node node;
	uint64_t key;
	uint64_t base;		 /* the remote address of the first byte */
	uint64_t access;	 /* FI_REMOTE_READ, FI_REMOTE_WRITE */
	bool idempotent;	 /* RUDI may reach it */
	struct uet_tally *tally; /* counts remote writes and atomics; may be NULL */
	struct uet_iov memory;
};

static inline struct uet_region *uet_region_find(const struct uet_hash *regions, uint64_t key)
{
	uet_hash_for_each_match (region, regions, uet_hash_mix(key), struct uet_region, node)
		if (region->key == key)
			return region;
	return nullptr;
}

/* The key must be new. uet_progress_revoke() takes a region out again. */
static inline void uet_region_insert(struct uet_hash *regions, struct uet_region *region)
{
	uet_hash_insert(regions, &region->node, uet_hash_mix(region->key));
}
