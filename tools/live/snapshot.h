/* SPDX-License-Identifier: BSD-2-Clause */
/* The live counters of this host at one moment, as JSON. docs/watching.md gives the format. */
#pragma once

#include "tools/live/source.h"

/* Rates are those since @earlier, and are left out if that is NULL. */
json_t *uet_snapshot_take(const struct uet_filter *filter, const json_t *earlier);

/*
 * Every peer, or every path, of a snapshot: those in most trouble first, then the busiest. Each is
 * a copy, with its "endpoint" and the address of its "peer" added.
 */
json_t *uet_snapshot_peers(const json_t *snapshot);
json_t *uet_snapshot_paths(const json_t *snapshot);

/* tables.c. It fills at most @rows lines, of at most @width characters. */
void uet_snapshot_print(const json_t *snapshot, const struct uet_filter *filter, bool with_paths,
			size_t rows, size_t width);

/* prometheus.c */
void uet_snapshot_write_metrics(const json_t *snapshot, const char *path);
