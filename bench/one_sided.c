/* SPDX-License-Identifier: BSD-2-Clause */
/* MPI's one-sided work: the leader of each pair acts on its partner's window, and flushes. */
#include <mpi.h>

#include "bench/work.h"

enum variant {
	PUT,
	GET,
	FETCH_AND_ADD,
};

static MPI_Win window;

static void open_window(struct job *job)
{
	MPI_Win_create(job->in, (MPI_Aint)(job->work->window * job->message_bytes), 1,
		       MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	MPI_Win_lock_all(0, window);
}

static void close_window(struct job *job)
{
	MPI_Win_unlock_all(window);
	MPI_Win_free(&window);
}

static void access_slot(const struct job *job, int slot)
{
	MPI_Aint offset = (MPI_Aint)(slot * job->message_bytes);
	int bytes = (int)job->message_bytes;
	char *local = job->out + offset;

	if (job->work->variant == PUT)
		MPI_Put(local, bytes, MPI_BYTE, partner(job), offset, bytes, MPI_BYTE, window);
	else if (job->work->variant == GET)
		MPI_Get(local, bytes, MPI_BYTE, partner(job), offset, bytes, MPI_BYTE, window);
	else
		MPI_Fetch_and_op(local, job->in, MPI_UINT64_T, partner(job), offset, MPI_SUM,
				 window);
}

static void serve(struct job *job)
{
	MPI_Barrier(MPI_COMM_WORLD);
}

static void access_window(struct job *job)
{
	if (!leads_pair(job))
		return;
	for (int slot = 0; slot < job->work->window; slot++)
		access_slot(job, slot);
	MPI_Win_flush(partner(job), window);
}

#define ONE_SIDED                                                                     \
	.legs = 1, .iterate = access_window, .open = open_window, .end_batch = serve, \
	.close = close_window

const struct work one_sided_works[] = {
	{ "put", .window = 8, .variant = PUT, ONE_SIDED },
	{ "get", .window = 8, .variant = GET, ONE_SIDED },
	{ "fetch-add", .window = 1, .variant = FETCH_AND_ADD, .unit_bytes = sizeof(uint64_t),
	  ONE_SIDED },
	{},
};
