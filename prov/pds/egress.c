/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/pds/flow.h"

#define QUEUED_PACKETS 2
#define UNACKNOWLEDGED_SENDS 16

static uint64_t turn_ns(const struct uet_flow *flow)
{
	const struct uet_egress *egress = &flow->pds->egress;
	const struct uet_link *link = &flow->link;
	/* A flow's own queue is a matter for its window, unless our ACKs have to wait behind it. */
	uint64_t exempt_bytes = egress->acks_overtake ? flow->inflight_bytes : 0;

	if (uet_sub_or_zero(egress->inflight_bytes, exempt_bytes) <=
	    (uint64_t)UNACKNOWLEDGED_SENDS * MAX(link->train_bytes, link->packet_bytes))
		return 0;
	return uet_sub_or_zero(egress->idle_ns,
			       link->jitter_ns +
				       uet_link_time_ns(link, QUEUED_PACKETS * link->packet_bytes));
}

static void move(struct uet_flow *flow, struct uet_list *list, enum uet_flow_turn turn)
{
	uet_list_remove(&flow->ready_link);
	uet_list_append(list, &flow->ready_link);
	flow->egress_turn = turn;
}

void uet_egress_review(struct uet_egress *egress, uint64_t now_ns)
{
	struct uet_flow *flow = uet_list_first(&egress->waiting, struct uet_flow, ready_link);
	uint64_t due_ns;

	if (!flow)
		return;
	due_ns = turn_ns(flow);
	if (due_ns <= now_ns) {
		move(flow, &flow->pds->ready, UET_FLOW_CALLED);
		/* Its burst calls the next, unless it has nothing left to send by then. */
		due_ns = now_ns + uet_link_time_ns(&flow->link, flow->link.packet_bytes) + 1;
	}
	uet_timer_set(flow->pds->timers, &egress->timer, due_ns);
}

static void on_timer(struct uet_timer *timer, uint64_t now_ns)
{
	uet_egress_review(uet_container_of(timer, struct uet_egress, timer), now_ns);
}

void uet_egress_init(struct uet_egress *egress)
{
	uet_list_init(&egress->waiting);
	uet_timer_init(&egress->timer, on_timer);
}

bool uet_egress_admit(struct uet_flow *flow, uint64_t now_ns)
{
	struct uet_egress *egress = &flow->pds->egress;

	if (!uet_flow_loads_link(flow) || flow->egress_turn == UET_FLOW_CALLED ||
	    (uet_list_empty(&egress->waiting) && turn_ns(flow) <= now_ns))
		return true;
	if (flow->egress_turn != UET_FLOW_WAITING) {
		move(flow, &egress->waiting, UET_FLOW_WAITING);
		uet_timer_fire_by(flow->pds->timers, &egress->timer, MAX(turn_ns(flow), now_ns));
	}
	return false;
}

void uet_egress_note_burst(struct uet_flow *flow, uint32_t bytes, uint64_t now_ns)
{
	struct uet_egress *egress = &flow->pds->egress;

	/* Under a packet's worth is no load, and a lone message is spared the arithmetic. */
	if (!uet_flow_loads_link(flow) || egress->inflight_bytes < flow->link.packet_bytes)
		return;
	/* What has been acknowledged has left. */
	egress->idle_ns = MIN(MAX(egress->idle_ns, now_ns) + uet_link_time_ns(&flow->link, bytes),
			      now_ns + uet_link_time_ns(&flow->link, egress->inflight_bytes));
	uet_egress_review(egress, now_ns);
}
