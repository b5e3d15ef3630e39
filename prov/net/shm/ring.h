/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A ring of packets from one endpoint to one other. It has no lock and no name, so neither side
 * can make the other wait, and it vanishes with the last process that maps it.
 */
#pragma once

#include "prov/net/net.h"

#include <stdatomic.h>

/* Processors fetch cache lines in pairs. */
#define UET_CACHE_PAIR 128

enum uet_ring_state {
	UET_RING_OFFERED,
	UET_RING_OPEN,
	UET_RING_CLOSED, /* by either side */
};

struct uet_ring_memory {
	alignas(UET_CACHE_PAIR) _Atomic uint32_t state;
	alignas(UET_CACHE_PAIR) _Atomic uint32_t wake_wanted;
	alignas(UET_CACHE_PAIR) _Atomic uint64_t released; /* the reader is done up to here */
	/* A record is never split: the last of a lap runs on into spare room past the end. */
	alignas(UET_CACHE_PAIR) uint8_t records[];
};

/* Starts on a cache line. The reader waits on the length, which is written last. */
struct uet_ring_record {
	_Atomic uint32_t len;
	uint16_t from_port;
	uint8_t tos;
	alignas(8) uint8_t packet[];
};

/* One side's view. Positions are in bytes, and run freely. */
struct uet_ring {
	struct uet_ring_memory *memory; /* NULL if there is no ring */
	uint32_t size;			/* a power of two */
	uint64_t position;		/* of our next record */
	uint64_t released;		/* as we last saw or set it */
};

/* Makes a ring for writing. Returns a descriptor to give to the reader and then close, or -1. */
[[nodiscard]] int uet_ring_create(struct uet_ring *ring, uint32_t size);
/* Maps a ring for reading, and tells the writer. False if @fd is no ring on offer. */
[[nodiscard]] bool uet_ring_accept(struct uet_ring *ring, int fd);
/* Does nothing if there is no ring. The reader can still read what was written. */
void uet_ring_close(struct uet_ring *ring);

static inline enum uet_ring_state uet_ring_state(const struct uet_ring *ring)
{
	return atomic_load_explicit(&ring->memory->state, memory_order_acquire);
}

/* False if there is no room. */
bool uet_ring_write(struct uet_ring *ring, const struct uet_tx_packet *packet,
		    const struct iovec *pieces, uint16_t from_port, uint8_t tos);

/* Call after writing. Both sides swap the flag, so one of them sees what the other did first. */
static inline bool uet_ring_take_wake_request(struct uet_ring *ring)
{
	return atomic_exchange(&ring->memory->wake_wanted, false);
}

/* Call before the last look for packets. */
static inline void uet_ring_request_wake(struct uet_ring *ring)
{
	atomic_exchange(&ring->memory->wake_wanted, true);
}

static inline struct uet_ring_record *uet_ring_record_at(const struct uet_ring *ring,
							 uint64_t position)
{
	return (struct uet_ring_record *)&ring->memory->records[position & (ring->size - 1)];
}

static inline uint32_t uet_ring_record_bytes(uint32_t len)
{
	return roundup(sizeof(struct uet_ring_record) + len, UET_CACHE_LINE);
}

/* The length of the next packet to read, or 0. It comes from another process, so check it. */
static inline uint32_t uet_ring_next_len(const struct uet_ring *ring)
{
	return atomic_load_explicit(&uet_ring_record_at(ring, ring->position)->len,
				    memory_order_acquire);
}

/* Gives the room of all that has been read back to the writer. */
static inline void uet_ring_release(struct uet_ring *ring)
{
	ring->released = ring->position;
	atomic_store_explicit(&ring->memory->released, ring->position, memory_order_release);
}
