/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Names the hop that bad paths cross and good paths of the same pairs avoid. The one that accounts
 * for the most is taken, and the search repeats on the rest. A hop that did not reply is no
 * evidence either way, so nothing is guessed where hops are hidden.
 */
#include "tools/check/blame.h"

#define BAD_PATHS_MIN 2
#define CONTRASTS_MIN 2
/* One bad path is enough where so many good ones are known to go elsewhere. */
#define CONTRASTS_FOR_ONE 16
/* A lossy path is now and then lucky. */
#define BAD_PER_GOOD 4

struct candidate {
	json_t *hop;
	size_t depth;
	/* If set, only paths to this host count: the link out of a hop that serves others well. */
	const char *toward;
	size_t bad, good, contrasts;
};

static json_t *hop_at(const json_t *path, size_t depth)
{
	json_t *hop = json_array_get(json_object_get(path, "hops"), depth);

	return json_is_string(hop) ? hop : nullptr;
}

static bool concerns(const struct candidate *candidate, const json_t *pair)
{
	return !candidate->toward || uet_json_is(pair, "destination", candidate->toward);
}

static bool crosses(const struct candidate *candidate, const json_t *path)
{
	return json_equal(hop_at(path, candidate->depth), candidate->hop);
}

static size_t bad_crossings(const struct candidate *candidate, const json_t *pair)
{
	size_t count = 0;

	uet_json_for_each (path, json_object_get(pair, "paths"))
		count += uet_path_is_unexplained(path) && crosses(candidate, path);
	return concerns(candidate, pair) ? count : 0;
}

static void score(struct candidate *candidate, const json_t *pairs)
{
	uet_json_for_each (pair, pairs) {
		size_t bad;

		if (!concerns(candidate, pair) || !json_is_true(json_object_get(pair, "traced")))
			continue;
		bad = bad_crossings(candidate, pair);
		candidate->bad += bad;
		uet_json_for_each (path, json_object_get(pair, "paths")) {
			/* One that lost too little to be blamed clears nothing. */
			if (uet_path_is_bad(path) || uet_json_count(path, "lost") ||
			    !hop_at(path, candidate->depth))
				continue;
			candidate->good += crosses(candidate, path);
			candidate->contrasts += bad && !crosses(candidate, path);
		}
	}
}

static bool beats(const struct candidate *a, const struct candidate *b)
{
	if (a->contrasts < (a->bad < BAD_PATHS_MIN ? CONTRASTS_FOR_ONE : CONTRASTS_MIN) ||
	    a->good * BAD_PER_GOOD > a->bad)
		return false;
	return a->bad > b->bad || (a->bad == b->bad && a->depth < b->depth);
}

static void consider(struct candidate candidate, const json_t *pairs, json_t *tried,
		     struct candidate *best)
{
	struct uet_text key = uet_format("%s %zu %s", json_string_value(candidate.hop),
					 candidate.depth, candidate.toward ?: "");

	if (json_object_get(tried, key.text))
		return;
	json_object_set_new(tried, key.text, json_true());
	score(&candidate, pairs);
	if (beats(&candidate, best))
		*best = candidate;
}

static struct candidate find_best(const json_t *pairs, bool toward_one)
{
	struct candidate best = {};
	json_t *tried = json_object();

	uet_json_for_each (pair, pairs) {
		const char *toward = toward_one ? uet_json_text(pair, "destination") : nullptr;

		uet_json_for_each (path, json_object_get(pair, "paths"))
			uet_json_for_each (hop, json_object_get(path, "hops"))
				if (uet_path_is_unexplained(path) && json_is_string(hop))
					consider((struct candidate){ .hop = hop,
								     .depth = hop_index,
								     .toward = toward },
						 pairs, tried, &best);
	}
	json_decref(tried);
	return best;
}

/* A switch may reply from any of its addresses, so only one that all agree on is of the link. */
static json_t *next_hop(const struct candidate *link, const json_t *pair)
{
	struct candidate next = { .depth = link->depth + 1 };
	size_t agreeing = 0;

	uet_json_for_each (path, json_object_get(pair, "paths")) {
		if (!crosses(link, path) || !hop_at(path, next.depth))
			continue;
		next.hop = next.hop ?: hop_at(path, next.depth);
		if (!crosses(&next, path))
			return nullptr;
		agreeing++;
	}
	uet_json_for_each (path, json_object_get(pair, "paths"))
		if (!uet_path_is_bad(path) && !crosses(link, path) && crosses(&next, path))
			return nullptr;
	return agreeing >= BAD_PATHS_MIN ? next.hop : nullptr;
}

static void add_neighbour(json_t *finding, const char *side, json_t *address)
{
	if (address)
		uet_json_add_once(json_object_get(finding, side), address);
}

/* Of a pair that crosses the link, bad paths with no reply from that hop are taken to cross it. */
static void take_pair(json_t *finding, const struct candidate *link, const json_t *pairs,
		      size_t index)
{
	const json_t *pair = json_array_get(pairs, index);

	uet_json_for_each (path, json_object_get(pair, "paths")) {
		if (!uet_path_is_unexplained(path) ||
		    (hop_at(path, link->depth) && !crosses(link, path)))
			continue;
		uet_finding_add_path(finding, pairs, index, path_index);
		if (crosses(link, path))
			add_neighbour(finding, "from",
				      link->depth ? hop_at(path, link->depth - 1)
						  : json_object_get(pair, "source"));
	}
	add_neighbour(finding, "to", next_hop(link, pair));
}

static struct uet_text list(const json_t *addresses, const char *prefix, const char *suffix)
{
	const char *first = json_string_value(json_array_get(addresses, 0));
	size_t count = json_array_size(addresses);

	if (count <= 1)
		return count ? uet_format("%s%s%s", prefix, first, suffix) : uet_format("%s", "");
	return uet_format("%s%s and %zu more%s", prefix, first, count - 1, suffix);
}

static json_t *accuse(const struct candidate *link, const json_t *pairs)
{
	json_t *finding = uet_finding_create("link");

	json_object_update_new(finding, json_pack("{sO s[] s[] ss*}", "hop", link->hop, "from",
						  "to", "toward", link->toward));
	uet_json_for_each (pair, pairs)
		if (bad_crossings(link, pair))
			take_pair(finding, link, pairs, pair_index);
	uet_finding_sum_up(finding, pairs,
			   uet_format("the link at hop %s%s%s%s%s", json_string_value(link->hop),
				      list(json_object_get(finding, "from"), ", after ", ",").text,
				      list(json_object_get(finding, "to"), " before ", ",").text,
				      link->toward ? " toward " : "", link->toward ?: "")
				   .text);
	return finding;
}

void uet_blame_links(const json_t *pairs, json_t *suspects)
{
	for (;;) {
		struct candidate link = find_best(pairs, false);

		if (!link.hop)
			link = find_best(pairs, true);
		if (!link.hop)
			return;
		json_array_append_new(suspects, accuse(&link, pairs));
	}
}
