/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/check/report.h"

#include <stdlib.h>

json_t *uet_report_create(void)
{
	char started[sizeof("2000-01-01T00:00:00Z")];
	time_t now = time(nullptr);

	strftime(started, sizeof(started), "%FT%TZ", gmtime_r(&now, &(struct tm){}));
	return json_pack("{ss si ss ss sn sn sn sn}", "format", UET_REPORT_FORMAT, "format_version",
			 UET_REPORT_VERSION, "uet_version", PACKAGE_VERSION, "started", started,
			 "verdict", "summary", "suspects", "unexplained");
}

size_t uet_count_bad_paths(const json_t *pair)
{
	size_t count = 0;

	uet_json_for_each (path, json_object_get(pair, "paths"))
		count += uet_path_is_bad(path);
	return count;
}

static int ascending(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

uint64_t uet_quantile(uint64_t *values, size_t count, double share)
{
	if (!count)
		return 0;
	qsort(values, count, sizeof(*values), ascending);
	return values[MIN((size_t)(share * (double)count), count - 1)];
}
