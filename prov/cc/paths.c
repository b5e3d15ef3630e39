/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/cc/paths.h"

#define FIRST_WIDTH 4
#define BYTES_PER_PATH (16 * UET_KIB)
#define STRIKES_MAX 20
/* So a path that has healed is found within this time. */
#define REST_MAX_NS UET_SECOND
#define TICK_SHIFT 10
/* Recycling alone would never find a path that lies idle. */
#define EXPLORE_ONE_IN 16
#define PROVEN_ONE_IN 4

void uet_paths_init(struct uet_paths *paths, uint32_t limit)
{
	*paths = (struct uet_paths){ .limit = limit, .width = MIN(limit, FIRST_WIDTH) };
	uet_balance_init(&paths->balance);
}

void uet_paths_offer(struct uet_paths *paths, uint64_t bytes)
{
	if (paths->width == paths->limit)
		return;
	paths->offered_bytes += bytes;
	paths->width = UET_CLAMP(paths->offered_bytes / BYTES_PER_PATH, paths->width, paths->limit);
}

static bool resting(const struct uet_paths *paths, uint8_t entropy, uint64_t now_ns)
{
	uint32_t left = paths->rest_end[entropy] - (uint32_t)(now_ns >> TICK_SHIFT);

	return paths->strikes[entropy] && left <= REST_MAX_NS >> TICK_SHIFT;
}

static bool usable(const struct uet_paths *paths, uint8_t entropy, uint8_t most_strikes,
		   uint64_t now_ns)
{
	return paths->strikes[entropy] <= most_strikes && !resting(paths, entropy, now_ns);
}

/* Finds a usable value, or else the least bad. */
static uint8_t walk(struct uet_paths *paths, uint8_t most_strikes, uint64_t now_ns)
{
	uint8_t best = paths->cursor;

	assert(paths->width);
	for (unsigned int tried = 0; tried < paths->width; tried++) {
		uint8_t entropy = (paths->cursor + tried) % paths->width;

		if (usable(paths, entropy, most_strikes, now_ns)) {
			paths->cursor = (entropy + 1) % paths->width;
			return entropy;
		}
		if (paths->strikes[entropy] < paths->strikes[best])
			best = entropy;
	}
	if (paths->width < paths->limit)
		return paths->width++;
	paths->cursor = (best + 1) % paths->width;
	return best;
}

uint8_t uet_paths_explore(struct uet_paths *paths, uint64_t now_ns)
{
	return walk(paths, STRIKES_MAX, now_ns);
}

uint8_t uet_paths_scout(struct uet_paths *paths, uint32_t attempt)
{
	if (attempt % PROVEN_ONE_IN == 0)
		return paths->proven;
	paths->scout_cursor = (paths->scout_cursor + 1) % paths->limit;
	return paths->scout_cursor;
}

static uint8_t take_recycled(struct uet_paths *paths)
{
	paths->recycled_count--;
	return paths->recycled[paths->recycled_head++ % UET_PATHS_RECYCLED];
}

uint8_t uet_paths_pick_recycled(struct uet_paths *paths, uint64_t now_ns)
{
	if (++paths->picks % EXPLORE_ONE_IN == 0)
		return uet_paths_explore(paths, now_ns);
	while (paths->recycled_count) {
		uint8_t entropy = take_recycled(paths);

		if (!resting(paths, entropy, now_ns))
			return entropy;
	}
	/* Paths that have failed again and again are left to the exploring, or they would all fill
	 * the window at once. */
	return walk(paths, UET_PATH_LOSSY, now_ns);
}

uint8_t uet_paths_pick_weighted(struct uet_paths *paths, uint64_t now_ns)
{
	/* Only paths that have failed again and again need recycling or exploring. */
	while (paths->recycled_count) {
		uint8_t entropy = take_recycled(paths);

		if (paths->strikes[entropy] > UET_PATH_LOSSY && !resting(paths, entropy, now_ns))
			return entropy;
	}
	if (++paths->picks % EXPLORE_ONE_IN == 0) {
		uint8_t entropy = uet_paths_explore(paths, now_ns);

		if (paths->strikes[entropy] > UET_PATH_LOSSY)
			return entropy;
	}
	for (unsigned int tried = 0; tried < paths->width; tried++) {
		uint8_t entropy = uet_balance_next(&paths->balance, paths->width, now_ns);

		if (usable(paths, entropy, UET_PATH_LOSSY, now_ns))
			return entropy;
	}
	return walk(paths, UET_PATH_LOSSY, now_ns);
}

void uet_paths_on_success(struct uet_paths *paths, uint8_t entropy)
{
	if (paths->recycled_count == UET_PATHS_RECYCLED)
		take_recycled(paths);
	paths->recycled[(paths->recycled_head + paths->recycled_count++) % UET_PATHS_RECYCLED] =
		entropy;
	paths->strikes[entropy] /= 2;
}

void uet_paths_on_trouble(struct uet_paths *paths, uint8_t entropy, enum uet_path_trouble trouble,
			  uint64_t rest_ns, uint64_t now_ns)
{
	/* What was under way when it was sent to rest is the same trouble. */
	if (resting(paths, entropy, now_ns))
		return;
	rest_ns = MIN(MIN(rest_ns, REST_MAX_NS) << paths->strikes[entropy], REST_MAX_NS);
	paths->rest_end[entropy] = (now_ns + rest_ns) >> TICK_SHIFT;
	paths->strikes[entropy] = MIN(paths->strikes[entropy] + trouble, STRIKES_MAX);
}
