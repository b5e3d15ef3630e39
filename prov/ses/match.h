/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Matching messages with receives, oldest first on both sides.
 *
 * MPI never asks for an exact tag: it always ignores a protocol bit or two. But it uses only a few
 * masks. So each shape of receive, a mask with or without a source, gets hash tables of its own,
 * and a match costs one look-up for each shape. Further shapes are searched in turn.
 */
#pragma once

#include "common/addr.h"

#define UET_SHAPES_MAX 6

/* What a message is matched by. */
struct uet_label {
	uint64_t tag;
	const struct uet_addr *from;
	uint64_t from_hash;
};

/* What a receive wants. */
struct uet_pattern {
	struct uet_label label; /* from is NULL for any source */
	uint64_t ignore;
};

struct uet_posted {
	struct uet_pattern pattern;
	struct uet_list by_age;
	struct uet_hash_node node;
	struct uet_hash *table; /* the one that holds node */
	uint64_t age;
};

struct uet_arrived {
	struct uet_label label;
	struct uet_list by_age;
	struct uet_hash_node nodes[UET_SHAPES_MAX];
};

struct uet_shape {
	uint64_t ignore;
	bool directed;
	struct uet_hash posted, arrived;
};

struct uet_matcher {
	struct uet_list posted, arrived;
	uint64_t next_age;
	size_t shape_count;
	struct uet_shape shapes[UET_SHAPES_MAX];
	struct uet_hash shapeless; /* receives of further shapes, all under one hash */
};

void uet_matcher_init(struct uet_matcher *matcher);
void uet_matcher_fini(struct uet_matcher *matcher);

void uet_matcher_add_posted(struct uet_matcher *matcher, struct uet_posted *posted);
/* Does nothing to a receive that is not posted. */
void uet_matcher_remove_posted(struct uet_posted *posted);
struct uet_posted *uet_matcher_find_posted(const struct uet_matcher *matcher,
					   const struct uet_label *label);

void uet_matcher_add_arrived(struct uet_matcher *matcher, struct uet_arrived *arrived);
void uet_matcher_remove_arrived(struct uet_matcher *matcher, struct uet_arrived *arrived);
struct uet_arrived *uet_matcher_find_arrived(struct uet_matcher *matcher,
					     const struct uet_pattern *pattern);
