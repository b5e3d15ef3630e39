/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out what is behind the bad paths: first hosts and NICs, then links. */
#pragma once

#include "tools/check/report.h"
#include "tools/output.h"

/*
 * A finding has a kind, a fault, a summary, and as evidence its bad paths, each [pair, path].
 * A path that one accounts for is marked as explained.
 */
json_t *uet_finding_create(const char *kind);
void uet_finding_add_path(json_t *finding, const json_t *pairs, size_t pair, size_t path);
/* Sets the commonest fault of its paths, and a summary that begins with @subject. */
void uet_finding_sum_up(json_t *finding, const json_t *pairs, const char *subject);

static inline bool uet_path_is_unexplained(const json_t *path)
{
	return uet_path_is_bad(path) && !json_is_true(json_object_get(path, "explained"));
}

/* These add to @suspects. */
void uet_blame_hosts(const json_t *report, json_t *suspects);
void uet_blame_links(const json_t *pairs, json_t *suspects);
