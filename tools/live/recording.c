/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/live/recording.h"

#include "tools/command.h"
#include "tools/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>

#define RECORDS_MAX (8U << 20)
/* A ring holds this long of ten million packets a second. */
#define DRAIN_NS (10 * UET_MS)
#define HUGE_PAGE_BYTES (2 * UET_MIB)
#define LEASE_NS (2 * UET_SECOND)

struct tap {
	struct uet_live *live;
	uint64_t read_count;
};

static struct tap attach(const struct uet_source *source, bool with_headers)
{
	uint64_t pid = uet_json_count(source->identity, "pid");
	struct uet_live *live =
		mmap(nullptr, sizeof(*live), PROT_READ | PROT_WRITE, MAP_SHARED, source->fd, 0);

	if (live == MAP_FAILED)
		uet_die("cannot reach the memory of process %" PRIu64 ": %m", pid);
	if (flock(source->fd, LOCK_EX | LOCK_NB))
		uet_die("process %" PRIu64 " is already being traced", pid);
	/* So that it is we who wait for the pages, and not the job. */
	fallocate(source->fd, 0, offsetof(struct uet_live, events),
		  sizeof(live->events) + (with_headers ? sizeof(live->headers) : 0));
	live->head.trace_headers = with_headers;
	return (struct tap){ live, live->head.event_count };
}

static void detach(const struct uet_source *source, const struct tap *tap, struct uet_addr *peers)
{
	for (size_t i = 1; i < MIN(tap->live->head.peer_count, UET_LIVE_PEERS); i++)
		peers[i] = tap->live->peers[i].addr;
	munmap(tap->live, sizeof(*tap->live));
	fallocate(source->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		  offsetof(struct uet_live, events),
		  sizeof(struct uet_live) - offsetof(struct uet_live, events));
}

/* The writer may be halfway through the slot after its latest. */
static uint64_t oldest_whole(const struct tap *tap)
{
	return uet_sub_or_zero(tap->live->head.event_count + 1, UET_LIVE_EVENTS);
}

static void copy_events(struct uet_recording *recording, uint32_t source, const struct tap *tap,
			uint64_t first, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t slot = (first + i) % UET_LIVE_EVENTS, place = recording->count + i;

		recording->records[place] =
			(struct uet_record){ tap->live->events[slot], source, place };
		if (recording->with_headers)
			memcpy(recording->headers[place], tap->live->headers[slot],
			       UET_LIVE_HEADER_BYTES);
	}
}

static void drain(struct uet_recording *recording, uint32_t source, struct tap *tap)
{
	uint64_t end = tap->live->head.event_count, first = MAX(tap->read_count, oldest_whole(tap));
	size_t count = MIN(uet_sub_or_zero(end, first), UET_LIVE_EVENTS);

	if (count > RECORDS_MAX - recording->count) {
		count = RECORDS_MAX - recording->count;
		recording->full = true;
	}
	copy_events(recording, source, tap, first, count);
	atomic_thread_fence(memory_order_acquire);
	/* If the writer came round meanwhile, the next turn takes what is still whole. */
	if (oldest_whole(tap) > first)
		return;
	recording->missed += first - tap->read_count;
	recording->count += count;
	tap->read_count = first + count;
}

static void drain_all(struct uet_recording *recording, struct tap *taps, uint64_t until_ns)
{
	for (uint32_t i = 0; i < recording->sources->count; i++) {
		taps[i].live->head.trace_until_ns = until_ns;
		drain(recording, i, &taps[i]);
	}
}

/* Only the pages that are filled take memory, and huge ones take far less of the job's CPUs. */
static void *reserve(size_t bytes)
{
	void *memory = uet_need(aligned_alloc(HUGE_PAGE_BYTES, bytes));

	madvise(memory, bytes, MADV_HUGEPAGE);
	return memory;
}

void uet_record(struct uet_recording *recording, const struct uet_sources *sources,
		uint64_t duration_ns, bool with_headers)
{
	struct tap *taps = uet_need(calloc(sources->count, sizeof(*taps)));
	uint64_t now_ns;

	*recording = (struct uet_recording){
		.sources = sources,
		.with_headers = with_headers,
		.peers = uet_need(calloc(sources->count, sizeof(*recording->peers))),
		.records = reserve(RECORDS_MAX * sizeof(*recording->records)),
		.headers =
			with_headers ? reserve(RECORDS_MAX * sizeof(*recording->headers)) : nullptr,
	};
	for (size_t i = 0; i < sources->count; i++)
		taps[i] = attach(&sources->all[i], with_headers);
	now_ns = recording->start_ns = uet_monotonic_ns();
	recording->end_ns = now_ns + duration_ns;
	while (now_ns < recording->end_ns && !recording->full && !uet_interrupted()) {
		drain_all(recording, taps, MIN(now_ns + LEASE_NS, recording->end_ns));
		uet_show_progress("tracing", now_ns - recording->start_ns, duration_ns);
		uet_sleep_ns(MIN(DRAIN_NS, recording->end_ns - now_ns));
		now_ns = uet_monotonic_ns();
	}
	drain_all(recording, taps, 0);
	uet_show_progress(nullptr, 0, 0);
	recording->end_ns = MIN(recording->end_ns, now_ns);
	for (size_t i = 0; i < sources->count; i++) {
		if (!recording->full)
			recording->missed +=
				uet_sub_or_zero(oldest_whole(&taps[i]), taps[i].read_count);
		detach(&sources->all[i], &taps[i], recording->peers[i]);
	}
	free(taps);
}

void uet_recording_free(struct uet_recording *recording)
{
	free(recording->peers);
	free(recording->records);
	free(recording->headers);
}
