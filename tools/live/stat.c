/* SPDX-License-Identifier: BSD-2-Clause */
/* uet stat: the live counters, once. */
#include "tools/command.h"
#include "tools/live/snapshot.h"
#include "tools/output.h"

static int run(const struct uet_command *command, int argc, char **argv)
{
	const char *json_path = nullptr, *metrics_path = nullptr;
	bool paths = false, prometheus = false;
	uint64_t interval_ns = UET_SECOND;
	struct uet_filter filter = {};
	const struct uet_option options[] = {
		UET_FILTER_OPTIONS(&filter),
		{ "paths", nullptr, "list each path too", .flag = &paths },
		{ "interval", "TIME", "measure rates over so long (1s)", .ns = &interval_ns,
		  .least = 10 * UET_MS, .most = 3600 * UET_SECOND },
		{ "prometheus", nullptr, "print Prometheus metrics, at once", .flag = &prometheus },
		{ "textfile", "FILE", "replace FILE with those metrics in one step",
		  .text = &metrics_path },
		UET_JSON_OPTION(&json_path),
		{},
	};
	json_t *snapshot, *earlier;

	uet_parse_options(command, options, nullptr, argc, argv);
	if (prometheus && !metrics_path)
		metrics_path = "-";
	uet_file_check_both(json_path, metrics_path);
	snapshot = uet_snapshot_take(&filter, nullptr);
	if (!metrics_path && json_array_size(json_object_get(snapshot, "endpoints"))) {
		earlier = snapshot;
		uet_sleep_ns(interval_ns);
		snapshot = uet_snapshot_take(&filter, earlier);
		json_decref(earlier);
	}

	if (metrics_path)
		uet_snapshot_write_metrics(snapshot, metrics_path);
	else if (!uet_is_stdout(json_path))
		uet_snapshot_print(snapshot, &filter, paths, SIZE_MAX, SIZE_MAX);
	uet_write_json(json_path, snapshot);
	json_decref(snapshot);
	return UET_EXIT_OK;
}

const struct uet_command uet_stat_command = {
	.name = "stat",
	.summary = "print the counters of this host's running jobs, or export them",
	.description = "Prints the counters of your running jobs on this host, by peer and by "
		       "path, without\n"
		       "disturbing them. Root sees every user's.\n",
	.run = run,
};
