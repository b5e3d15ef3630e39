/* SPDX-License-Identifier: BSD-2-Clause */
/* A recording as counters in the Trace Event Format, which Perfetto reads: a set for each peer. */
#include "tools/command.h"
#include "tools/live/recording.h"
#include "tools/output.h"

#include <inttypes.h>
#include <stdlib.h>

#define BIN_NS (10 * UET_US)
/* A summary's peak is over this many bins, since one bin can hold a whole system call's worth. */
#define PEAK_BINS 10

enum track {
	SENT,
	RECEIVED,
	RESENT,
	MARKED,
	TRIMMED,
	WINDOW,
	INFLIGHT,
	RTT,
	TRACKS
};

/* The tracks before this one count what happened in a bin, and the rest keep their value. */
#define FIRST_LEVEL WINDOW

static const struct {
	const char *name, *unit;
	double scale;
} tracks[TRACKS] = {
	[SENT] = { "send rate", "Gb/s", 8.0 / BIN_NS },
	[RECEIVED] = { "receive rate", "Gb/s", 8.0 / BIN_NS },
	[RESENT] = { "loss", "resent packets", 1 },
	[MARKED] = { "marks", "answers", 1 },
	[TRIMMED] = { "trims", "packets", 1 },
	[WINDOW] = { "window", "KiB", 1.0 / UET_KIB },
	[INFLIGHT] = { "in flight", "KiB", 1.0 / UET_KIB },
	[RTT] = { "delay", "us round trip", 1.0 / UET_US },
};

/* One source's traffic with one peer. */
struct series {
	FILE *out; /* may be NULL */
	uint64_t pid;
	struct uet_text peer;
	uint64_t written[TRACKS], totals[TRACKS], longest_rtt_ns;
	uint64_t peak_bytes, span, span_bytes[2];
};

static int by_peer_and_time(const void *left, const void *right)
{
	const struct uet_record *a = left, *b = right;

	if (a->source != b->source)
		return a->source < b->source ? -1 : 1;
	if (a->event.peer != b->event.peer)
		return a->event.peer < b->event.peer ? -1 : 1;
	return uet_record_by_time(left, right);
}

static void put_value(struct series *series, enum track track, uint64_t bin, uint64_t value)
{
	series->written[track] = value;
	if (series->out)
		fprintf(series->out,
			",\n{\"ph\":\"C\",\"pid\":%" PRIu64 ",\"ts\":%" PRIu64
			",\"name\":\"%s %s\",\"args\":{\"%s\":%.6g}}",
			series->pid, bin * (BIN_NS / UET_US), series->peer.text, tracks[track].name,
			tracks[track].unit, (double)value * tracks[track].scale);
}

static void put_changes(struct series *series, uint64_t bin, const uint64_t values[TRACKS])
{
	for (enum track track = 0; track < TRACKS; track++)
		if (values[track] != series->written[track])
			put_value(series, track, bin, values[track]);
}

static void add_event(uint64_t values[TRACKS], const struct uet_event *event)
{
	values[event->flags & UET_EVENT_SENT ? SENT : RECEIVED] += event->payload_len;
	values[RESENT] += !!(event->flags & UET_EVENT_RESENT);
	values[MARKED] += !!(event->flags & UET_EVENT_MARKED);
	values[TRIMMED] += !!(event->flags & UET_EVENT_TRIMMED);
	values[WINDOW] = event->window_bytes;
	values[INFLIGHT] = event->inflight_bytes;
	values[RTT] = event->rtt_ns ?: values[RTT];
}

static void sum_up(struct series *series, uint64_t bin, const uint64_t values[TRACKS])
{
	if (bin / PEAK_BINS != series->span)
		memset(series->span_bytes, 0, sizeof(series->span_bytes));
	series->span = bin / PEAK_BINS;
	for (enum track track = 0; track < FIRST_LEVEL; track++)
		series->totals[track] += values[track];
	for (enum track track = SENT; track <= RECEIVED; track++) {
		series->span_bytes[track] += values[track];
		series->peak_bytes = MAX(series->peak_bytes, series->span_bytes[track]);
	}
	series->longest_rtt_ns = MAX(series->longest_rtt_ns, values[RTT]);
}

static void put_series(struct series *series, const struct uet_record *record,
		       const struct uet_record *end, uint64_t start_ns)
{
	uint64_t values[TRACKS] = {};

	/* A track that stays at 0 is worth seeing too. */
	for (enum track track = 0; track < FIRST_LEVEL; track++)
		put_value(series, track, MIN(start_ns, record->event.time_ns) / BIN_NS - 1, 0);
	while (record < end) {
		uint64_t bin = record->event.time_ns / BIN_NS;

		for (; record < end && record->event.time_ns / BIN_NS == bin; record++)
			add_event(values, &record->event);
		put_changes(series, bin, values);
		sum_up(series, bin, values);
		memset(values, 0, FIRST_LEVEL * sizeof(*values));
		if (record == end || record->event.time_ns / BIN_NS > bin + 1)
			put_changes(series, bin + 1, values);
	}
}

static void put_process_name(FILE *out, const json_t *identity)
{
	const char *rank = uet_json_text(identity, "rank");
	json_t *event = json_pack(
		"{ss sO ss s{so}}", "ph", "M", "pid", json_object_get(identity, "pid"), "name",
		"process_name", "args", "name",
		uet_json_name(uet_format("%s%s%s at %s", uet_json_text(identity, "command"),
					 *rank ? " rank " : "", rank,
					 uet_json_text(identity, "address"))
				      .text));

	json_dumpf(event, out, JSON_COMPACT);
	json_decref(event);
}

/* Endpoints of one process share its tracks' names, so theirs begin with their own port. */
static struct uet_text label(const struct uet_recording *recording, const struct uet_record *record)
{
	const struct uet_source *source = &recording->sources->all[record->source];
	const struct uet_addr *peer = &recording->peers[record->source][record->event.peer];

	return uet_format(":%u with %s", source->head.self.port,
			  peer->port ? uet_addr_format(peer).text : "others");
}

static json_t *summary_of(const struct series *series, size_t packets)
{
	uint64_t peak_bits_per_s = series->peak_bytes * 8 * (UET_SECOND / (PEAK_BINS * BIN_NS));

	return json_pack(
		"{sI ss sI sI sI sI sI sI}", "pid", (json_int_t)series->pid, "peer",
		series->peer.text, "packets", (json_int_t)packets, "tx_bytes",
		(json_int_t)series->totals[SENT], "rx_bytes", (json_int_t)series->totals[RECEIVED],
		"peak_bits_per_s", (json_int_t)peak_bits_per_s, "longest_rtt_ns",
		(json_int_t)series->longest_rtt_ns, "resends", (json_int_t)series->totals[RESENT]);
}

static json_t *put_all_series(FILE *out, const struct uet_recording *recording)
{
	const struct uet_record *end = recording->records + recording->count;
	json_t *summaries = json_array();

	for (const struct uet_record *first = recording->records, *next; first < end;
	     first = next) {
		struct series series = {
			.out = out,
			.pid = uet_json_count(recording->sources->all[first->source].identity,
					      "pid"),
			.peer = label(recording, first),
		};

		for (next = first; next < end && next->source == first->source &&
				   next->event.peer == first->event.peer;)
			next++;
		put_series(&series, first, next, recording->start_ns);
		json_array_append_new(summaries, summary_of(&series, next - first));
	}
	return summaries;
}

json_t *uet_write_perfetto(const char *path, struct uet_recording *recording)
{
	struct uet_file file;
	json_t *summaries;

	qsort(recording->records, recording->count, sizeof(*recording->records), by_peer_and_time);
	if (!path)
		return put_all_series(nullptr, recording);
	file = uet_file_create(path);
	fputs("{\"traceEvents\":[", file.stream);
	for (size_t i = 0; i < recording->sources->count; i++) {
		fputs(i ? ",\n" : "\n", file.stream);
		put_process_name(file.stream, recording->sources->all[i].identity);
	}
	summaries = put_all_series(file.stream, recording);
	fprintf(file.stream, "\n],\"otherData\":{\"missed_packets\":%" PRIu64 "}}\n",
		recording->missed);
	uet_file_commit(&file);
	return summaries;
}
