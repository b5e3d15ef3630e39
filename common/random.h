/* SPDX-License-Identifier: BSD-2-Clause */
/* A seeded generator, so that a simulation repeats exactly. Not for keys. */
#pragma once

#include "common/hash.h"

struct uet_random {
	uint64_t state;
};

static inline uint64_t uet_random_next(struct uet_random *random)
{
	random->state += UINT64_C(0x9e3779b97f4a7c15);
	return uet_hash_mix(random->state);
}

/* Uniform in [0, @bound). */
static inline uint32_t uet_random_below(struct uet_random *random, uint32_t bound)
{
	return (uint32_t)(((uet_random_next(random) >> 32) * bound) >> 32);
}
