/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs a checked MPI_Alltoall, and prints as JSON the most descriptors that any rank then holds. */
#include <err.h>
#include <glob.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/system/pattern.h"

/* Too large for the algorithms that pass data on, so every rank sends to every other. */
#define BLOCK_BYTES ((size_t)32 << 10)
#define ROUNDS 3

static int open_descriptors(void)
{
	glob_t found;
	int count;

	if (glob("/proc/self/fd/*", 0, nullptr, &found))
		errx(EXIT_FAILURE, "cannot list /proc/self/fd");
	count = (int)found.gl_pathc;
	globfree(&found);
	return count;
}

static uint64_t seed_of(uint64_t round, uint64_t from, uint64_t to)
{
	return round << 40 | from << 20 | to;
}

int main(int argc, char **argv)
{
	int rank, ranks, own, most;
	char *out, *in;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	out = calloc(ranks, 2 * BLOCK_BYTES);
	if (!out)
		err(EXIT_FAILURE, "calloc");
	in = out + ranks * BLOCK_BYTES;
	for (int round = 0; round < ROUNDS; round++) {
		for (int to = 0; to < ranks; to++)
			pattern_fill(out + to * BLOCK_BYTES, BLOCK_BYTES, seed_of(round, rank, to));
		MPI_Alltoall(out, BLOCK_BYTES, MPI_BYTE, in, BLOCK_BYTES, MPI_BYTE, MPI_COMM_WORLD);
		for (int from = 0; from < ranks; from++)
			if (!pattern_matches(in + from * BLOCK_BYTES, BLOCK_BYTES,
					     seed_of(round, from, rank)))
				errx(EXIT_FAILURE, "rank %d has wrong data from %d", rank, from);
	}
	own = open_descriptors();
	MPI_Reduce(&own, &most, 1, MPI_INT, MPI_MAX, 0, MPI_COMM_WORLD);
	if (rank == 0)
		printf("{\"bytes\": %zu, \"descriptors\": %d}\n",
		       BLOCK_BYTES * ROUNDS * ranks * (ranks - 1), most);
	free(out);
	MPI_Finalize();
	return 0;
}
