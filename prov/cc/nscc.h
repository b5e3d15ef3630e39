/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * NSCC, UET's sender-side congestion control (UET 1.0, 3.6.13): one window for all paths to a
 * peer, steered by ECN marks and delay together.
 */
#pragma once

#include "common/base.h"

struct uet_nscc {
	uint64_t avg_delay_ns;
	double marked_share;
	double increase; /* pending, in steps */
	uint64_t since_adjust_bytes, adjusted_ns, decreased_ns;
	uint64_t fast_bytes; /* acknowledged in a row with no delay */

	double floor_bytes; /* under which losses alone do not take the window, for now */
	uint64_t floor_end_ns;

	uint64_t interval_end_ns, achieved_bytes; /* quick adapt */
	bool interval_starved;
	bool credited;	       /* RCCC: the receiver has begun to grant */
	uint64_t ignore_bytes; /* still in flight from before the last quick adapt */
};
