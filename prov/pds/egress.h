/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The turns that an endpoint's flows take at its link. Many windows at once would stand in the
 * link's queue for so long that every flow saw congestion and loss. So while the link is reckoned
 * to be busy, and much of what was sent is unacknowledged, a flow waits here instead. Where
 * the link's rate is not known, none waits.
 */
#pragma once

#include "common/list.h"
#include "common/timer.h"

struct uet_flow;

struct uet_egress {
	struct uet_list waiting; /* of uet_flow, by its ready_link */
	bool acks_overtake;	 /* they have a traffic class of their own */
	struct uet_timer timer;
	uint64_t idle_ns;	 /* when the link will have sent all that it was given */
	uint64_t inflight_bytes; /* of all flows */
};

void uet_egress_init(struct uet_egress *egress);

/* Whether a ready flow may send a burst. If not, it is taken off the ready list until it may. */
bool uet_egress_admit(struct uet_flow *flow, uint64_t now_ns);
void uet_egress_note_burst(struct uet_flow *flow, uint32_t bytes, uint64_t now_ns);

/* Lets the next flow go on if it may, after the link's load has changed. */
void uet_egress_review(struct uet_egress *egress, uint64_t now_ns);
