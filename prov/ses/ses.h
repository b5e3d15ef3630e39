/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The semantic sublayer of one endpoint: what messages mean. On the way out, send.h turns an
 * operation into a message for delivery. On the way in, stream.h puts requests in order and hands
 * them to recv.h or rma.h.
 *
 * Bytes that a receiver has asked for (a deferred message, a read, a fetched value) all come the
 * same way: as an unordered message addressed to the token of a sink (sink.h).
 */
#pragma once

#include "prov/pds/pds.h"
#include "prov/ses/completion.h"
#include "prov/ses/match.h"
#include "prov/ses/op.h"

struct uet_ses {
	/* Set by the owner before uet_ses_init(). */
	struct uet_pds *pds;
	struct uet_addr self;
	bool accepts_tokenless, datagram;
	uint32_t job_id;
	uint64_t msg_order, remote_access;
	const struct uet_hash *regions;
	/* Kept up to date by the owner. */
	struct uet_outputs outputs;
	uint64_t now_ns; /* roughly */

	bool closing;
	size_t owed_sends;    /* that a close must wait for */
	size_t awaited_sends; /* of all peers, and whether active or not */
	size_t unexpected_count, unexpected_bytes, held_bytes;
	uint32_t next_token;

	struct uet_matcher matchers[2]; /* by whether tagged */
	struct uet_list sends;		/* every uet_send */
	struct uet_list filling;	/* of uet_recv: matched, and waiting for bytes */
	struct uet_list claimed;	/* of uet_unexpected */
	struct uet_hash sends_by_token, sinks, arrivals;
	struct uet_pool send_pool, recv_pool, unexpected_pool, arrival_pool, fragment_pool;
	struct uet_buffers buffers;
};

/* One packet of a request. */
struct uet_request {
	const struct uet_ses_request *header;
	const uint8_t *payload;
	uint32_t len;
	uint32_t psn;
};

/* How an operation ended. */
struct uet_outcome {
	int err; /* a positive FI_E*, or 0 */
	uint8_t return_code;
};

#define UET_SUCCESS ((struct uet_outcome){})
#define UET_CANCELLED ((struct uet_outcome){ FI_ECANCELED, UET_RC_CANCELLED })
#define UET_ABORTED ((struct uet_outcome){ FI_ECONNABORTED, UET_RC_INITIATOR_ERR })

void uet_ses_init(struct uet_ses *ses);
/* Every peer must have been failed, and every PDC ended, since uet_ses_close(). */
void uet_ses_fini(struct uet_ses *ses);

/* Drops every receive, and every send that waits for one. Nothing is reported from here on. */
void uet_ses_close(struct uet_ses *ses);

/* Ends the operation with @context at once, at whatever stage; its memory is then not touched. */
void uet_ses_abort(struct uet_ses *ses, void *context);

/* Whether a request is for this endpoint, and not for an earlier owner of its port. */
static inline bool uet_ses_addressed(const struct uet_ses *ses,
				     const struct uet_ses_request *header)
{
	/* Who has only had packets from us knows only our incarnation. */
	return header->job_id == ses->job_id &&
	       (header->token == ses->self.token ||
		header->token == uet_addr_incarnation(&ses->self) ||
		(!header->token && ses->accepts_tokenless));
}

/* Restart tokens start at random, are never 0, and repeat only after 2^32. */
static inline uint32_t uet_ses_new_token(struct uet_ses *ses)
{
	ses->next_token += 1 + (ses->next_token == UINT32_MAX);
	return ses->next_token;
}

/*
 * Counts an operation and uses up its reservation. entry.flags says which queue and tally are
 * meant, and has FI_COMPLETION if success is to be queued.
 */
void uet_ses_complete(struct uet_ses *ses, struct uet_completion *completion);
