/* SPDX-License-Identifier: BSD-2-Clause */
/* A communicator's connections, made and used as NCCL does. Ranks meet in the current directory. */
#pragma once

#include "test/nccl/client.h"

#define RANKS_MAX 8
#define CHANNELS 2
#define STEPS 8

/* One connection, and its ring of requests. */
struct lane {
	const struct net *net;
	bool sends;
	void *comm, *region;
	void *requests[STEPS];
	uint64_t posted, finished;

	void *listener;
	char handle[1 + HANDLE_BYTES]; /* used from byte 1, since NCCL promises no alignment */
	bool has_handle;
};

struct mesh {
	struct net net;
	int id, rank, ranks, device;
	void *memory; /* registered on every connection; mesh_close() frees it */
	size_t memory_bytes;
	struct lane to[RANKS_MAX][CHANNELS], from[RANKS_MAX][CHANNELS];
};

/* The caller has filled in the fields before the lanes. All of these return NCCL's results. */
int mesh_connect(struct mesh *mesh);
/* In NCCL's order, which is the same after an abort: deregister, free the memory, close. */
int mesh_close(struct mesh *mesh);

/* Advances lane->posted, unless the network says to try again. */
int lane_post(struct lane *lane, void *buffer, size_t len);
/* Tests the oldest request. Sets *@len to its length if it has finished, or else to -1. */
int lane_test(struct lane *lane, int *len);
