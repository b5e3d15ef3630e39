/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/timer.h"

static void link_at(struct uet_timer **slot, struct uet_timer *timer)
{
	*slot = timer;
	if (timer)
		timer->slot = slot;
}

/* Joins two heaps, either of which may be empty. The result has no sibling. */
static struct uet_timer *meld(struct uet_timer *a, struct uet_timer *b)
{
	struct uet_timer *root = !a || (b && b->due_ns < a->due_ns) ? b : a;
	struct uet_timer *other = root == a ? b : a;

	if (other) {
		link_at(&other->sibling, root->child);
		link_at(&root->child, other);
	}
	if (root)
		root->sibling = nullptr;
	return root;
}

/* Melds in pairs and then backwards, which is what keeps the heap shallow. */
static struct uet_timer *meld_siblings(struct uet_timer *first)
{
	struct uet_timer *pairs = nullptr, *heap = nullptr;

	while (first) {
		struct uet_timer *second = first->sibling;
		struct uet_timer *rest = second ? second->sibling : nullptr;
		struct uet_timer *pair = meld(first, second);

		pair->sibling = pairs;
		pairs = pair;
		first = rest;
	}
	while (pairs) {
		struct uet_timer *rest = pairs->sibling;

		heap = meld(heap, pairs);
		pairs = rest;
	}
	return heap;
}

void uet_timer_cancel(struct uet_timers *timers, struct uet_timer *timer)
{
	if (timer->due_ns == UET_NEVER)
		return;
	link_at(timer->slot, timer->sibling);
	link_at(&timers->earliest, meld(timers->earliest, meld_siblings(timer->child)));
	uet_timer_init(timer, timer->fire);
}

void uet_timer_set(struct uet_timers *timers, struct uet_timer *timer, uint64_t due_ns)
{
	assert(due_ns != UET_NEVER);
	uet_timer_cancel(timers, timer);
	timer->due_ns = due_ns;
	link_at(&timers->earliest, meld(timers->earliest, timer));
}

void uet_timers_run(struct uet_timers *timers, uint64_t now_ns)
{
	while (timers->earliest && timers->earliest->due_ns <= now_ns) {
		struct uet_timer *timer = timers->earliest;

		uet_timer_cancel(timers, timer);
		timer->fire(timer, now_ns);
	}
}
