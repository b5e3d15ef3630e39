/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Another endpoint, and the operations that wait for it to act. A peer may compute for hours, so
 * a wait never times out; but while there is one, the peer must answer pings.
 */
#pragma once

#include "prov/pds/flow.h"
#include "prov/ses/ses.h"

/* Above this, a copy and the memory for it cost more than asking for the message again. */
#define UET_KEPT_MESSAGE_MAX (256 * UET_KIB)

struct uet_peer {
	struct uet_flow flow;
	struct uet_ses *ses;
	uint64_t addr_hash;

	struct uet_list waits;
	struct uet_timer ping_timer;

	uint32_t active_ops;	/* transmits under way */
	uint32_t deferred_ops;	/* sends that were deferred, and are yet to complete */
	uint32_t fenced_ops;	/* transmits that wait at or behind a fence */
	struct uet_list fenced; /* of uet_send */
	uint32_t awaited_sends; /* active, and to complete only when acknowledged */
	bool defers;		/* it had no receive for our last long message */
	size_t copied_bytes;
	uint64_t next_inject_ns; /* while too many copies wait for their receives */
	size_t casualties; /* operations that its failure has cost; the owner reports and clears */
};

struct uet_wait {
	struct uet_list link;
	struct uet_peer *peer;
	/* Must call uet_wait_stop(), and may not end another wait. */
	void (*end)(struct uet_wait *wait, struct uet_outcome outcome);
	/* A receive is routinely left posted for a peer that then closes in good order. */
	bool outlasts_close;
	uint64_t seen_ns; /* when the live counters first found it the oldest; or 0 */
};

/* The flow must have been initialised. */
void uet_peer_init(struct uet_peer *peer, struct uet_ses *ses);
void uet_peer_fini(struct uet_peer *peer);

static inline struct uet_peer *uet_peer_of(struct uet_flow *flow)
{
	return uet_container_of(flow, struct uet_peer, flow);
}

/* What the flow's events mean for an operation that they cut short. */
struct uet_outcome uet_peer_failure(const struct uet_peer *peer);

/* Ends the waits that the flow's events have made hopeless. */
void uet_peer_fail(struct uet_peer *peer);

/* Makes the next ping follow a time-out that has just been lowered. */
void uet_peer_watch(struct uet_peer *peer);

/* Keeps @peer alive in memory until the wait is stopped. */
static inline void uet_wait_begin(struct uet_wait *wait, struct uet_peer *peer,
				  void (*end)(struct uet_wait *wait, struct uet_outcome outcome))
{
	*wait = (struct uet_wait){ .peer = peer, .end = end };
	uet_list_append(&peer->waits, &wait->link);
	uet_flow_get(&peer->flow);
	if (peer->ping_timer.due_ns == UET_NEVER)
		uet_peer_watch(peer);
}

/* Does nothing to a wait that has not begun. */
static inline void uet_wait_stop(struct uet_wait *wait)
{
	if (!uet_list_linked(&wait->link))
		return;
	uet_list_remove(&wait->link);
	uet_flow_put(&wait->peer->flow);
}
