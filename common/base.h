/* SPDX-License-Identifier: BSD-2-Clause */
/* The few macros and units that every file uses. */
#pragma once

#include <assert.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>
#include <time.h>

#define uet_unlikely(condition) __builtin_expect(!!(condition), 0)

#define UET_ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define UET_CLAMP(value, low, high) MIN(MAX(value, low), high)
#define uet_container_of(pointer, type, member) \
	((type *)((char *)(pointer) - offsetof(type, member)))

#define UET_KIB UINT64_C(1024)
#define UET_MIB (1024 * UET_KIB)
#define UET_GIB (1024 * UET_MIB)
#define UET_CACHE_LINE 64

/* Times are nanoseconds. */
#define UET_US UINT64_C(1000)
#define UET_MS (1000 * UET_US)
#define UET_SECOND (1000 * UET_MS)
#define UET_NEVER UINT64_MAX

static inline uint64_t uet_monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * UET_SECOND + (uint64_t)now.tv_nsec;
}

/* @a - @b, or 0 where that would be negative. */
static inline uint64_t uet_sub_or_zero(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}
