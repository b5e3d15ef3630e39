/* SPDX-License-Identifier: BSD-2-Clause */
/* uet trace: every packet of this host's running jobs, for a while. */
#include "tools/command.h"
#include "tools/live/recording.h"
#include "tools/output.h"

#include <fcntl.h>
#include <inttypes.h>

#define DEFAULT_PATH "uet-trace.json"

static void print(const json_t *summaries, const struct uet_recording *recording)
{
	double seconds = (double)(recording->end_ns - recording->start_ns) / UET_SECOND;
	struct uet_table table = {};

	if (!recording->count) {
		puts("No packet came or went.");
		return;
	}
	uet_table_add(
		&table, UET_BOLD,
		"PID\tPORT AND PEER\tPACKETS\tSEND\tRECEIVE\tPEAK IN 100 us\tLONGEST RTT\tRESENT");
	uet_json_for_each (peer, summaries)
		uet_table_add(
			&table, UET_PLAIN, "%" PRIu64 "\t%s\t%" PRIu64 "\t%s\t%s\t%s\t%s\t%" PRIu64,
			uet_json_count(peer, "pid"), uet_json_text(peer, "peer"),
			uet_json_count(peer, "packets"),
			uet_format_rate(8 * (double)uet_json_count(peer, "tx_bytes") / seconds)
				.text,
			uet_format_rate(8 * (double)uet_json_count(peer, "rx_bytes") / seconds)
				.text,
			uet_format_rate((double)uet_json_count(peer, "peak_bits_per_s")).text,
			uet_format_ns((double)uet_json_count(peer, "longest_rtt_ns")).text,
			uet_json_count(peer, "resends"));
	uet_table_print(&table);
}

static void tell_gaps(const struct uet_recording *recording)
{
	if (recording->missed)
		fprintf(stderr,
			"uet: %" PRIu64 " packets are missing, because this command was not run in "
			"time to read them\n",
			recording->missed);
	if (recording->full)
		fprintf(stderr, "uet: the trace ends after %s, at its limit of %zu packets\n",
			uet_format_ns((double)(recording->end_ns - recording->start_ns)).text,
			recording->count);
}

static int run(const struct uet_command *command, int argc, char **argv)
{
	const char *json_path = nullptr, *pcap_path = nullptr;
	uint64_t duration_ns = UET_SECOND;
	struct uet_filter filter = {};
	const struct uet_option options[] = {
		UET_FILTER_OPTIONS(&filter),
		{ "for", "TIME", "trace for so long, or until an interrupt (1s)",
		  .ns = &duration_ns, .least = UET_MS, .most = 3600 * UET_SECOND },
		{ "json", "FILE",
		  "write the trace to FILE (" DEFAULT_PATH ", unless --pcap is given)",
		  .text = &json_path },
		{ "pcap", "FILE", "write the packets' headers to FILE", .text = &pcap_path },
		{},
	};
	struct uet_recording recording;
	struct uet_sources sources;
	json_t *summaries;

	uet_parse_options(command, options, nullptr, argc, argv);
	if (!json_path && !pcap_path)
		json_path = DEFAULT_PATH;
	uet_file_check_both(json_path, pcap_path);
	sources = uet_sources_open(&filter, O_RDWR);
	if (!sources.count)
		uet_die("nothing to trace. %s", uet_no_sources_text(&filter));
	uet_catch_interrupts();
	uet_record(&recording, &sources, duration_ns, pcap_path);

	summaries = uet_write_perfetto(json_path, &recording);
	if (pcap_path)
		uet_write_pcap(pcap_path, &recording);
	if (!uet_is_stdout(json_path) && !uet_is_stdout(pcap_path)) {
		print(summaries, &recording);
		if (json_path)
			uet_print(stdout, UET_PLAIN, "\nOpen %s in Perfetto.\n", json_path);
	}
	tell_gaps(&recording);
	json_decref(summaries);
	uet_recording_free(&recording);
	uet_sources_close(&sources);
	return UET_EXIT_OK;
}

const struct uet_command uet_trace_command = {
	.name = "trace",
	.summary = "record a running job's rate, window, delay and loss every 10 us",
	.description =
		"Switches on the event ring of your running jobs on this host, and writes each "
		"peer's\n"
		"rate, window, delay and loss at 10 us resolution, as JSON that Perfetto reads.\n",
	.run = run,
};
