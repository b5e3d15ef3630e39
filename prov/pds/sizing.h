/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the payload size that passes a switch which silently drops long frames.
 *
 * A packet that keeps getting lost is sent in slices. If those arrive, the flow falls back to the
 * smallest payload and searches upwards. Each try is a padded probe with a short one right behind
 * it on the same path: an answer to the short one alone counts against the size.
 */
#pragma once

#include "common/base.h"

struct uet_initiator;
struct uet_probe;

struct uet_sizing {
	uint32_t route_bytes;	  /* the payload that the route's MTU allows */
	uint32_t trial_bytes;	  /* 0 between searches */
	uint32_t failed_bytes;	  /* the least that this search has found too long */
	uint32_t tries, failures; /* of trial_bytes */
	uint64_t due_ns;	  /* when to try again unprompted, or UET_NEVER */
};

void uet_sizing_suspect(struct uet_initiator *initiator, uint64_t now_ns);
void uet_sizing_on_due(struct uet_initiator *initiator, uint64_t now_ns);
void uet_sizing_on_answer(struct uet_initiator *initiator, const struct uet_probe *probe,
			  uint64_t now_ns);
