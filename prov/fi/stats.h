/* SPDX-License-Identifier: BSD-2-Clause */
/* The counters as users get them: by name from an endpoint, and summed in FI_UET_STATS_FILE. */
#pragma once

#include "prov/engine/engine.h"

extern struct fi_uet_counter_ops uet_counter_ops;

/* Refuses, with a report, a file that could not be written when the job is over. */
[[nodiscard]] int uet_stats_check(const struct uet_settings *settings);

/* Adds an engine's final counts to those of the process, and writes the file anew. */
void uet_stats_record(const struct uet_settings *settings, const struct uet_engine *engine);

/* Starts from nothing, in a forked child. */
void uet_stats_forget(void);
