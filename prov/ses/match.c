/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/ses/match.h"

void uet_matcher_init(struct uet_matcher *matcher)
{
	*matcher = (struct uet_matcher){};
	uet_list_init(&matcher->posted);
	uet_list_init(&matcher->arrived);
	uet_hash_init(&matcher->shapeless);
}

void uet_matcher_fini(struct uet_matcher *matcher)
{
	for (size_t i = 0; i < matcher->shape_count; i++) {
		uet_hash_fini(&matcher->shapes[i].posted);
		uet_hash_fini(&matcher->shapes[i].arrived);
	}
	uet_hash_fini(&matcher->shapeless);
}

static bool matches(const struct uet_pattern *pattern, const struct uet_label *label)
{
	return !((pattern->label.tag ^ label->tag) & ~pattern->ignore) &&
	       (!pattern->label.from || uet_addr_names(pattern->label.from, label->from));
}

static uint64_t hash_as(const struct uet_shape *shape, const struct uet_label *label)
{
	return uet_hash_mix((label->tag & ~shape->ignore) ^
			    (shape->directed ? label->from_hash : 0));
}

static void index_arrived(struct uet_matcher *matcher, size_t shape, struct uet_arrived *arrived)
{
	uet_hash_insert(&matcher->shapes[shape].arrived, &arrived->nodes[shape],
			hash_as(&matcher->shapes[shape], &arrived->label));
}

[[gnu::cold]] static void add_shape(struct uet_matcher *matcher, const struct uet_pattern *pattern)
{
	size_t index = matcher->shape_count++;
	struct uet_shape *shape = &matcher->shapes[index];

	shape->ignore = pattern->ignore;
	shape->directed = pattern->label.from;
	uet_hash_init(&shape->posted);
	uet_hash_init(&shape->arrived);
	uet_list_for_each (arrived, &matcher->arrived, struct uet_arrived, by_age)
		index_arrived(matcher, index, arrived);
}

/* Returns UET_SHAPES_MAX if the pattern's shape is new and there is no room for it. */
static size_t shape_of(struct uet_matcher *matcher, const struct uet_pattern *pattern)
{
	size_t index;

	for (index = 0; index < matcher->shape_count; index++)
		if (matcher->shapes[index].ignore == pattern->ignore &&
		    matcher->shapes[index].directed == !!pattern->label.from)
			return index;
	if (index < UET_SHAPES_MAX)
		add_shape(matcher, pattern);
	return index;
}

void uet_matcher_add_posted(struct uet_matcher *matcher, struct uet_posted *posted)
{
	size_t index = shape_of(matcher, &posted->pattern);
	uint64_t hash = 0;

	posted->table = &matcher->shapeless;
	if (index < UET_SHAPES_MAX) {
		posted->table = &matcher->shapes[index].posted;
		hash = hash_as(&matcher->shapes[index], &posted->pattern.label);
	}
	posted->age = matcher->next_age++;
	uet_hash_insert(posted->table, &posted->node, hash);
	uet_list_append(&matcher->posted, &posted->by_age);
}

void uet_matcher_remove_posted(struct uet_posted *posted)
{
	if (!uet_list_linked(&posted->by_age))
		return;
	uet_list_remove(&posted->by_age);
	uet_hash_remove(posted->table, &posted->node);
}

/* The older of @best and the first match in one table. */
static struct uet_posted *improve(struct uet_posted *best, const struct uet_hash *table,
				  uint64_t hash, const struct uet_label *label)
{
	uet_hash_for_each_match (posted, table, hash, struct uet_posted, node)
		if (matches(&posted->pattern, label))
			return best && best->age < posted->age ? best : posted;
	return best;
}

struct uet_posted *uet_matcher_find_posted(const struct uet_matcher *matcher,
					   const struct uet_label *label)
{
	struct uet_posted *best = uet_list_first(&matcher->posted, struct uet_posted, by_age);

	if (!best || matches(&best->pattern, label))
		return best;
	best = improve(nullptr, &matcher->shapeless, 0, label);
	for (size_t i = 0; i < matcher->shape_count; i++)
		best = improve(best, &matcher->shapes[i].posted,
			       hash_as(&matcher->shapes[i], label), label);
	return best;
}

void uet_matcher_add_arrived(struct uet_matcher *matcher, struct uet_arrived *arrived)
{
	uet_list_append(&matcher->arrived, &arrived->by_age);
	for (size_t i = 0; i < matcher->shape_count; i++)
		index_arrived(matcher, i, arrived);
}

void uet_matcher_remove_arrived(struct uet_matcher *matcher, struct uet_arrived *arrived)
{
	if (!uet_list_linked(&arrived->by_age))
		return;
	uet_list_remove(&arrived->by_age);
	for (size_t i = 0; i < matcher->shape_count; i++)
		uet_hash_remove(&matcher->shapes[i].arrived, &arrived->nodes[i]);
}

static struct uet_arrived *look_up_arrived(const struct uet_matcher *matcher, size_t index,
					   const struct uet_pattern *pattern)
{
	const struct uet_shape *shape = &matcher->shapes[index];

	uet_list_for_each (node, uet_hash_bucket(&shape->arrived, hash_as(shape, &pattern->label)),
			   struct uet_hash_node, link) {
		struct uet_arrived *arrived =
			uet_container_of(node - index, struct uet_arrived, nodes);

		if (matches(pattern, &arrived->label))
			return arrived;
	}
	return nullptr;
}

struct uet_arrived *uet_matcher_find_arrived(struct uet_matcher *matcher,
					     const struct uet_pattern *pattern)
{
	size_t index;

	if (uet_list_empty(&matcher->arrived))
		return nullptr;
	index = shape_of(matcher, pattern);
	if (index < UET_SHAPES_MAX)
		return look_up_arrived(matcher, index, pattern);
	uet_list_for_each (arrived, &matcher->arrived, struct uet_arrived, by_age)
		if (matches(pattern, &arrived->label))
			return arrived;
	return nullptr;
}
