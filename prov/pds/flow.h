/* SPDX-License-Identifier: BSD-2-Clause */
/* All delivery state for one peer, and the turns that peers take to send. */
#pragma once

#include "common/live.h"
#include "prov/cc/cc.h"
#include "prov/pds/message.h"
#include "prov/pds/sizing.h"

enum uet_flow_event {
	UET_FLOW_QUIET = 1 << 0,     /* has not answered for long enough to warn the user */
	UET_FLOW_DEAD = 1 << 1,	     /* has not answered within the time-out */
	UET_FLOW_CLOSED = 1 << 2,    /* closed its endpoint */
	UET_FLOW_FORGOT_US = 1 << 3, /* does not know our PDC: it restarted, or gave us up */
	UET_FLOW_NARROW = 1 << 4,    /* is behind a smaller MTU than the route's */
};

/* The other events only call for a word to the user. */
#define UET_FLOW_FATAL (UET_FLOW_DEAD | UET_FLOW_CLOSED | UET_FLOW_FORGOT_US)

enum uet_flow_turn {
	UET_FLOW_UNQUEUED,
	UET_FLOW_WAITING, /* for the host's link; see egress.h */
	UET_FLOW_CALLED,
};

struct uet_flow {
	struct uet_pds *pds;
	struct uet_addr addr;
	struct uet_link link;
	struct uet_live_peer *live; /* set by the owner */
	uint32_t payload_bytes;
	struct uet_sizing sizing;

	size_t references;
	struct uet_list unused_link;
	unsigned int events; /* for the owner to act on and clear */
	struct uet_list event_link;
	uint64_t heard_ns;	   /* when any good packet last came; 0 if none has */
	uint64_t silence_ns;	   /* as of the latest UET_FLOW_QUIET or UET_FLOW_DEAD */
	uint64_t unanswered_bytes; /* received since we last sent it a request */
	uint64_t receive_epoch;	   /* see uet_share_note_sender() */

	struct uet_initiator *initiators[UET_MODES]; /* those that take new messages */
	struct uet_list ready_link;
	enum uet_flow_turn egress_turn;
	enum uet_mode turn;	/* the initiators share the window burst by burst */
	uint64_t backlog_bytes; /* nominal; waiting to be sent or resent */
	uint32_t backlog_messages;
	uint32_t inflight_bytes, inflight_packets;
	uint32_t granted_bytes; /* our share of the peer's receive buffer */

	/* A train is the packets that take one path before the next is picked. */
	uint8_t entropy;
	uint32_t train_sent_bytes;
	uint32_t burst_room_bytes, burst_sent_bytes;
	struct uet_timer pacer; /* armed for the gap after each packet, in a window below one */
	bool insists;		/* the next packet stands in for a probe, so no window holds it */

	uint64_t peer_lag_ns; /* by how much its ACKs usually leave late, as when it shares a CPU */
	uint64_t extra_reorder_ns; /* learned from needless resends */
	struct uet_cc cc;
};

/* A new flow is unused until something takes a reference. */
void uet_flow_init(struct uet_flow *flow, struct uet_pds *pds, const struct uet_addr *addr,
		   const struct uet_link *link, uint32_t payload_bytes);
void uet_flow_fini(struct uet_flow *flow);

static inline void uet_flow_get(struct uet_flow *flow)
{
	if (uet_unlikely(!flow->references++)) {
		uet_list_remove(&flow->unused_link);
		flow->pds->unused_flow_count--;
	}
}

static inline void uet_flow_put(struct uet_flow *flow)
{
	if (uet_unlikely(!--flow->references)) {
		uet_list_append(&flow->pds->unused_flows, &flow->unused_link);
		flow->pds->unused_flow_count++;
	}
}

void uet_flow_raise(struct uet_flow *flow, enum uet_flow_event event);

/* Opens the PDC for @mode if need be, so that a submission that follows at once cannot fail. */
[[nodiscard]] bool uet_flow_prepare(struct uet_flow *flow, enum uet_mode mode);

/* Queues a message. If no PDC can be had, it is finished at once as failed. */
void uet_flow_submit(struct uet_flow *flow, enum uet_mode mode, struct uet_message *message);

static inline bool uet_flow_busy(const struct uet_flow *flow)
{
	return flow->inflight_packets || flow->backlog_bytes;
}

/* Whether what it sends now takes a known time on the host's link. */
static inline bool uet_flow_loads_link(const struct uet_flow *flow)
{
	return flow->link.rate_is_true && !flow->link.reserved_bytes;
}

static inline uint32_t uet_flow_window_bytes(const struct uet_flow *flow)
{
	return flow->link.reserved_bytes
		       ?: MIN(uet_cc_window_bytes(&flow->cc), flow->granted_bytes);
}

/* Puts the flow on the ready list, or takes it off, after its window or backlog has changed. */
void uet_flow_review(struct uet_flow *flow);

/* Begins a new train. */
void uet_flow_change_path(struct uet_flow *flow, uint64_t now_ns);

/* Lets one packet out on @entropy, whatever the window. */
void uet_flow_insist(struct uet_flow *flow, uint8_t entropy);

/* Whether waiting for more messages could no longer make the next burst cheaper. */
bool uet_flow_burst_full(const struct uet_flow *flow);

/*
 * A ready flow sends one burst: begin, next until it returns false or the burst has no room, and
 * end. Next fills in the PDS header of a packet, and says what it carries and which path it takes.
 * Begin returns false if the flow must wait its turn after all.
 */
[[nodiscard]] bool uet_flow_begin_burst(struct uet_flow *flow, uint64_t now_ns);
bool uet_flow_next(struct uet_flow *flow, uint64_t now_ns, struct uet_packet *packet,
		   struct uet_piece *piece, uint8_t *entropy);
void uet_flow_end_burst(struct uet_flow *flow, uint64_t now_ns);

/* A fixed function of the trigger's source port, so that each path out has one path back. */
static inline uint8_t uet_flow_reply_entropy(const struct uet_flow *flow, uint16_t source_port)
{
	/* From one endpoint's own port to the other's is what a stateful firewall lets back in. */
	return source_port == flow->addr.port ? 0 : uet_hash_mix(source_port) % flow->pds->paths;
}

/* Each request of a conversation that comes in order puts the ACK off, up to this many delays. */
#define UET_ACK_DELAYS_MAX 16

/* How long a target may sit on an ACK that nobody asked for. Both ends work it out alike. */
static inline uint64_t uet_flow_ack_delay_ns(const struct uet_flow *flow)
{
	return 2 * flow->link.jitter_ns + 4 * UET_US;
}
