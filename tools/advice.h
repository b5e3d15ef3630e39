/* SPDX-License-Identifier: BSD-2-Clause */
/* What on this host will hurt a job, and the cures. */
#pragma once

#include "common/settings.h"
#include "tools/json.h"

struct uet_job_size {
	uint64_t ranks, ranks_per_host;
};

/*
 * Returns an array of objects, each with a topic, a problem and a cure. @nic, from
 * uet_nic_describe(), is the interface that jobs get, and @backend the back end.
 */
json_t *uet_advise(const struct uet_settings *settings, const json_t *nic, const char *backend,
		   struct uet_job_size job);
