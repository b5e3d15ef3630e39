/* SPDX-License-Identifier: BSD-2-Clause */
/* A cache of equal-sized objects, so that the steady state never calls malloc. */
#pragma once

#include "common/base.h"

#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

struct uet_pool {
	void *spare;	   /* chained through each object's first word */
	size_t spare_room; /* how many more are kept; the rest go back to the allocator */
	size_t object_bytes;
};

/* The pool keeps at most @spare_bytes of objects that are not in use. */
void uet_pool_init(struct uet_pool *pool, size_t object_bytes, size_t spare_bytes);
void uet_pool_fini(struct uet_pool *pool);

/* Returns an uninitialised object, or NULL without memory. */
static inline void *uet_pool_get(struct uet_pool *pool)
{
	void *object = pool->spare;

	if (uet_unlikely(!object))
		return malloc(pool->object_bytes);
	ASAN_UNPOISON_MEMORY_REGION(object, pool->object_bytes);
	pool->spare = *(void **)object;
	pool->spare_room++;
	return object;
}

static inline void uet_pool_put(struct uet_pool *pool, void *object)
{
	if (uet_unlikely(!pool->spare_room)) {
		free(object);
		return;
	}
	*(void **)object = pool->spare;
	pool->spare = object;
	pool->spare_room--;
	ASAN_POISON_MEMORY_REGION((void **)object + 1, pool->object_bytes - sizeof(void *));
}

/* Pools of every power-of-two size, for buffers whose length varies. */
#define UET_BUFFER_MIN_SHIFT 6
#define UET_BUFFER_MAX_SHIFT 16

struct uet_buffers {
	struct uet_pool by_shift[UET_BUFFER_MAX_SHIFT - UET_BUFFER_MIN_SHIFT + 1];
};

/* Each size keeps at most @spare_bytes. */
void uet_buffers_init(struct uet_buffers *buffers, size_t spare_bytes);
void uet_buffers_fini(struct uet_buffers *buffers);

/* The pool that serves buffers of @bytes, which is at most 2^UET_BUFFER_MAX_SHIFT. */
static inline struct uet_pool *uet_buffers_pool(struct uet_buffers *buffers, size_t bytes)
{
	unsigned int shift = 64 - __builtin_clzll(MAX(bytes, 1U << UET_BUFFER_MIN_SHIFT) - 1);

	assert(shift <= UET_BUFFER_MAX_SHIFT);
	return &buffers->by_shift[shift - UET_BUFFER_MIN_SHIFT];
}
