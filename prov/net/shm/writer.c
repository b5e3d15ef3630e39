/* SPDX-License-Identifier: BSD-2-Clause */
/* The rings that an endpoint writes: when they are offered, widened and given up. */
#include "prov/net/shm/shm.h"

#include <errno.h>
#include <stdlib.h>

/* Any busy pair has a narrow ring, but only a few of an endpoint's peers get a wide one. */
#define NARROW_BYTES (32 * UET_KIB)
#define WIDE_BYTES (512 * UET_KIB)
#define WIDE_RINGS_MAX 16
/* Bursts like these soon fill the window of a narrow ring. */
#define HEAVY_BURST_PACKETS 8
#define HEAVY_PACKET_BYTES (4 * UET_KIB)
/* A stopped peer keeps every ring that it is offered, so offers that fail become ever rarer. */
#define OFFER_PAUSE_MIN_NS (10 * UET_MS)

struct uet_shm_writer {
	struct uet_ring ring, offered;
	struct uet_route *route;
	struct uet_list link;
	uint64_t offer_at_ns, offer_pause_ns;
	uint64_t swept_released;
	bool is_new; /* has offered or taken up a ring since the last sweep */
};

void uet_shm_writer_open(struct uet_route *route)
{
	route->writer = uet_door_exists(&route->to) ? calloc(1, sizeof(*route->writer)) : nullptr;
	if (route->writer)
		route->writer->route = route;
}

static void close_ring(struct uet_shm *shm, struct uet_ring *ring)
{
	shm->wide_rings -= ring->size == WIDE_BYTES;
	uet_ring_close(ring);
}

static void return_to_network(struct uet_shm *shm, struct uet_shm_writer *writer)
{
	close_ring(shm, &writer->ring);
	close_ring(shm, &writer->offered);
	writer->route->reserved_bytes = 0;
	uet_list_remove(&writer->link);
}

void uet_shm_writer_close(struct uet_shm *shm, struct uet_route *route)
{
	return_to_network(shm, route->writer);
	free(route->writer);
	route->writer = nullptr;
}

size_t uet_shm_write(struct uet_shm *shm, const struct uet_burst *burst)
{
	struct uet_shm_writer *writer = burst->route->writer;
	const struct iovec *pieces = burst->pieces;
	size_t lost = 0;

	/* The burst may not be sealed, so it cannot go by the network instead. */
	if (uet_unlikely(uet_ring_state(&writer->ring) == UET_RING_CLOSED)) {
		return_to_network(shm, writer);
		return burst->count;
	}
	for (size_t i = 0; i < burst->count; i++) {
		const struct uet_tx_packet *packet = &burst->packets[i];
		bool overlong = packet->len > UET_PACKET_MAX;

		if (uet_unlikely(overlong || !uet_ring_write(&writer->ring, packet, pieces,
							     shm->net->local.port + packet->entropy,
							     burst->tos))) {
			shm->net->last_send_errno = overlong ? EMSGSIZE : ENOBUFS;
			lost++;
		}
		pieces += packet->piece_count;
	}
	if (uet_unlikely(uet_ring_take_wake_request(&writer->ring)))
		uet_door_ring_bell(&burst->route->to);
	return lost;
}

[[gnu::cold]] static void offer(struct uet_shm *shm, struct uet_shm_writer *writer, uint32_t size)
{
	writer->offer_pause_ns = MAX(2 * writer->offer_pause_ns, OFFER_PAUSE_MIN_NS);
	writer->offer_at_ns = shm->now_ns + writer->offer_pause_ns;
	uet_door_offer(&shm->door, &writer->route->to, size, &writer->offered);
	if (!writer->offered.memory)
		return;
	shm->wide_rings += size == WIDE_BYTES;
	writer->is_new = true;
	if (!uet_list_linked(&writer->link))
		uet_list_append(&shm->writers, &writer->link);
}

[[gnu::cold]] static void follow_offer(struct uet_shm *shm, struct uet_shm_writer *writer)
{
	enum uet_ring_state state = uet_ring_state(&writer->offered);

	if (state == UET_RING_CLOSED)
		close_ring(shm, &writer->offered);
	if (state != UET_RING_OPEN)
		return;
	close_ring(shm, &writer->ring);
	writer->ring = writer->offered;
	writer->offered = (struct uet_ring){};
	writer->offer_at_ns = writer->offer_pause_ns = 0;
	writer->is_new = true;
	/* The rest is for acknowledgements, and for what the reader has yet to release. */
	writer->route->reserved_bytes = writer->ring.size / 2;
}

void uet_shm_writer_advance(struct uet_shm *shm, const struct uet_burst *burst)
{
	struct uet_shm_writer *writer = burst->route->writer;
	bool heavy =
		burst->count >= HEAVY_BURST_PACKETS || burst->packets[0].len >= HEAVY_PACKET_BYTES;
	uint32_t size = heavy && shm->wide_rings < WIDE_RINGS_MAX ? WIDE_BYTES : NARROW_BYTES;

	if (uet_unlikely(writer->offered.memory))
		follow_offer(shm, writer);
	else if (uet_unlikely(writer->ring.size < size) && shm->now_ns >= writer->offer_at_ns)
		offer(shm, writer, size);
}

/* A ring that is not being read is idle or has lost its reader; either way it can go. */
void uet_shm_sweep_writers(struct uet_shm *shm)
{
	uet_list_for_each (writer, &shm->writers, struct uet_shm_writer, link) {
		struct uet_ring_memory *memory = writer->ring.memory;
		uint64_t released = memory ? atomic_load(&memory->released) : 0;

		if (!writer->is_new && (!memory || released == writer->swept_released)) {
			if (writer->offered.memory &&
			    uet_ring_state(&writer->offered) == UET_RING_OPEN)
				writer->offer_pause_ns = 0;
			return_to_network(shm, writer);
		}
		writer->swept_released = released;
		writer->is_new = false;
	}
}
