/* SPDX-License-Identifier: BSD-2-Clause */
/* Timers in an intrusive pairing heap: arming one neither allocates nor reads a clock. */
#pragma once

#include "common/base.h"

struct uet_timer {
	void (*fire)(struct uet_timer *timer, uint64_t now_ns);
	uint64_t due_ns; /* UET_NEVER while disarmed */
	struct uet_timer *child, *sibling;
	struct uet_timer **slot; /* the pointer that leads here */
};

/* Empty when zeroed. */
struct uet_timers {
	struct uet_timer *earliest;
};

static inline void uet_timer_init(struct uet_timer *timer,
				  void (*fire)(struct uet_timer *timer, uint64_t now_ns))
{
	*timer = (struct uet_timer){ .fire = fire, .due_ns = UET_NEVER };
}

void uet_timer_set(struct uet_timers *timers, struct uet_timer *timer, uint64_t due_ns);
void uet_timer_cancel(struct uet_timers *timers, struct uet_timer *timer);

/*
 * Makes @timer fire at @due_ns or sooner. A deadline that keeps moving away then costs nothing
 * for each packet; in return, the handler must check what is really due and arm itself again.
 */
static inline void uet_timer_fire_by(struct uet_timers *timers, struct uet_timer *timer,
				     uint64_t due_ns)
{
	if (due_ns < timer->due_ns)
		uet_timer_set(timers, timer, due_ns);
}

static inline uint64_t uet_timers_next_ns(const struct uet_timers *timers)
{
	return timers->earliest ? timers->earliest->due_ns : UET_NEVER;
}

/* Disarms and fires each timer that is due. A handler may free its own timer. */
void uet_timers_run(struct uet_timers *timers, uint64_t now_ns);
