/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Address vectors. Both types hand out the lowest free index. An entry is only a name: the engine
 * keeps its own state for each peer, so entries may come and go with traffic in flight.
 */
#pragma once

#include "prov/fi/domain.h"

struct uet_av_entry {
	struct uet_addr addr;
	fi_addr_t source_id; /* what completions call it: its index, or its FI_AV_USER_ID */
	struct uet_hash_node node;
};

struct uet_av {
	struct uet_object object;
	struct fid_av fid;
	struct uet_domain *domain;
	struct uet_av_entry **entries; /* NULL where one was removed */
	size_t used, capacity;
	size_t first_gap; /* there is none below this */
	struct uet_hash by_addr;
	bool reports; /* FI_EVENT */
	struct uet_eq *eq;
};

int uet_av_open(struct fid_domain *domain_fid, struct fi_av_attr *attr, struct fid_av **opened,
		void *context);

/* Both need the lock, and return NULL if there is no such entry. */

static inline const struct uet_addr *uet_av_addr(const struct uet_av *av, fi_addr_t index)
{
	return index < av->used && av->entries[index] ? &av->entries[index]->addr : nullptr;
}

const struct uet_av_entry *uet_av_find(const struct uet_av *av, const struct uet_addr *source);
