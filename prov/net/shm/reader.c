/* SPDX-License-Identifier: BSD-2-Clause */
/* The rings that an endpoint reads. Packets are handed up where they lie. */
#include "prov/net/shm/shm.h"

#include <stdlib.h>

/* One call takes about this part of a ring, so that the writer can fill the rest meanwhile. */
#define BATCHES_PER_RING 8
/* A live writer closes an idle ring sooner, and then no packet can be lost in closing it. */
#define ABANDONED_SWEEPS 3

static bool is_finished(const struct uet_shm_reader *reader)
{
	/* In this order, what was written before the close is seen. */
	return (uet_ring_state(&reader->ring) == UET_RING_CLOSED ||
		reader->idle_sweeps >= ABANDONED_SWEEPS) &&
	       !uet_ring_next_len(&reader->ring);
}

static void drop_finished(struct uet_shm *shm)
{
	size_t kept = 0;

	for (size_t i = 0; i < shm->reader_count; i++) {
		if (is_finished(&shm->readers[i]))
			uet_ring_close(&shm->readers[i].ring);
		else
			shm->readers[kept++] = shm->readers[i];
	}
	shm->reader_count = kept;
	shm->first_reader = 0;
}

void uet_shm_admit_readers(struct uet_shm *shm)
{
	struct uet_shm_reader reader = {};

	while (uet_door_admit(&shm->door, &reader.ring, &reader.peer)) {
		struct uet_shm_reader *readers =
			reallocarray(shm->readers, shm->reader_count + 1, sizeof(*readers));

		if (!readers) {
			uet_ring_close(&reader.ring);
			return;
		}
		shm->readers = readers;
		readers[shm->reader_count++] = reader;
	}
}

[[gnu::cold]] static void reject(struct uet_ring *ring)
{
	atomic_store(&ring->memory->state, UET_RING_CLOSED);
	atomic_store(&uet_ring_record_at(ring, ring->position)->len, 0);
}

static size_t read_ring(struct uet_shm *shm, struct uet_shm_reader *reader, size_t count)
{
	struct uet_ring *ring = &reader->ring;
	uint32_t len;

	if (ring->released != ring->position)
		uet_ring_release(ring);
	while (count < UET_ARRAY_SIZE(shm->trains) &&
	       ring->position - ring->released < ring->size / BATCHES_PER_RING &&
	       (len = uet_ring_next_len(ring))) {
		struct uet_ring_record *record = uet_ring_record_at(ring, ring->position);

		if (uet_unlikely(len > UET_PACKET_MAX)) {
			reject(ring);
			break;
		}
		shm->trains[count++] = (struct uet_rx_train){ .data = record->packet,
							      .len = len,
							      .packet_len = len,
							      .from = reader->peer.ip,
							      .from_port = record->from_port,
							      .tos = record->tos,
							      .in_memory = true,
							      .arrival_ns = UET_NEVER };
		ring->position += uet_ring_record_bytes(len);
		__builtin_prefetch((char *)record + UET_CACHE_LINE);
		/* A lone packet is spared the cache miss of looking for a second. */
		if (!reader->busy)
			break;
	}
	reader->busy = ring->position != ring->released;
	return count;
}

size_t uet_shm_read(struct uet_shm *shm)
{
	size_t index = shm->first_reader, count = 0;

	for (size_t left = shm->reader_count; left && count < UET_ARRAY_SIZE(shm->trains); left--) {
		count = read_ring(shm, &shm->readers[index], count);
		index = index + 1 < shm->reader_count ? index + 1 : 0;
	}
	shm->first_reader = index;
	return count;
}

bool uet_shm_request_wake(struct uet_shm *shm)
{
	bool waiting = false;

	for (size_t i = 0; i < shm->reader_count; i++) {
		struct uet_ring *ring = &shm->readers[i].ring;

		uet_ring_release(ring);
		uet_ring_request_wake(ring);
		waiting |= uet_ring_next_len(ring) != 0;
	}
	return waiting;
}

void uet_shm_sweep_readers(struct uet_shm *shm)
{
	for (size_t i = 0; i < shm->reader_count; i++) {
		struct uet_shm_reader *reader = &shm->readers[i];
		bool idle = reader->swept_position == reader->ring.position;

		reader->idle_sweeps = idle ? reader->idle_sweeps + 1 : 0;
		reader->swept_position = reader->ring.position;
	}
	drop_finished(shm);
}

void uet_shm_close_readers(struct uet_shm *shm)
{
	for (size_t i = 0; i < shm->reader_count; i++)
		uet_ring_close(&shm->readers[i].ring);
	free(shm->readers);
}
