/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Path selection: which entropy value the next packets to a peer take. Values that just served
 * well are used again (REPS), and when there is none, the values are walked in turn. Or they take
 * turns by weight (balance.h). Either way, one that was in trouble rests, longer each time.
 */
#pragma once

#include "prov/cc/balance.h"

#define UET_PATHS_RECYCLED 64

enum uet_path_trouble {
	UET_PATH_CONGESTED = 1, /* each is the strikes that it earns */
	UET_PATH_LOSSY = 3,
};

struct uet_paths {
	uint16_t limit;
	uint16_t width; /* values in use; each costs a conntrack entry, so it grows with traffic */
	uint16_t cursor, scout_cursor;
	uint8_t proven; /* the last to have gone there and back promptly */
	uint8_t picks;
	uint8_t recycled_head, recycled_count;
	uint64_t offered_bytes;
	uint8_t recycled[UET_PATHS_RECYCLED];
	uint8_t strikes[UET_PATHS_MAX];
	uint32_t rest_end[UET_PATHS_MAX]; /* in ticks of about a microsecond, which wrap */
	struct uet_balance balance;
};

void uet_paths_init(struct uet_paths *paths, uint32_t limit);

/* Says that @bytes more are waiting to be sent. */
void uet_paths_offer(struct uet_paths *paths, uint64_t bytes);

uint8_t uet_paths_pick_recycled(struct uet_paths *paths, uint64_t now_ns);
uint8_t uet_paths_pick_weighted(struct uet_paths *paths, uint64_t now_ns);
/* The next value of the walk, which no stale good news can bias. */
uint8_t uet_paths_explore(struct uet_paths *paths, uint64_t now_ns);
/* For the @attempt-th probe of a silence: now and then the proven value, and else all in turn. */
uint8_t uet_paths_scout(struct uet_paths *paths, uint32_t attempt);

static inline bool uet_paths_suspect(const struct uet_paths *paths, uint8_t entropy)
{
	return paths->strikes[entropy] >= UET_PATH_LOSSY;
}

/* Call once for each pick that turned out well. */
void uet_paths_on_success(struct uet_paths *paths, uint8_t entropy);
/* @rest_ns is for a path with no strikes; each strike doubles it. */
void uet_paths_on_trouble(struct uet_paths *paths, uint8_t entropy, enum uet_path_trouble trouble,
			  uint64_t rest_ns, uint64_t now_ns);
