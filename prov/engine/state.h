/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The engine's insides. engine.c has its life and the poll, peers.c the peer table, receive.c the
 * way up, transmit.c the way down, and failure.c what the user is told when a peer fails.
 */
#pragma once

#include "prov/engine/engine.h"
#include "prov/engine/outbox.h"
#include "prov/engine/slices.h"
#include "prov/engine/watch.h"
#include "prov/ses/peer.h"

/* Datagram and RUDI peers hold no state, but finding their route again costs system calls. */
#define UET_UNUSED_CONTACTS_KEPT 1024

/* A peer, and the way to it. */
struct uet_contact {
	struct uet_peer peer;
	struct uet_hash_node node;
	struct uet_route route;
	bool incompatible;	 /* the user has been told that it is */
	uint64_t posted_in_poll; /* the value of polls when we last posted to it */
};

struct uet_engine {
	struct uet_net *net;
	const struct uet_settings *settings;
	enum {
		UET_ENGINE_RUNNING,
		UET_ENGINE_DRAINING,  /* until what we sent has arrived */
		UET_ENGINE_LINGERING, /* until the peers know that what they sent has */
	} phase;
	uint64_t phase_end_ns;

	uint64_t polls, polled_ns, posted_ns;
	uint64_t timers_due_ns; /* when a poll first put off a timer that was due; or 0 */
	bool gathering;
	bool ack_waits; /* for the next poll, so that a reply can go first */
	bool told_of_narrow_path;
	uint64_t rx_discarded; /* the back end's count, as far as it is in ours */

	struct uet_hash contacts;
	struct uet_contact *last_contact; /* may be NULL */
	struct uet_counters counters;
	struct uet_watch watch;
	fi_uet_tap_fn *tap; /* takes the datagrams in place of receives; may be NULL */
	void *tap_context;
	struct uet_random random;
	struct uet_timers timers;
	struct uet_pds pds;
	struct uet_ses ses;
	struct uet_guard guard;
	struct uet_slices slices;
	struct uet_outbox outbox;
};

static inline uint64_t uet_engine_now_ns(struct uet_engine *engine)
{
	return engine->ses.now_ns = engine->net->ops->now_ns(engine->net);
}

static inline struct uet_contact *uet_contact_of(struct uet_flow *flow)
{
	return uet_container_of(flow, struct uet_contact, peer.flow);
}

/* peers.c */
/* Finds or makes the contact for @addr's incarnation; NULL without memory. */
struct uet_contact *uet_engine_contact(struct uet_engine *engine, const struct uet_addr *addr);
/* Frees unused contacts, oldest first, until at most @kept are left. */
void uet_engine_forget_contacts(struct uet_engine *engine, size_t kept);
size_t uet_engine_datagram_room(const struct uet_settings *settings, size_t max_packet);

/* receive.c. Returns whether any packet came. */
bool uet_engine_receive(struct uet_engine *engine);

/* transmit.c. Returns whether any packet went. */
bool uet_engine_transmit(struct uet_engine *engine);
void uet_engine_send_control(struct uet_engine *engine);

/* failure.c */
void uet_engine_report_revision(const struct uet_engine *engine, struct uet_contact *contact,
				unsigned int revision);
void uet_engine_report_events(struct uet_engine *engine, const struct uet_peer *peer);
