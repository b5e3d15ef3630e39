/* SPDX-License-Identifier: BSD-2-Clause */
/* Posting a receive: it takes messages that are already here, or peeks at or claims them. */
#include "prov/ses/recv.h"
#include "prov/ses/send.h"

static uint64_t flags_of(const struct uet_rx_op *op)
{
	return op->flags | (op->tagged ? FI_TAGGED : FI_MSG);
}

static struct uet_unexpected *find(struct uet_ses *ses, const struct uet_rx_op *op,
				   const struct uet_pattern *pattern)
{
	struct uet_arrived *arrived = uet_matcher_find_arrived(&ses->matchers[op->tagged], pattern);

	return arrived ? uet_container_of(arrived, struct uet_unexpected, arrived) : nullptr;
}

/* The receive gets what has come so far, and takes over the sink's token for the rest. */
static void take_over(struct uet_recv *recv, struct uet_unexpected *message)
{
	struct uet_sink *sink = &message->sink;

	if (message->outcome.err) {
		uet_recv_finish(recv, message->outcome);
		return;
	}
	uet_list_for_each (fragment, &sink->fragments, struct uet_fragment, link)
		uet_place(&recv->memory, recv->sink.by_lines, fragment->header.message_offset,
			  fragment->request.payload, fragment->request.len);
	uet_sink_close(sink);
	uet_recv_await(recv, message->peer, sink->token, sink->missing_bytes);
}

/* Returns false, having changed nothing, without memory. */
static bool take(struct uet_recv *recv, struct uet_unexpected *message)
{
	struct uet_send *request = nullptr;

	if (message->restart_token) {
		request = uet_send_create(message->peer);
		if (!request)
			return false;
	}
	recv = uet_recv_match(recv, &message->envelope, message->peer);
	if (!recv) {
		if (request)
			uet_send_destroy(request);
		return false;
	}
	if (request)
		uet_recv_restart(recv, request, message->restart_token);
	else
		take_over(recv, message);
	uet_unexpected_destroy(message);
	return true;
}

static struct uet_recv *create(struct uet_ses *ses, const struct uet_rx_op *op)
{
	return uet_recv_create(ses, op->iov, op->flags & FI_DISCARD ? 0 : op->iov_count,
			       flags_of(op), op->context);
}

static int receive_one(struct uet_ses *ses, const struct uet_rx_op *op,
		       struct uet_unexpected *message)
{
	struct uet_recv *recv = create(ses, op);

	if (!recv)
		return -FI_ENOMEM;
	if (take(recv, message))
		return 0;
	uet_recv_destroy(recv);
	return -FI_ENOMEM;
}

static int peek(struct uet_ses *ses, const struct uet_rx_op *op, struct uet_unexpected *message)
{
	struct uet_completion completion = {
		.entry = { .op_context = op->context,
			   .flags = FI_RECV | FI_TAGGED,
			   .tag = op->tag },
		.err = FI_ENOMSG,
	};

	if (message && op->flags & FI_DISCARD)
		return receive_one(ses, op, message);
	if (!uet_completions_reserve(ses->outputs.rx))
		return -FI_ENOMEM;
	if (message) {
		completion.entry.flags |= message->envelope.flags;
		completion.entry.len = message->envelope.len;
		completion.entry.data = message->envelope.data;
		completion.entry.tag = message->envelope.tag;
		completion.peer = message->peer->flow.addr;
		completion.err = 0;
		if (op->flags & FI_CLAIM)
			uet_unexpected_claim(message, op->context);
	}
	/* The entry is the answer, so it is never suppressed; and no message was received. */
	uet_completions_push(ses->outputs.rx, &completion);
	return 0;
}

static void post_multi(struct uet_recv *buffer, const struct uet_rx_op *op,
		       const struct uet_pattern *pattern, struct uet_peer *from)
{
	struct uet_unexpected *message;

	buffer->min_room = op->min_multi_recv;
	while ((message = find(buffer->ses, op, pattern))) {
		bool fills = uet_recv_leaves_no_room(buffer, message->envelope.len);

		if (uet_recv_too_full(buffer, message->envelope.len)) {
			uet_recv_withdraw(buffer, UET_SUCCESS);
			return;
		}
		if (!take(buffer, message)) {
			uet_recv_withdraw(buffer, (struct uet_outcome){ .err = FI_ENOMEM });
			return;
		}
		if (fills)
			return;
	}
	uet_recv_post(buffer, pattern, from);
}

int uet_ses_post_rx(struct uet_ses *ses, const struct uet_rx_op *op, struct uet_peer *from)
{
	struct uet_pattern pattern = { .label.tag = op->tag, .ignore = op->ignore };
	struct uet_unexpected *message;
	struct uet_recv *recv;

	if (uet_unlikely((op->flags & (FI_CLAIM | FI_PEEK)) == FI_CLAIM)) {
		message = uet_unexpected_find_claimed(ses, op->context);
		return message ? receive_one(ses, op, message) : -FI_EINVAL;
	}
	if (from) {
		pattern.label.from = &from->flow.addr;
		pattern.label.from_hash = from->addr_hash;
	}
	message = find(ses, op, &pattern);
	if (uet_unlikely(op->flags & FI_PEEK))
		return peek(ses, op, message);
	if (message && !(op->flags & FI_MULTI_RECV))
		return receive_one(ses, op, message);

	recv = create(ses, op);
	if (uet_unlikely(!recv))
		return -FI_ENOMEM;
	if (op->flags & FI_MULTI_RECV)
		post_multi(recv, op, &pattern, from);
	else
		uet_recv_post(recv, &pattern, from);
	return 0;
}
