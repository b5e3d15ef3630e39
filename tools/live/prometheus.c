/* SPDX-License-Identifier: BSD-2-Clause */
/* A snapshot in Prometheus's text format. The series are bounded, whatever the size of the jobs. */
#include "tools/live/snapshot.h"
#include "tools/output.h"

#include <inttypes.h>

#define ENDPOINTS_MAX 256
#define PEERS_MAX 512
#define PATHS_MAX 512

/* A name that ends in _total is a counter, and one that ends in _seconds has a key in ns. */
struct metric {
	const char *key, *name, *help;
};

static const struct metric endpoint_metrics[] = {
#define METRIC(name, meaning) { #name, #name "_total", meaning },
	UET_COUNTERS(METRIC)
#undef METRIC
		{},
};

static const struct metric path_metrics[] = {
	{ "tx_bytes", "tx_bytes_total", "payload bytes sent, resent ones included" },
	{ "losses", "losses_total", "requests that were taken for lost" },
	{ "marks", "marks_total", "answers that told of a congestion mark" },
	{ "trims", "trims_total", "requests that a switch cut short" },
	{ "rtt_ns", "rtt_seconds", "smoothed round trip, without the peer's own time" },
	{},
};

/* A peer has those of a path too. */
static const struct metric peer_metrics[] = {
	{ "rx_bytes", "rx_bytes_total", "payload bytes received, duplicates included" },
	{ "resends", "resends_total", "requests sent again" },
	{ "window_bytes", "window_bytes", "how much may be in flight" },
	{ "inflight_bytes", "inflight_bytes", "how much is in flight" },
	{ "oldest_wait_ns", "oldest_wait_seconds", "how long the oldest operation has waited" },
	{},
};

struct writer {
	FILE *out;
	const char *host;
};

static void put_label(FILE *out, const char *before, const char *name, const char *value)
{
	fprintf(out, "%s%s=\"", before, name);
	/* Names have lost their line feeds, the third thing that needs an escape. */
	for (; *value; value++)
		fprintf(out, "%s%c", strchr("\\\"", *value) ? "\\" : "", *value);
	fputc('"', out);
}

static void put_labels(const struct writer *writer, const json_t *entry)
{
	const json_t *endpoint = json_object_get(entry, "endpoint") ?: entry;

	put_label(writer->out, "{", "host", writer->host);
	put_label(writer->out, ",", "job", uet_json_text(endpoint, "job"));
	put_label(writer->out, ",", "rank", uet_json_text(endpoint, "rank"));
	put_label(writer->out, ",", "endpoint", uet_json_text(endpoint, "address"));
	fprintf(writer->out, ",pid=\"%" PRIu64 "\"", uet_json_count(endpoint, "pid"));
	if (json_object_get(entry, "peer"))
		put_label(writer->out, ",", "peer", uet_json_text(entry, "peer"));
	if (json_object_get(entry, "path"))
		fprintf(writer->out, ",path=\"%" PRIu64 "\"", uet_json_count(entry, "path"));
	fputc('}', writer->out);
}

static void put_metrics(const struct writer *writer, const char *prefix,
			const struct metric *metric, const json_t *entries, size_t most)
{
	for (; metric->key && json_array_size(entries); metric++) {
		struct uet_text name = uet_format("%s%s", prefix, metric->name);

		fprintf(writer->out, "# HELP %s %s\n# TYPE %s %s\n", name.text, metric->help,
			name.text, strstr(name.text, "_total") ? "counter" : "gauge");
		for (size_t i = 0; i < MIN(json_array_size(entries), most); i++) {
			const json_t *entry = json_array_get(entries, i);
			uint64_t value = uet_json_count(json_object_get(entry, "counters") ?: entry,
							metric->key);

			fputs(name.text, writer->out);
			put_labels(writer, entry);
			if (strstr(name.text, "_seconds"))
				fprintf(writer->out, " %.9f\n", (double)value / UET_SECOND);
			else
				fprintf(writer->out, " %" PRIu64 "\n", value);
		}
	}
}

static void put_omitted(FILE *out, const char *kind, const json_t *entries, size_t most)
{
	fprintf(out, "uet_omitted{kind=\"%s\"} %" PRIu64 "\n", kind,
		uet_sub_or_zero(json_array_size(entries), most));
}

void uet_snapshot_write_metrics(const json_t *snapshot, const char *path)
{
	json_t *peers = uet_snapshot_peers(snapshot), *paths = uet_snapshot_paths(snapshot);
	const json_t *endpoints = json_object_get(snapshot, "endpoints");
	struct uet_file file = uet_file_create(path);
	struct writer writer = { file.stream, uet_json_text(snapshot, "host") };

	put_metrics(&writer, "uet_", endpoint_metrics, endpoints, ENDPOINTS_MAX);
	put_metrics(&writer, "uet_peer_", path_metrics, peers, PEERS_MAX);
	put_metrics(&writer, "uet_peer_", peer_metrics, peers, PEERS_MAX);
	put_metrics(&writer, "uet_path_", path_metrics, paths, PATHS_MAX);
	fputs("# HELP uet_omitted how many were left out to bound the series\n"
	      "# TYPE uet_omitted gauge\n",
	      file.stream);
	put_omitted(file.stream, "endpoints", endpoints, ENDPOINTS_MAX);
	put_omitted(file.stream, "peers", peers, PEERS_MAX);
	put_omitted(file.stream, "paths", paths, PATHS_MAX);
	uet_file_commit(&file);
	json_decref(peers);
	json_decref(paths);
}
