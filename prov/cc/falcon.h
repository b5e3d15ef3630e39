/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Falcon's approach, for switches that neither mark nor trim: a few subflows, each with one path
 * and a Swift window steered by delay. A subflow moves when its path stays congested or loses.
 */
#pragma once

#include "common/base.h"

#define UET_FALCON_SUBFLOWS 4

struct uet_subflow {
	double cwnd_bytes;
	double turn; /* grows with the window, and the highest sends next */
	uint64_t decreased_ns, round_end_ns;
	uint64_t lowest_delay_ns, last_lowest_delay_ns; /* in this round, and the one before */
	uint8_t congested_rounds;			/* in a row */
	uint8_t entropy;
};

struct uet_falcon {
	struct uet_subflow subflows[UET_FALCON_SUBFLOWS];
	uint8_t count;
	uint32_t untimed_bytes; /* acknowledged, and not yet put to a subflow's account */
};
