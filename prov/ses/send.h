/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Everything that we ask delivery to carry. post_send.c makes the application's transmits, send.c
 * sees each through to its end and makes the protocol's own, and describe.c gives their packets.
 */
#pragma once

#include "prov/ses/peer.h"
#include "prov/ses/region.h"

#define UET_SMALL_COPY_BYTES 64

struct uet_sink;
struct uet_stream;

enum uet_send_role {
	UET_SEND_MESSAGE,  /* a first attempt, which the target may defer */
	UET_SEND_DELIVERY, /* bytes for a sink */
	UET_SEND_UPDATE,   /* a write, an atomic that fetches nothing, or anything on RUDI */
	UET_SEND_ASK,	   /* a request for bytes to come to a sink of ours */
	UET_SEND_PING,
};

struct uet_send {
	struct uet_message message;
	struct uet_peer *peer;
	struct uet_list link; /* in the list of all sends */
	enum uet_send_role role;
	enum uet_mode mode;

	/* For the header. */
	uint8_t opcode, atomic_opcode, atomic_datatype;
	bool has_data, must_match;
	uint32_t token, sink_token;
	uint64_t len, match_bits, remote_addr, data;

	/* The application's part. */
	uint64_t flags; /* for the completion; 0 if this is none of the application's */
	void *context;
	uint64_t seen_ns; /* when the live counters first found it the oldest; or 0 */
	bool completed;	  /* it has been told that the send is done */
	bool active;	  /* counted in active_ops */
	bool deferred;	  /* counted in deferred_ops */
	bool owed;	  /* counted in owed_sends */
	bool awaited;	  /* counted in awaited_sends */
	bool borrowed;	  /* its memory is to be copied before the post returns */
	bool fence;
	struct uet_sink *unopened_sink; /* of a fetch that has not started */

	bool restart_asked; /* even before we have heard that it was deferred */
	uint64_t wanted_bytes;
	struct uet_hash_node by_token;
	struct uet_wait deferral;

	/* An answer to a read. */
	const struct uet_region *region;
	struct uet_stream *gated_stream;

	void *copy; /* from the pools, of copy_len bytes */
	size_t copy_len;

	/* Not cleared for each send. */
	struct uet_iov memory;
	uint8_t small_copy[UET_SMALL_COPY_BYTES];
};

/* post_send.c. @to is the peer that op->to names. These return 0 or a negative FI_E*. */
[[nodiscard]] int uet_ses_post_tx(struct uet_peer *to, const struct uet_tx_op *op,
				  struct uet_send **posted);
/* Completes a datagram, and fills in the packet that the caller is to send at once. */
[[nodiscard]] int uet_ses_post_datagram(struct uet_peer *to, const struct uet_tx_op *op,
					size_t max_len, struct uet_packet *packet,
					struct uet_iov *payload);
/*
 * Must follow uet_ses_post_tx() before the next poll. It copies what the application may reuse; by
 * then the packets can be on their way, and the copy delays nobody.
 */
void uet_ses_finish_post(struct uet_send *send);
/* Starts what a fence need no longer hold, after a fall in active_ops or deferred_ops. */
void uet_peer_lift_fence(struct uet_peer *peer);

/* send.c */

/* NULL without memory. It must then be submitted by one of the calls below, or destroyed. */
struct uet_send *uet_send_create(struct uet_peer *peer);
void uet_send_destroy(struct uet_send *send);
void uet_send_submit(struct uet_send *send);

/* Sets @len bytes aside at uet_send_copy(); false without memory. */
[[nodiscard]] bool uet_send_reserve_copy(struct uet_send *send, size_t len);
/* Points the send at @len bytes of its own, for the caller to fill. Returns NULL without memory. */
void *uet_send_own_memory(struct uet_send *send, size_t len);

/* Tells the application, unless it has been told; but a failure is always told. */
void uet_send_complete(struct uet_send *send, struct uet_outcome outcome);

/* Sends the first @len bytes of its memory to a sink. */
void uet_send_deliver(struct uet_send *send, uint32_t sink_token, uint64_t len);
void uet_send_restart_request(struct uet_send *send, uint32_t restart_token, uint32_t sink_token,
			      uint64_t wanted_bytes);
void uet_send_ping(struct uet_peer *peer);

/* Returns false, having changed nothing, without memory. */
[[nodiscard]] bool uet_send_on_restart_request(struct uet_peer *from,
					       const struct uet_ses_request *header);
/* Takes a message off delivery's finished list. */
void uet_send_on_finished(struct uet_message *message);

void uet_send_abort(struct uet_ses *ses, const void *context);
void uet_send_revoke(struct uet_ses *ses, const struct uet_region *region);
void uet_send_forget_stream(struct uet_ses *ses, const struct uet_stream *stream);
/* Leaves those that the application believes sent. */
void uet_send_cancel_deferred(struct uet_ses *ses);

/* describe.c */
void uet_send_describe(const struct uet_piece *piece, struct uet_ses_request *header,
		       struct uet_iov *payload);
/* Puts the data of a RUDI response in place. */
void uet_send_on_returned(const struct uet_piece *piece, const uint8_t *data);

static inline void *uet_send_copy(struct uet_send *send)
{
	return send->copy ? send->copy : send->small_copy;
}

/* Makes a close wait for it. */
static inline void uet_send_owe(struct uet_send *send)
{
	send->peer->ses->owed_sends += !send->owed;
	send->owed = true;
}

static inline struct uet_send *uet_send_of(struct uet_message *message)
{
	return uet_container_of(message, struct uet_send, message);
}
