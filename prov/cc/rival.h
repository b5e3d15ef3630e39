/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sharing an unmarked bottleneck with TCP, which fills queues whatever the delay. Twice a second,
 * all our congested flows stand back for a moment, together, by the wall clock. A queue that stays
 * is a rival's, and we allow ourselves as much again. One that goes shows the true base round trip
 * to flows that began behind it.
 */
#pragma once

#include "common/base.h"

struct uet_cc;
struct uet_cc_ack;

struct uet_rival {
	uint64_t target_ns; /* the delay at which we get half; 0 without a rival */
	uint64_t next_term_ns;
	bool was_cut; /* the window, in this term */

	/* The lull in which we stand back. */
	uint32_t window_bytes;	       /* UINT32_MAX outside it */
	uint64_t settled_ns, end_ns;   /* packets sent between these tell; 0 once they have */
	uint64_t before_ns, lowest_ns; /* the usual delay before it, and the lowest since */
	bool sampled;
};

/* For acknowledgements that are timed. */
void uet_rival_on_ack(struct uet_cc *cc, const struct uet_cc_ack *ack);
