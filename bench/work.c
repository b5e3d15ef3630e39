/* SPDX-License-Identifier: BSD-2-Clause */
#include "bench/work.h"

#include <inttypes.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/system/pattern.h"

enum {
	TAG_DATA,
	TAG_SENT,
	TAG_DONE
};

void fail(const char *format, ...)
{
	char message[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	fprintf(stderr, "mpibench: %s\n", message);
	MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
	abort();
}

static uint64_t message_seed(const struct job *job, int sender, int slot)
{
	return (job->iteration * WINDOW_MAX + slot) * job->ranks + sender;
}

static char *outgoing(const struct job *job, int slot)
{
	char *message = job->out + slot * job->message_bytes;

	if (job->check)
		pattern_fill(message, job->message_bytes, message_seed(job, job->rank, slot));
	return message;
}

static char *incoming(const struct job *job, int slot)
{
	return job->in + slot * job->message_bytes;
}

static void check_incoming(const struct job *job, int slot)
{
	if (job->check && !pattern_matches(incoming(job, slot), job->message_bytes,
					   message_seed(job, partner(job), slot)))
		fail("rank %d received wrong data in message %d of iteration %" PRIu64, job->rank,
		     slot, job->iteration);
}

static void send_one(const struct job *job)
{
	MPI_Send(outgoing(job, 0), (int)job->message_bytes, MPI_BYTE, partner(job), TAG_DATA,
		 MPI_COMM_WORLD);
}

static void ping_pong(struct job *job)
{
	if (leads_pair(job))
		send_one(job);
	MPI_Recv(incoming(job, 0), (int)job->message_bytes, MPI_BYTE, partner(job), TAG_DATA,
		 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	check_incoming(job, 0);
	if (!leads_pair(job))
		send_one(job);
}

static void start_window(const struct job *job, MPI_Request *requests)
{
	for (int slot = 0; slot < job->work->window; slot++)
		MPI_Isend(outgoing(job, slot), (int)job->message_bytes, MPI_BYTE, partner(job),
			  TAG_DATA, MPI_COMM_WORLD, &requests[slot]);
}

static void finish_window(const struct job *job, MPI_Request *requests)
{
	MPI_Waitall(job->work->window, requests, MPI_STATUSES_IGNORE);
	MPI_Recv(nullptr, 0, MPI_BYTE, partner(job), TAG_DONE, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void receive_window(const struct job *job)
{
	MPI_Request requests[WINDOW_MAX];

	for (int slot = 0; slot < job->work->window; slot++)
		MPI_Irecv(incoming(job, slot), (int)job->message_bytes, MPI_BYTE, partner(job),
			  TAG_DATA, MPI_COMM_WORLD, &requests[slot]);
	for (int slot = 0; slot < job->work->window; slot++) {
		MPI_Wait(&requests[slot], MPI_STATUS_IGNORE);
		check_incoming(job, slot);
	}
	MPI_Send(nullptr, 0, MPI_BYTE, partner(job), TAG_DONE, MPI_COMM_WORLD);
}

/* The receiver answers each window, so only messages that have arrived are counted. */
static void stream(struct job *job)
{
	MPI_Request requests[WINDOW_MAX];

	if (!leads_pair(job)) {
		receive_window(job);
		return;
	}
	start_window(job, requests);
	finish_window(job, requests);
}

/* The receiver posts nothing until the whole window has been sent. */
static void stream_unexpected(struct job *job)
{
	MPI_Request requests[WINDOW_MAX];

	if (!leads_pair(job)) {
		MPI_Recv(nullptr, 0, MPI_BYTE, partner(job), TAG_SENT, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
		receive_window(job);
		return;
	}
	start_window(job, requests);
	MPI_Send(nullptr, 0, MPI_BYTE, partner(job), TAG_SENT, MPI_COMM_WORLD);
	finish_window(job, requests);
}

/* A message is all that one rank sends, in equal parts for each. */
static void all_to_all(struct job *job)
{
	int part = (int)(job->message_bytes / job->ranks);

	MPI_Alltoall(job->out, part, MPI_BYTE, job->in, part, MPI_BYTE, MPI_COMM_WORLD);
}

/* Small whole numbers, whose sums are exact in any order. */
static float term(const struct job *job, int rank, size_t index)
{
	return (float)(pattern_word(message_seed(job, rank, 0), index) % 1024);
}

static void all_reduce(struct job *job)
{
	size_t count = job->message_bytes / sizeof(float);
	float *terms = (float *)job->out, *sums = (float *)job->in;

	for (size_t i = 0; job->check && i < count; i++)
		terms[i] = term(job, job->rank, i);
	MPI_Allreduce(terms, sums, (int)count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
	for (size_t i = 0; job->check && i < count; i++) {
		float expected = 0;

		for (int rank = 0; rank < job->ranks; rank++)
			expected += term(job, rank, i);
		if (sums[i] != expected)
			fail("rank %d has a wrong sum at element %zu of iteration %" PRIu64,
			     job->rank, i, job->iteration);
	}
}

static void gather_from_all(const struct job *job)
{
	MPI_Request requests[WINDOW_MAX];

	for (int rank = 1; rank < job->ranks; rank++)
		MPI_Irecv(incoming(job, rank - 1), (int)job->message_bytes, MPI_BYTE, rank,
			  TAG_DATA, MPI_COMM_WORLD, &requests[rank - 1]);
	MPI_Waitall(job->ranks - 1, requests, MPI_STATUSES_IGNORE);
	for (int rank = 1; rank < job->ranks; rank++)
		MPI_Send(nullptr, 0, MPI_BYTE, rank, TAG_DONE, MPI_COMM_WORLD);
}

/* Rank 0 takes a message from every other at once, and then lets them all go on. */
static void incast(struct job *job)
{
	if (job->ranks > WINDOW_MAX)
		fail("incast takes up to %d ranks", WINDOW_MAX);
	if (job->rank) {
		MPI_Send(job->out, (int)job->message_bytes, MPI_BYTE, 0, TAG_DATA, MPI_COMM_WORLD);
		MPI_Recv(nullptr, 0, MPI_BYTE, 0, TAG_DONE, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	} else {
		gather_from_all(job);
	}
}

static const struct work two_sided_works[] = {
	{ "latency", .window = 1, .legs = 2, .checks = true, .iterate = ping_pong },
	{ "rate", .window = WINDOW_MAX, .legs = 1, .checks = true, .iterate = stream },
	{ "bandwidth", .window = 8, .legs = 1, .checks = true, .iterate = stream },
	{ "unexpected", .window = 8, .legs = 1, .checks = true, .iterate = stream_unexpected },
	{ "allreduce", .window = 1, .legs = 1, .collective = true, .checks = true,
	  .unit_bytes = sizeof(float), .iterate = all_reduce },
	{ "alltoall", .window = 1, .legs = 1, .collective = true, .iterate = all_to_all },
	{ "incast", .legs = 1, .collective = true, .iterate = incast },
	{},
};

const struct work *work_find(const char *name)
{
	const struct work *tables[] = { two_sided_works, one_sided_works, fabric_works };

	for (size_t i = 0; i < UET_ARRAY_SIZE(tables); i++)
		for (const struct work *work = tables[i]; work->name; work++)
			if (strcmp(work->name, name) == 0)
				return work;
	return nullptr;
}
