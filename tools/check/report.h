/* SPDX-License-Identifier: BSD-2-Clause */
/* A check's report, which is JSON throughout. docs/check.md gives its format. */
#pragma once

#include "tools/json.h"

#define UET_REPORT_FORMAT "uet-check"
#define UET_REPORT_VERSION 1
#define UET_UNNAMED_HOST "(unnamed host)"

json_t *uet_report_create(void);

static inline bool uet_path_is_bad(const json_t *path)
{
	return json_object_get(path, "fault");
}

size_t uet_count_bad_paths(const json_t *pair);

/* Sorts @values, and returns the one that @share of them are below; 0 if there are none. */
uint64_t uet_quantile(uint64_t *values, size_t count, double share);

/* blame.c: adds the suspects, the bad paths that none explains, and the verdict. */
void uet_blame(json_t *report);

/* baseline.c. Dies, naming the file, unless it is a report that this release can read. */
json_t *uet_baseline_load(const char *path);
/* Dies, naming the file, unless it has one of the hosts in @names. */
void uet_baseline_must_concern(const json_t *baseline, const char *path, const json_t *names);
/* Adds what has become of the baseline's faults, and which pairs have slowed since. */
void uet_baseline_compare(const json_t *baseline, const char *path, json_t *report);

/* show.c */
void uet_show_report(const json_t *report);
/* The verdict and what stands behind it. */
void uet_show_verdict(const json_t *report);
void uet_write_html(const char *path, const json_t *report);
