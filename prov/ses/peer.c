/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/ses/peer.h"

#include "prov/ses/send.h"

#define PING_INTERVAL_NS (5 * UET_SECOND)

static uint64_t ping_interval_ns(const struct uet_peer *peer)
{
	return MIN(PING_INTERVAL_NS, peer->flow.pds->timeout_ns / 4);
}

void uet_peer_watch(struct uet_peer *peer)
{
	uet_timer_fire_by(peer->flow.pds->timers, &peer->ping_timer,
			  peer->ses->now_ns + ping_interval_ns(peer));
}

static void on_ping_timer(struct uet_timer *timer, uint64_t now_ns)
{
	struct uet_peer *peer = uet_container_of(timer, struct uet_peer, ping_timer);

	if (uet_list_empty(&peer->waits) || peer->ses->datagram)
		return;
	/* Anything that is being delivered already tests the peer. */
	if (!uet_flow_busy(&peer->flow) && now_ns - peer->flow.heard_ns >= ping_interval_ns(peer))
		uet_send_ping(peer);
	uet_peer_watch(peer);
}

void uet_peer_init(struct uet_peer *peer, struct uet_ses *ses)
{
	peer->ses = ses;
	peer->addr_hash = uet_addr_hash(&peer->flow.addr);
	uet_list_init(&peer->waits);
	uet_list_init(&peer->fenced);
	uet_timer_init(&peer->ping_timer, on_ping_timer);
}

void uet_peer_fini(struct uet_peer *peer)
{
	uet_timer_cancel(peer->flow.pds->timers, &peer->ping_timer);
}

struct uet_outcome uet_peer_failure(const struct uet_peer *peer)
{
	struct uet_outcome outcome = { FI_ENOMEM, UET_RC_UNDELIVERABLE };

	if (peer->flow.events & UET_FLOW_DEAD)
		outcome.err = FI_ETIMEDOUT;
	else if (peer->flow.events & (UET_FLOW_CLOSED | UET_FLOW_FORGOT_US))
		outcome.err = FI_ECONNRESET;
	return outcome;
}

void uet_peer_fail(struct uet_peer *peer)
{
	bool orderly = !(peer->flow.events & (UET_FLOW_DEAD | UET_FLOW_FORGOT_US));

	uet_list_for_each (wait, &peer->waits, struct uet_wait, link) {
		if (orderly && wait->outlasts_close)
			continue;
		peer->casualties++;
		wait->end(wait, uet_peer_failure(peer));
	}
}
