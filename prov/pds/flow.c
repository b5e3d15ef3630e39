/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/pds/initiator.h"

/* A train holds what the flow sends in this time, so that a slow path never gets a long one. */
#define TRAIN_NS (32 * UET_US)
/* Where sends are free, a burst is only the turn that one peer gets. */
#define FREE_BURST_BYTES (64 * UET_KIB)
#define BURST_MESSAGES 64
#define PACED_BELOW_PACKETS 4
#define MARKED_QUEUE_TARGETS 4
#define LOSSES_FOR_SAFE_PATH 2
#define LOSSES_FOR_SLICES 3
/* However short a packet is, a receiver's kernel charges its buffer about this much for it. */
#define BUFFER_BYTES_PER_PACKET 768

static void on_gap_over(struct uet_timer *timer, uint64_t now_ns)
{
	uet_flow_review(uet_container_of(timer, struct uet_flow, pacer));
}

void uet_flow_init(struct uet_flow *flow, struct uet_pds *pds, const struct uet_addr *addr,
		   const struct uet_link *link, uint32_t payload_bytes)
{
	*flow = (struct uet_flow){ .pds = pds,
				   .addr = *addr,
				   .link = *link,
				   .payload_bytes = payload_bytes,
				   .sizing = { .route_bytes = payload_bytes, .due_ns = UET_NEVER },
				   .granted_bytes = UINT32_MAX,
				   .references = 1 };
	uet_timer_init(&flow->pacer, on_gap_over);
	uet_cc_init(&flow->cc, pds->cc, &flow->link, pds->paths);
	assert(flow->cc.ops);
	uet_flow_change_path(flow, 0);
	uet_flow_put(flow);
}

void uet_flow_fini(struct uet_flow *flow)
{
	assert(!flow->references && !uet_list_linked(&flow->ready_link));
	uet_flow_get(flow);
	uet_timer_cancel(flow->pds->timers, &flow->pacer);
	uet_list_remove(&flow->event_link);
}

void uet_flow_raise(struct uet_flow *flow, enum uet_flow_event event)
{
	flow->events |= event;
	if (!uet_list_linked(&flow->event_link))
		uet_list_append(&flow->pds->eventful, &flow->event_link);
}

bool uet_flow_prepare(struct uet_flow *flow, enum uet_mode mode)
{
	return flow->initiators[mode] || uet_initiator_create(flow, mode);
}

void uet_flow_submit(struct uet_flow *flow, enum uet_mode mode, struct uet_message *message)
{
	if (uet_unlikely(!uet_flow_prepare(flow, mode))) {
		message->failed = true;
		uet_list_append(&flow->pds->finished, &message->link);
		return;
	}
	uet_initiator_enqueue(flow->initiators[mode], message);
	uet_paths_offer(&flow->cc.paths, message->len);
	if (!uet_list_linked(&flow->ready_link))
		uet_flow_review(flow);
}

static uint32_t room_bytes(const struct uet_flow *flow)
{
	if ((uint64_t)flow->inflight_packets * BUFFER_BYTES_PER_PACKET >= flow->granted_bytes &&
	    !flow->link.reserved_bytes)
		return 0;
	return uet_sub_or_zero(uet_flow_window_bytes(flow), flow->inflight_bytes);
}

/* Whole packets are too coarse a measure for a window this small, so it is taken as a rate. */
static bool paced(const struct uet_flow *flow)
{
	return flow->cc.cwnd_bytes < PACED_BELOW_PACKETS * flow->link.packet_bytes &&
	       !flow->link.reserved_bytes;
}

static bool window_open(const struct uet_flow *flow)
{
	if (uet_unlikely(flow->pacer.due_ns != UET_NEVER || flow->insists))
		return flow->insists;
	return !flow->inflight_packets ||
	       room_bytes(flow) >= MIN(flow->backlog_bytes, flow->link.packet_bytes) ||
	       (paced(flow) && flow->inflight_bytes < uet_cc_window_bytes(&flow->cc) &&
		flow->inflight_bytes + flow->link.packet_bytes <= flow->granted_bytes);
}

/* How much to send on one path before picking the next. */
static uint32_t train_bytes(const struct uet_flow *flow)
{
	uint64_t window = uet_flow_window_bytes(flow);
	/* Shared memory has no slow paths, and its round trip only tells who had the CPU. */
	uint64_t rtt_ns = flow->link.reserved_bytes ? 0 : flow->cc.rtt.smooth_ns;
	uint64_t bytes = window * TRAIN_NS / MAX(rtt_ns, 2 * TRAIN_NS);

	return MAX(MIN(bytes, flow->link.train_bytes), flow->link.packet_bytes);
}

/* The initiator whose turn it is, among those with something that their PSN window lets out. */
static struct uet_initiator *next_sender(const struct uet_flow *flow)
{
	for (unsigned int i = 0; i < UET_MODES; i++) {
		struct uet_initiator *initiator = flow->initiators[(flow->turn + i) % UET_MODES];

		if (initiator && uet_initiator_can_send(initiator))
			return initiator;
	}
	return nullptr;
}

static void leave_queue(struct uet_flow *flow)
{
	uet_list_remove(&flow->ready_link);
	flow->egress_turn = UET_FLOW_UNQUEUED;
}

void uet_flow_review(struct uet_flow *flow)
{
	/* Sending into each sliver of window as it opens would break trains up for good. */
	bool ready = flow->backlog_bytes && next_sender(flow) && window_open(flow) &&
		     (!flow->inflight_packets || flow->insists || paced(flow) ||
		      room_bytes(flow) >= MIN(flow->backlog_bytes, train_bytes(flow)));

	if (!ready)
		leave_queue(flow);
	else if (!uet_list_linked(&flow->ready_link))
		uet_list_append(&flow->pds->ready, &flow->ready_link);
}

static uint32_t burst_bytes(const struct uet_flow *flow)
{
	if (flow->link.train_bytes)
		return train_bytes(flow);
	/* With many flows a host, long bursts would meet at the receivers. */
	return flow->egress_turn == UET_FLOW_CALLED ? flow->link.packet_bytes : FREE_BURST_BYTES;
}

bool uet_flow_burst_full(const struct uet_flow *flow)
{
	return flow->backlog_messages >= BURST_MESSAGES ||
	       flow->backlog_bytes >= MAX(flow->link.train_bytes, flow->link.packet_bytes);
}

void uet_flow_change_path(struct uet_flow *flow, uint64_t now_ns)
{
	flow->entropy = flow->cc.ops->pick_path(&flow->cc, now_ns);
	flow->train_sent_bytes = 0;
}

void uet_flow_insist(struct uet_flow *flow, uint8_t entropy)
{
	flow->insists = true;
	flow->entropy = entropy;
	flow->train_sent_bytes = 0;
	uet_flow_review(flow);
}

bool uet_flow_begin_burst(struct uet_flow *flow, uint64_t now_ns)
{
	if (!uet_egress_admit(flow, now_ns))
		return false;
	flow->burst_sent_bytes = flow->unanswered_bytes = 0;
	/* There is always room for a packet that was cut before the payload size fell. */
	flow->burst_room_bytes =
		MAX(burst_bytes(flow), flow->sizing.route_bytes + UET_REQUEST_OVERHEAD);
	/* Small messages stay on their path, and so in order, until they have made up a train. */
	if (flow->link.train_bytes && flow->train_sent_bytes &&
	    flow->train_sent_bytes + flow->backlog_bytes > flow->burst_room_bytes)
		uet_flow_change_path(flow, now_ns);
	return true;
}

/* The gap is drawn at random, or the senders of an incast would stay in step. */
[[gnu::cold]] static void pace(struct uet_flow *flow, uint32_t sent_bytes, uint64_t now_ns)
{
	const struct uet_cc *cc = &flow->cc;
	uint64_t rtt_ns = uet_rtt_present_ns(&cc->rtt) ?: cc->period_ns;
	uint64_t gap_ns;

	/* Marking keeps switches' queues short. A longer one is our own link's, and passes. */
	if (cc->switches_mark)
		rtt_ns = MIN(rtt_ns, cc->rtt.base_ns + MARKED_QUEUE_TARGETS * cc->target_ns);
	/* Speeding up as the queue drains would keep some of it. */
	if (cc->rival.end_ns)
		rtt_ns = MAX(rtt_ns, cc->rtt.base_ns + cc->rival.before_ns);
	gap_ns = rtt_ns * sent_bytes / uet_cc_window_bytes(cc);
	uet_timer_set(flow->pds->timers, &flow->pacer,
		      now_ns + gap_ns * (75 + uet_random_below(flow->pds->random, 51)) / 100);
}

/* What has been lost again and again gets the safest path, and then, every other time, slices. */
[[gnu::cold]] static void take_care(const struct uet_initiator *initiator, struct uet_sent *sent)
{
	const struct uet_flow *flow = initiator->flow;

	if (sent->losses >= LOSSES_FOR_SAFE_PATH && initiator->target_id) {
		sent->entropy = flow->cc.paths.proven;
		sent->leads_train = false;
	}
	sent->piece.sliced = sent->piece.len > flow->payload_bytes ||
			     (sent->piece.len > UET_PAYLOAD_MIN &&
			      sent->losses >= LOSSES_FOR_SLICES && sent->losses % 2);
}

bool uet_flow_next(struct uet_flow *flow, uint64_t now_ns, struct uet_packet *packet,
		   struct uet_piece *piece, uint8_t *entropy)
{
	struct uet_initiator *initiator = flow->backlog_bytes ? next_sender(flow) : nullptr;
	struct uet_sent *sent;

	if (!initiator || !window_open(flow) ||
	    flow->burst_sent_bytes + uet_initiator_next_bytes(initiator) > flow->burst_room_bytes)
		return false;
	sent = uet_initiator_send(initiator, now_ns, packet);
	if (uet_unlikely(!sent))
		return false;

	if (!flow->link.train_bytes && flow->train_sent_bytes)
		uet_flow_change_path(flow, now_ns);
	sent->entropy = flow->entropy;
	sent->leads_train = !flow->train_sent_bytes;
	flow->train_sent_bytes += uet_sent_bytes(sent);
	flow->burst_sent_bytes += uet_sent_bytes(sent);
	flow->insists = false;
	if (uet_unlikely(sent->sends > 1))
		take_care(initiator, sent);
	if (uet_unlikely(paced(flow)))
		pace(flow, uet_sent_bytes(sent), now_ns);
	*piece = sent->piece;
	*entropy = sent->entropy;
	return true;
}

void uet_flow_end_burst(struct uet_flow *flow, uint64_t now_ns)
{
	flow->turn = (flow->turn + 1) % UET_MODES;
	leave_queue(flow);
	uet_egress_note_burst(flow, flow->burst_sent_bytes, now_ns);
	uet_flow_review(flow);
}
