/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * real RANK: one of two ranks of the real NCCL, with no GPU. NCCL's own proxy carries an
 * all-reduce's traffic, while this thread plays the kernel: it fills and checks the slices, but
 * adds nothing up. A first communicator is destroyed, and a second is aborted with receives posted.
 */
#include "test/nccl/libnccl.h"
#include "test/system/pattern.h"

#include <err.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NCCL_UINT8 1
#define NCCL_SUM 0
#define ALL_REDUCE_BYTES (32 * UET_MIB)

/* A connection's pinned block in KNOWN_NCCL. A slice of the Simple protocol takes two steps. */
#define STEPS 8
#define STEP_BYTES (512 * UET_KIB)
#define SLICE_STEPS 2
#define SLICE_BYTES (SLICE_STEPS * STEP_BYTES)
#define LAST_STEP (ALL_REDUCE_BYTES / STEP_BYTES)

struct ring {
	char ll[512 * UET_KIB], ll128[4800 * UET_KIB];
	char simple[STEPS][STEP_BYTES];
	alignas(4096) _Atomic uint64_t head;
	alignas(4096) _Atomic uint64_t tail;
	alignas(128) struct {
		int mode;
		_Atomic int offset; /* the proxy sets it to -1, in a sender alone */
		_Atomic int64_t bytes;
		void *pointer;
	} slots[STEPS];
};

struct unique_id {
	char bytes[128];
};

static int rank;

static void must(int result, const char *call)
{
	if (result)
		errx(1, "%s failed with %d", call, result);
}

static struct unique_id share_id(const char *path)
{
	int (*get_id)(struct unique_id *) = libnccl_symbol("ncclGetUniqueId");
	struct unique_id id;
	FILE *file;

	if (!rank) {
		must(get_id(&id), "ncclGetUniqueId");
		file = fopen("id", "we");
		must(!file || !fwrite(&id, sizeof(id), 1, file) || fclose(file) ||
			     rename("id", path),
		     "writing the id");
		return id;
	}
	while (!(file = fopen(path, "re")))
		usleep(10000);
	must(!fread(&id, sizeof(id), 1, file) || fclose(file), "reading the id");
	return id;
}

static void *make_communicator(const char *name)
{
	int (*init)(void **, int, struct unique_id, int) = libnccl_symbol("ncclCommInitRank");
	void *communicator;

	must(init(&communicator, 2, share_id(name), rank), "ncclCommInitRank");
	return communicator;
}

static void start_all_reduce(void *communicator)
{
	int (*all_reduce)(void *, void *, size_t, int, int, void *, void *) =
		libnccl_symbol("ncclAllReduce");
	static char never_read[ALL_REDUCE_BYTES];

	must(all_reduce(never_read, never_read, ALL_REDUCE_BYTES, NCCL_UINT8, NCCL_SUM,
			communicator, nullptr),
	     "ncclAllReduce");
}

static bool send_slice(struct ring *ring, uint64_t step)
{
	if (step == LAST_STEP || ring->head + STEPS < step + SLICE_STEPS)
		return false;
	pattern_fill((char *)ring->simple + step % STEPS * STEP_BYTES, SLICE_BYTES, step + rank);
	ring->slots[step % STEPS].bytes = SLICE_BYTES;
	ring->tail = step + SLICE_STEPS;
	return true;
}

static bool receive_slice(struct ring *ring, uint64_t step)
{
	if (ring->tail < step + SLICE_STEPS)
		return false;
	if (!pattern_matches((char *)ring->simple + step % STEPS * STEP_BYTES, SLICE_BYTES,
			     step + !rank))
		errx(1, "the slice of step %zu is wrong", (size_t)step);
	ring->head = step + SLICE_STEPS;
	return true;
}

static void play_the_kernel(void)
{
	uint64_t sent = 0, received = 0;
	struct ring *out, *in;
	size_t other = 0;
	char *blocks[3];

	if (fake_gpu_pinned_blocks(sizeof(struct ring), blocks, 3) != 2)
		errx(1, "expected one connection each way");
	do {
		out = (void *)blocks[other];
		other = !other;
	} while (out->slots[0].offset != -1);
	in = (void *)blocks[other];
	while (received < LAST_STEP || out->head < LAST_STEP) {
		sent += send_slice(out, sent) * SLICE_STEPS;
		received += receive_slice(in, received) * SLICE_STEPS;
		usleep(100);
	}
	printf("checked %zu bytes\n", (size_t)(received * STEP_BYTES));
}

static void end(void *communicator, const char *call)
{
	int (*function)(void *) = libnccl_symbol(call);

	must(function(communicator), call);
}

int main(int argc, char **argv)
{
	void *communicator;
	int version;

	if (argc != 2)
		errx(2, "usage: real RANK");
	rank = argv[1][0] == '1';
	version = libnccl_load(fake_gpu);

	communicator = make_communicator("first");
	if (version == KNOWN_NCCL) {
		start_all_reduce(communicator);
		play_the_kernel();
	} else {
		printf("NCCL %d: only its set-up data was carried\n", version);
	}
	end(communicator, "ncclCommDestroy");

	communicator = make_communicator("second");
	start_all_reduce(communicator);
	usleep(100000);
	end(communicator, "ncclCommAbort");
	return 0;
}
