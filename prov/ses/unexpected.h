/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Messages that came before their receive. A small one is kept whole while there is room; of any
 * other we keep the header, and its sender keeps the bytes until they are asked for.
 */
#pragma once

#include "prov/ses/sink.h"

/* What a message says of itself. */
struct uet_envelope {
	uint64_t flags; /* FI_MSG or FI_TAGGED, and FI_REMOTE_CQ_DATA */
	uint64_t tag, data, len;
};

struct uet_unexpected {
	struct uet_arrived arrived; /* once claimed, by_age is in the claimed list */
	struct uet_envelope envelope;
	struct uet_peer *peer;
	uint32_t restart_token; /* the sender's, if deferred; else 0 */
	bool claimed;
	void *claim_context;
	struct uet_outcome outcome; /* of a claimed message that will never be whole */
	struct uet_sink sink;	    /* has the fragments; open while more are to come */
};

static inline struct uet_matcher *uet_matcher_for(struct uet_ses *ses, uint64_t flags)
{
	return &ses->matchers[!!(flags & FI_TAGGED)];
}

/* Whether the payload of one more message of @len may be kept. */
bool uet_unexpected_fits(const struct uet_ses *ses, uint64_t len);

/*
 * Keeps a message, starting with the payload of its first packet; or only its header, if it is
 * given a @restart_token. Returns NULL if there is no room even for that.
 */
struct uet_unexpected *uet_unexpected_create(struct uet_peer *peer,
					     const struct uet_envelope *envelope,
					     const struct uet_request *first,
					     uint32_t restart_token);
void uet_unexpected_destroy(struct uet_unexpected *message);

/* Sets it aside for the receive that will name @context. */
void uet_unexpected_claim(struct uet_unexpected *message, void *context);
struct uet_unexpected *uet_unexpected_find_claimed(struct uet_ses *ses, const void *context);

void uet_unexpected_discard_all(struct uet_ses *ses);
