/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * NCCL's real library on a machine with no GPU. It links the CUDA runtime statically, so the
 * runtime's functions are found in its symbol table and overwritten with jumps, in our memory
 * alone.
 */
#pragma once

#include "common/base.h"

#define EXIT_SKIPPED 77
/* The release whose private details the tests know. */
#define KNOWN_NCCL 22809

struct replacement {
	const char *name;
	void *function;
};

/*
 * Loads the library, or exits with EXIT_SKIPPED and the reason. The CUDA functions that are not in
 * @replacements, which ends with an empty entry, only report success. Returns NCCL's version.
 */
int libnccl_load(const struct replacement *replacements);

/* Finds any symbol, exported or not, or exits. */
void *libnccl_symbol(const char *name);

/* Replacements that play one GPU whose memory is the host's. */
extern const struct replacement fake_gpu[];

/* The blocks of pinned memory of this size that NCCL has now. Returns how many, at most @room. */
size_t fake_gpu_pinned_blocks(size_t bytes, char **blocks, size_t room);
