/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/pool.h"

void uet_pool_init(struct uet_pool *pool, size_t object_bytes, size_t spare_bytes)
{
	*pool = (struct uet_pool){ .object_bytes = object_bytes,
				   .spare_room = spare_bytes / object_bytes };
}

void uet_pool_fini(struct uet_pool *pool)
{
	while (pool->spare)
		free(uet_pool_get(pool));
}

void uet_buffers_init(struct uet_buffers *buffers, size_t spare_bytes)
{
	for (size_t i = 0; i < UET_ARRAY_SIZE(buffers->by_shift); i++)
		uet_pool_init(&buffers->by_shift[i], (size_t)1 << (UET_BUFFER_MIN_SHIFT + i),
			      spare_bytes);
}

void uet_buffers_fini(struct uet_buffers *buffers)
{
	for (size_t i = 0; i < UET_ARRAY_SIZE(buffers->by_shift); i++)
		uet_pool_fini(&buffers->by_shift[i]);
}
