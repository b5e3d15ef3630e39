/* SPDX-License-Identifier: BSD-2-Clause */
/* NCCL's traffic patterns over a mesh. Each checks its data, and exits if that is wrong. */
#pragma once

#include "test/nccl/mesh.h"

#define WORDS_MAX (512 * UET_KIB)
/* Words, scratch space, and room for the last receive to be longer than its message. */
#define COLLECTIVE_MEMORY_BYTES (3 * WORDS_MAX * sizeof(uint32_t))
/* In place of one of NCCL's results. */
#define INTERRUPTED (-1)

struct collective {
	struct mesh *mesh;
	size_t words; /* at most WORDS_MAX */
	size_t slice_bytes;
	uint32_t seed;
	bool interrupt; /* return as soon as requests are in flight */
};

int ring_all_reduce(const struct collective *collective);
int tree_all_reduce(const struct collective *collective);
int all_to_all(const struct collective *collective);
