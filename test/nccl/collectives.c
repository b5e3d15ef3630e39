/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/nccl/collectives.h"

#include <err.h>
#include <unistd.h>

/* Bytes that cross one lane, in slices. */
struct flow {
	struct lane *lane;
	char *start;
	size_t bytes;
	uint64_t first; /* the lane's count of requests when it began */
};

struct exchange {
	const struct collective *collective;
	struct flow flows[2 * RANKS_MAX * CHANNELS];
	size_t count;
};

/* Splits the words over the channels. */
static void add(struct exchange *exchange, struct lane lanes[CHANNELS], uint32_t *words,
		size_t count)
{
	for (size_t i = 0; i < CHANNELS; i++) {
		size_t first = count * i / CHANNELS, end = count * (i + 1) / CHANNELS;

		exchange->flows[exchange->count++] =
			(struct flow){ &lanes[i], (char *)(words + first),
				       (end - first) * sizeof(*words), lanes[i].posted };
	}
}

/* The last slice is short, or empty. Its receive is not, so an overrun would spoil other data. */
static int advance(struct flow *flow, size_t slice_bytes, bool *busy, bool *moved)
{
	struct lane *lane = flow->lane;
	size_t slices = flow->bytes / slice_bytes + 1, offset;
	int result = 0, len;

	if (lane->posted - flow->first < slices && lane->posted - lane->finished < STEPS) {
		offset = (lane->posted - flow->first) * slice_bytes;
		result = lane_post(lane, flow->start + offset,
				   lane->sends ? MIN(slice_bytes, flow->bytes - offset)
					       : slice_bytes);
		*moved = true;
	}
	offset = (lane->finished - flow->first) * slice_bytes;
	if (!result)
		result = lane_test(lane, &len);
	if (!result && len >= 0) {
		if ((size_t)len != MIN(slice_bytes, flow->bytes - offset))
			errx(1, "the slice at %zu of %zu bytes has length %d", offset, flow->bytes,
			     len);
		*moved = true;
	}
	*busy |= lane->finished - flow->first < slices;
	return result;
}

static int run(struct exchange *exchange)
{
	bool busy = true;
	int result = 0;

	for (int pass = 0; busy && !result; pass++) {
		bool moved = false;

		if (exchange->collective->interrupt && pass == 2)
			return INTERRUPTED;
		busy = false;
		for (size_t i = 0; i < exchange->count && !result; i++)
			result = advance(&exchange->flows[i], exchange->collective->slice_bytes,
					 &busy, &moved);
		/* There are more threads than CPUs. */
		if (!moved)
			usleep(100);
	}
	exchange->count = 0;
	return result;
}

static uint32_t input(const struct collective *collective, int rank, size_t index)
{
	return (uint32_t)(index + 1) * (2654435761U + 2 * rank) + collective->seed;
}

static uint32_t *fill(const struct collective *collective)
{
	uint32_t *words = collective->mesh->memory;

	for (size_t i = 0; i < collective->words; i++)
		words[i] = input(collective, collective->mesh->rank, i);
	return words;
}

static void reduce(uint32_t *sums, const uint32_t *terms, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sums[i] += terms[i];
}

static void check_sums(const struct collective *collective, const uint32_t *sums)
{
	for (size_t i = 0; i < collective->words; i++) {
		uint32_t sum = 0;

		for (int rank = 0; rank < collective->mesh->ranks; rank++)
			sum += input(collective, rank, i);
		if (sums[i] != sum)
			errx(1, "word %zu of an all-reduce of %zu is wrong", i, collective->words);
	}
}

int ring_all_reduce(const struct collective *collective)
{
	struct exchange exchange = { .collective = collective };
	struct mesh *mesh = collective->mesh;
	uint32_t *words = fill(collective), *scratch = words + WORDS_MAX;
	size_t ranks = mesh->ranks, rank = mesh->rank, all = collective->words;

	for (size_t step = 0; step < 2 * (ranks - 1); step++) {
		size_t out = (rank + 2 * ranks - step) % ranks, in = (out + ranks - 1) % ranks;
		size_t out_first = all * out / ranks, in_first = all * in / ranks;
		size_t in_count = all * (in + 1) / ranks - in_first;
		bool reducing = step < ranks - 1;
		int result;

		add(&exchange, mesh->to[(rank + 1) % ranks], words + out_first,
		    all * (out + 1) / ranks - out_first);
		add(&exchange, mesh->from[(rank + ranks - 1) % ranks],
		    reducing ? scratch : words + in_first, in_count);
		result = run(&exchange);
		if (result)
			return result;
		if (reducing)
			reduce(words + in_first, scratch, in_count);
	}
	check_sums(collective, words);
	return 0;
}

static int move(struct exchange *exchange, struct lane lanes[CHANNELS], uint32_t *words)
{
	add(exchange, lanes, words, exchange->collective->words);
	return run(exchange);
}

int tree_all_reduce(const struct collective *collective)
{
	struct exchange exchange = { .collective = collective };
	struct mesh *mesh = collective->mesh;
	uint32_t *words = fill(collective), *scratch = words + WORDS_MAX;
	int parent = (mesh->rank - 1) / 2, first_child = 2 * mesh->rank + 1, result = 0;
	int children_end = MIN(first_child + 2, mesh->ranks);

	for (int child = first_child; child < children_end; child++) {
		result = move(&exchange, mesh->from[child], scratch);
		if (result)
			return result;
		reduce(words, scratch, collective->words);
	}
	if (mesh->rank)
		result = move(&exchange, mesh->to[parent], words);
	if (mesh->rank && !result)
		result = move(&exchange, mesh->from[parent], words);
	for (int child = first_child; child < children_end && !result; child++)
		result = move(&exchange, mesh->to[child], words);
	if (!result)
		check_sums(collective, words);
	return result;
}

/* A rank's own share goes through the network too. */
int all_to_all(const struct collective *collective)
{
	struct exchange exchange = { .collective = collective };
	struct mesh *mesh = collective->mesh;
	uint32_t *words = fill(collective), *got = words + WORDS_MAX;
	size_t share = collective->words / mesh->ranks;
	int result;

	for (int peer = 0; peer < mesh->ranks; peer++) {
		add(&exchange, mesh->to[peer], words + peer * share, share);
		add(&exchange, mesh->from[peer], got + peer * share, share);
	}
	result = run(&exchange);
	for (size_t i = 0; i < share * mesh->ranks && !result; i++)
		if (got[i] != input(collective, (int)(i / share), mesh->rank * share + i % share))
			errx(1, "word %zu of an all-to-all of %zu is wrong", i, collective->words);
	return result;
}
