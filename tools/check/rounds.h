/* SPDX-License-Identifier: BSD-2-Clause */
/* The leader's plan: who measures whom, on which rail, and when. */
#pragma once

#include "tools/check/roster.h"

struct uet_plan {
	uint64_t rounds; /* 0 to choose by the number of hosts */
	bool gentle;	 /* a low rate and no trains, for a fabric that jobs are using */
	uint32_t sessions;
};

/* Measures the fabric once, and returns a report with its hosts, rails and pairs. */
json_t *uet_run_rounds(struct uet_roster *roster, struct uet_plan *plan);
