/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Secure set-up, which makes recorded packets useless. With a key, every packet of a PDC carries a
 * stamp that no other PDC will use, and that changes whenever the PSN wraps.
 *
 * The first SYN is stamped with the initiator's nonce. The target keeps nothing, and answers with a
 * NACK that echoes the nonce and gives a ticket. The ticket opens one PDC, once, and stamps it from
 * then on. Nonces and tickets need only be fresh, not secret: nobody without the key can use one.
 */
#pragma once

#include "prov/wire/wire.h"

struct uet_pds;
struct uet_receipt;

struct uet_session {
	uint64_t ticket; /* an initiator's nonce until ticketed */
	uint64_t serial; /* the highest PSN so far, with the count of its wraps above it */
	bool ticketed;
};

/* A target's tickets count up from a random start. Those in (spent, issued] may open a PDC. */
struct uet_tickets {
	uint64_t spent, issued;
};

static inline uint64_t uet_session_serial(const struct uet_session *session, uint32_t psn)
{
	return session->serial + (uint64_t)uet_psn_diff(psn, (uint32_t)session->serial);
}

/* The factor spreads a PDC's stamps far from the tickets that were issued next to its own. */
static inline uint64_t uet_session_stamp_at(const struct uet_session *session, uint32_t psn)
{
	return session->ticket +
	       (uet_session_serial(session, psn) >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

/* The stamp for a packet of ours. It also keeps count of the wraps. */
static inline uint64_t uet_session_stamp(struct uet_session *session, uint32_t psn)
{
	if (uet_psn_diff(psn, (uint32_t)session->serial) > 0)
		session->serial = uet_session_serial(session, psn);
	return uet_session_stamp_at(session, psn);
}

/* The session that a SYN packet with @stamp asks for. */
static inline struct uet_session uet_session_of_syn(const struct uet_pds_request *request,
						    uint64_t stamp)
{
	struct uet_session session = { .serial = request->start_psn, .ticketed = true };

	session.ticket = stamp - uet_session_stamp_at(&session, request->psn);
	return session;
}

static inline bool uet_tickets_valid(const struct uet_tickets *tickets, uint64_t ticket)
{
	return ticket - tickets->spent - 1 < tickets->issued - tickets->spent;
}

/* For when the last trace of a ticket's PDC goes. Older tickets lapse with it. */
static inline void uet_tickets_spend(struct uet_tickets *tickets, uint64_t ticket)
{
	if (uet_tickets_valid(tickets, ticket))
		tickets->spent = ticket;
}

/*
 * Takes the ticket from a NACK that gives one. Returns false for what must go no further: an answer
 * to no PDC of ours, or RUDI, which has no state to tell a replay by. A target checks requests.
 */
[[nodiscard]] bool uet_session_screen(struct uet_pds *pds, const struct uet_receipt *receipt,
				      const struct uet_packet *packet);
