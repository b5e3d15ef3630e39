/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/shm/ring.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t overhead_bytes(void)
{
	return sizeof(struct uet_ring_memory) + uet_ring_record_bytes(UET_PACKET_MAX);
}

static bool map(struct uet_ring *ring, int fd, uint32_t size)
{
	size_t bytes = size + overhead_bytes();
	void *memory =
		mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);

	if (memory == MAP_FAILED)
		return false;
	madvise(memory, bytes, MADV_DONTFORK);
	*ring = (struct uet_ring){ .memory = memory, .size = size };
	return true;
}

/* Every page exists from the start and the file cannot shrink, so no access can raise SIGBUS. */
int uet_ring_create(struct uet_ring *ring, uint32_t size)
{
	struct rlimit file_size;
	int fd;

	/* Past ulimit -f, the kernel would kill the process with SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &file_size) || file_size.rlim_cur < size + overhead_bytes())
		return -1;
	fd = memfd_create("uet-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return -1;
	if (fallocate(fd, 0, 0, (off_t)(size + overhead_bytes())) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) || !map(ring, fd, size)) {
		close(fd);
		return -1;
	}
	return fd;
}

bool uet_ring_accept(struct uet_ring *ring, int fd)
{
	uint32_t offered = UET_RING_OFFERED;
	struct stat file;
	uint64_t size = fstat(fd, &file) ? 0 : uet_sub_or_zero(file.st_size, overhead_bytes());

	if (size < UET_PACKET_MAX || size > UINT32_MAX || !powerof2(size) || !map(ring, fd, size))
		return false;
	/* Another thread may be asleep already, having asked only the older rings to wake it. */
	uet_ring_request_wake(ring);
	if (atomic_compare_exchange_strong(&ring->memory->state, &offered, UET_RING_OPEN))
		return true;
	uet_ring_close(ring);
	return false;
}

void uet_ring_close(struct uet_ring *ring)
{
	if (!ring->memory)
		return;
	atomic_store(&ring->memory->state, UET_RING_CLOSED);
	munmap(ring->memory, ring->size + overhead_bytes());
	*ring = (struct uet_ring){};
}

/* Leaves room for the length of the record that will start at @end. */
static bool has_room(struct uet_ring *ring, uint64_t end)
{
	if (uet_unlikely(end - ring->released >= ring->size))
		ring->released =
			atomic_load_explicit(&ring->memory->released, memory_order_acquire);
	return end - ring->released < ring->size;
}

/* The reader spins on the first cache line, and would take it back between two visits of ours. */
static void copy_packet(struct uet_ring_record *record, const struct uet_tx_packet *packet,
			const struct iovec *pieces)
{
	constexpr size_t first_bytes = UET_CACHE_LINE - sizeof(*record);
	const uint8_t *from = pieces->iov_base;

	if (packet->piece_count != 1 || packet->len <= first_bytes) {
		uet_packet_gather(packet, pieces, record->packet);
		return;
	}
	memcpy(record->packet + first_bytes, from + first_bytes, packet->len - first_bytes);
	memcpy(record->packet, from, first_bytes);
}

bool uet_ring_write(struct uet_ring *ring, const struct uet_tx_packet *packet,
		    const struct iovec *pieces, uint16_t from_port, uint8_t tos)
{
	struct uet_ring_record *record = uet_ring_record_at(ring, ring->position);
	uint64_t end = ring->position + uet_ring_record_bytes(packet->len);

	if (uet_unlikely(!has_room(ring, end)))
		return false;
	/* What an earlier lap left there must not pass for a length. */
	atomic_store_explicit(&uet_ring_record_at(ring, end)->len, 0, memory_order_relaxed);
	copy_packet(record, packet, pieces);
	record->from_port = from_port;
	record->tos = tos;
	atomic_store_explicit(&record->len, packet->len, memory_order_release);
	ring->position = end;
	return true;
}
