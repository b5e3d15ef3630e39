/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Receiver credit (RCCC). Each request says how much its PDC wants to have sent, and the receiver
 * grants that to its senders in turn, at the rate of its link. A sender may run a first window
 * ahead of its grants, so a message to an idle receiver never waits. Totals are cumulative, in
 * units of 256 nominal bytes, and wrap at 24 bits.
 */
#pragma once

#include "common/list.h"
#include "common/timer.h"

struct uet_initiator;
struct uet_target;

/* An initiator's account. */
struct uet_credit {
	bool needed;
	uint64_t spent_bytes, granted_bytes, advance_bytes;
};

static inline bool uet_credit_exhausted(const struct uet_credit *credit)
{
	return credit->needed &&
	       credit->spent_bytes >= credit->granted_bytes + credit->advance_bytes;
}

uint32_t uet_credit_wanted(const struct uet_initiator *initiator);
void uet_credit_on_grant(struct uet_credit *credit, uint32_t total);

/* A target's. */
struct uet_grant {
	bool asked;
	uint32_t wanted, granted;
	struct uet_list link; /* in the granter's queue */
};

/* One for each endpoint. */
struct uet_granter {
	struct uet_list waiting; /* of uet_target */
	struct uet_timer timer;
	uint64_t next_ns;
};

void uet_granter_init(struct uet_granter *granter);
void uet_grant_on_demand(struct uet_target *target, uint32_t wanted, uint64_t now_ns);
