/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Weights that even out the paths' queues. A hash gives some links more entropy values than others,
 * and some links are slower; so the values take turns in proportion to weights, and one whose
 * packets come later than the average loses weight.
 */
#pragma once

#include "common/settings.h"

struct uet_balance {
	float mean_rtt_ns;
	float lap_ns; /* in which there are as many turns as values */
	uint64_t lap_began_ns;
	uint16_t cursor, lap_turns;
	struct uet_path_weight {
		uint16_t learnt; /* the integral of the lateness, which outlasts it */
		uint8_t current; /* that, corrected for the latest lateness */
		uint8_t credit;	 /* a turn is due each time that this wraps */
	} weights[UET_PATHS_MAX];
};

void uet_balance_init(struct uet_balance *balance);

/* The value below @width whose turn it is. */
uint8_t uet_balance_next(struct uet_balance *balance, unsigned int width, uint64_t now_ns);

/* Call once for each turn that was answered. */
void uet_balance_on_answer(struct uet_balance *balance, uint8_t entropy, uint64_t rtt_ns);
