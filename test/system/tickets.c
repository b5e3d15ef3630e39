/* SPDX-License-Identifier: BSD-2-Clause */
/* Every rank draws tickets from one counter with MPI_Fetch_and_op, and each is drawn once. */
#include <err.h>
#include <mpi.h>
#include <stdlib.h>

#define DRAWS 200

int main(int argc, char **argv)
{
	const long one = 1;
	long counter = 0, ticket, sum = 0, tickets;
	MPI_Info hints;
	MPI_Win window;
	int ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	/* Without these, MPICH makes its atomics of messages. */
	MPI_Info_create(&hints);
	MPI_Info_set(hints, "disable_shm_accumulate", "true");
	MPI_Info_set(hints, "which_accumulate_ops", "sum");
	MPI_Win_create(&counter, sizeof(counter), sizeof(counter), hints, MPI_COMM_WORLD, &window);
	MPI_Info_free(&hints);

	MPI_Win_lock_all(0, window);
	for (int i = 0; i < DRAWS; i++) {
		MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, 0, MPI_SUM, window);
		MPI_Win_flush(0, window);
		sum += ticket;
	}
	MPI_Win_unlock_all(window);
	MPI_Win_free(&window);

	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
	tickets = (long)ranks * DRAWS;
	if (sum != tickets * (tickets - 1) / 2)
		errx(EXIT_FAILURE, "%ld tickets add up to %ld", tickets, sum);
	MPI_Finalize();
	return 0;
}
