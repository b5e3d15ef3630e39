/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/pds/initiator.h"

/* Enough that random loss, or one bad spine among good ones, does not pass for a limit. */
#define FAILURES_TO_CONDEMN 10
#define RETRY_RTTS 8
#define SEARCH_AGAIN_NS (10 * UET_SECOND)

static void set_payload(struct uet_flow *flow, uint32_t bytes)
{
	flow->payload_bytes = bytes;
	flow->link.packet_bytes = bytes + UET_REQUEST_OVERHEAD;
}

static void send_pair(struct uet_initiator *initiator, uint64_t now_ns)
{
	struct uet_flow *flow = initiator->flow;

	initiator->sizing_probes_due = 2;
	initiator->sizing_entropy = flow->sizing.tries++ % 2
					    ? uet_paths_explore(&flow->cc.paths, now_ns)
					    : flow->cc.paths.proven;
	uet_initiator_control_due(initiator);
	flow->sizing.due_ns = now_ns + RETRY_RTTS * (flow->cc.rtt.smooth_ns + flow->link.jitter_ns);
}

static void begin_trial(struct uet_initiator *initiator, uint32_t bytes, uint64_t now_ns)
{
	struct uet_sizing *sizing = &initiator->flow->sizing;

	sizing->trial_bytes = bytes;
	sizing->tries = sizing->failures = 0;
	send_pair(initiator, now_ns);
}

/* The route's own size comes first, so that a false alarm costs one round trip. */
static void begin_search(struct uet_initiator *initiator, uint64_t now_ns)
{
	struct uet_sizing *sizing = &initiator->flow->sizing;

	sizing->failed_bytes = sizing->route_bytes + UET_PAYLOAD_STEP;
	begin_trial(initiator, sizing->route_bytes, now_ns);
}

static void narrow(struct uet_initiator *initiator, uint64_t now_ns)
{
	struct uet_flow *flow = initiator->flow;
	struct uet_sizing *sizing = &flow->sizing;
	uint32_t steps = (sizing->failed_bytes - flow->payload_bytes) / UET_PAYLOAD_STEP;

	if (steps > 1) {
		begin_trial(initiator, flow->payload_bytes + steps / 2 * UET_PAYLOAD_STEP, now_ns);
		return;
	}
	sizing->trial_bytes = 0;
	sizing->due_ns = UET_NEVER;
	if (flow->payload_bytes < sizing->route_bytes) {
		sizing->due_ns = now_ns + SEARCH_AGAIN_NS;
		uet_flow_raise(flow, UET_FLOW_NARROW);
	}
}

void uet_sizing_suspect(struct uet_initiator *initiator, uint64_t now_ns)
{
	struct uet_flow *flow = initiator->flow;

	set_payload(flow, UET_PAYLOAD_MIN);
	flow->sizing.trial_bytes = 0;
	flow->sizing.due_ns = initiator->target_id ? now_ns : now_ns + SEARCH_AGAIN_NS;
}

void uet_sizing_on_due(struct uet_initiator *initiator, uint64_t now_ns)
{
	struct uet_flow *flow = initiator->flow;

	if (!initiator->target_id) {
		/* RUDI has nothing to send a probe to, so its data is the trial. */
		set_payload(flow, flow->sizing.route_bytes);
		flow->sizing.trial_bytes = 0;
		flow->sizing.due_ns = UET_NEVER;
	} else if (flow->sizing.trial_bytes) {
		send_pair(initiator, now_ns);
	} else {
		begin_search(initiator, now_ns);
	}
}

void uet_sizing_on_answer(struct uet_initiator *initiator, const struct uet_probe *probe,
			  uint64_t now_ns)
{
	struct uet_sizing *sizing = &initiator->flow->sizing;

	if (probe->trial_bytes != sizing->trial_bytes)
		return;
	if (probe->padded) {
		set_payload(initiator->flow, sizing->trial_bytes);
		narrow(initiator, now_ns);
	} else if (++sizing->failures == FAILURES_TO_CONDEMN) {
		sizing->failed_bytes = sizing->trial_bytes;
		narrow(initiator, now_ns);
	} else {
		send_pair(initiator, now_ns);
	}
}
