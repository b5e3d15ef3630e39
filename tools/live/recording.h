/* SPDX-License-Identifier: BSD-2-Clause */
/* The packets that some endpoints sent and received while their event rings were on. */
#pragma once

#include "tools/live/source.h"

struct uet_record {
	struct uet_event event;
	uint32_t source;
	uint32_t order; /* of arrival here, which is also its place among the headers */
};

struct uet_recording {
	const struct uet_sources *sources;
	struct uet_addr (*peers)[UET_LIVE_PEERS]; /* of each source; port 0 if unknown */
	bool with_headers;
	uint64_t start_ns, end_ns;
	uint64_t missed; /* events that a ring overwrote before they were read */
	bool full;

	struct uet_record *records;
	uint8_t (*headers)[UET_LIVE_HEADER_BYTES];
	size_t count;
};

/* Ends early at an interrupt, or when the recording is full. Dies if a source is being traced. */
void uet_record(struct uet_recording *recording, const struct uet_sources *sources,
		uint64_t duration_ns, bool with_headers);
void uet_recording_free(struct uet_recording *recording);

/*
 * perfetto.c: writes the counters of each peer to @path, unless it is NULL, and returns an array
 * that sums each peer up. Both this and pcap.c reorder the records.
 */
json_t *uet_write_perfetto(const char *path, struct uet_recording *recording);
void uet_write_pcap(const char *path, struct uet_recording *recording);

/* For qsort(). */
static inline int uet_record_by_time(const void *left, const void *right)
{
	const struct uet_record *a = left, *b = right;

	if (a->event.time_ns != b->event.time_ns)
		return a->event.time_ns < b->event.time_ns ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}
