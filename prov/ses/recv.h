/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Receives. recv.c has a receive's life from posting to completion, post_recv.c the forms in which
 * it is posted, and arrive.c what happens when a message comes.
 */
#pragma once

#include "prov/ses/stream.h"
#include "prov/ses/unexpected.h"

struct uet_send;

struct uet_recv {
	struct uet_ses *ses;
	struct uet_posted posted;
	struct uet_sink sink; /* while a directed receive is posted, its wait alone is in use */
	struct uet_list filling_link;
	struct uet_iov memory;
	void *context;
	uint64_t flags; /* of the operation, and FI_MSG or FI_TAGGED */

	/* Once matched. */
	struct uet_envelope envelope;
	struct uet_addr source;

	/* A multi-receive buffer stays posted. Each message gets a part, as its own receive. */
	struct uet_recv *buffer; /* that this is a part of */
	size_t open_parts, min_room;
	bool used, retired;	    /* it has had a message; it will take no more */
	struct uet_outcome outcome; /* with which to release a buffer when its parts are done */
};

/* recv.c */

/* Also reserves the completion. Returns NULL without memory. */
struct uet_recv *uet_recv_create(struct uet_ses *ses, const struct iovec *iov, size_t iov_count,
				 uint64_t flags, void *context);
/* Undoes uet_recv_create(). */
void uet_recv_destroy(struct uet_recv *recv);
/* Waits for a message that fits @pattern, from @from if that is not NULL. */
void uet_recv_post(struct uet_recv *recv, const struct uet_pattern *pattern, struct uet_peer *from);

/* Whether @recv is a used multi-receive buffer that a message of @len would overflow. */
bool uet_recv_too_full(const struct uet_recv *recv, uint64_t len);
/* Whether a message of @len would be the last in a multi-receive buffer. */
bool uet_recv_leaves_no_room(const struct uet_recv *buffer, uint64_t len);
/* Takes a receive off the posted list, and completes it with no message. */
void uet_recv_withdraw(struct uet_recv *recv, struct uet_outcome outcome);

/* Gives a message to @recv; returns the receive that has it, or NULL without memory for a part. */
struct uet_recv *uet_recv_match(struct uet_recv *recv, const struct uet_envelope *envelope,
				const struct uet_peer *from);
/* Completes a matched receive once @missing_bytes more have come to @token: at once if none. */
void uet_recv_await(struct uet_recv *recv, struct uet_peer *from, uint32_t token,
		    uint64_t missing_bytes);
/* Asks a deferred message's sender, by way of @request, for as much as the receive holds. */
void uet_recv_restart(struct uet_recv *recv, struct uet_send *request, uint32_t restart_token);
void uet_recv_finish(struct uet_recv *recv, struct uet_outcome outcome);

/* These return whether there was such a receive: posted for the first, matched for the second. */
bool uet_recv_cancel(struct uet_ses *ses, const void *context);
bool uet_recv_abort(struct uet_ses *ses, const void *context);
void uet_recv_drop_all(struct uet_ses *ses);

/* post_recv.c. @from is the peer that op->from names. Returns 0 or a negative FI_E*. */
[[nodiscard]] int uet_ses_post_rx(struct uet_ses *ses, const struct uet_rx_op *op,
				  struct uet_peer *from);

/* arrive.c. These return false, having changed nothing, if there is no room for the message. */
[[nodiscard]] bool uet_recv_on_message(struct uet_stream *stream, const struct uet_request *request,
				       struct uet_course *course);
[[nodiscard]] bool uet_recv_on_datagram(struct uet_peer *from, const struct uet_request *request);
