/* SPDX-License-Identifier: BSD-2-Clause */
/* A receive's life: posted, matched, filled, completed. */
#include "prov/ses/recv.h"

#include "prov/ses/send.h"

#define MESSAGE_KIND (FI_MSG | FI_TAGGED)

struct uet_recv *uet_recv_create(struct uet_ses *ses, const struct iovec *iov, size_t iov_count,
				 uint64_t flags, void *context)
{
	struct uet_recv *recv;

	if (!uet_completions_reserve(ses->outputs.rx))
		return nullptr;
	recv = uet_pool_get(&ses->recv_pool);
	if (uet_unlikely(!recv)) {
		uet_completions_unreserve(ses->outputs.rx);
		return nullptr;
	}
	recv->ses = ses;
	recv->context = context;
	recv->flags = flags;
	recv->sink.by_lines = flags & FI_UET_LINE_ORDER;
	recv->buffer = nullptr;
	recv->open_parts = 0;
	recv->used = recv->retired = false;
	recv->posted.by_age = recv->filling_link = (struct uet_list){};
	recv->sink.wait.link = recv->sink.node.link = (struct uet_list){};
	uet_iov_set(&recv->memory, iov, iov_count);
	return recv;
}

void uet_recv_destroy(struct uet_recv *recv)
{
	uet_completions_unreserve(recv->ses->outputs.rx);
	uet_pool_put(&recv->ses->recv_pool, recv);
}

static void on_source_failed(struct uet_wait *wait, struct uet_outcome outcome)
{
	uet_recv_withdraw(uet_container_of(wait, struct uet_recv, sink.wait), outcome);
}

void uet_recv_post(struct uet_recv *recv, const struct uet_pattern *pattern, struct uet_peer *from)
{
	recv->posted.pattern = *pattern;
	uet_matcher_add_posted(uet_matcher_for(recv->ses, recv->flags), &recv->posted);
	if (from) {
		uet_wait_begin(&recv->sink.wait, from, on_source_failed);
		recv->sink.wait.outlasts_close = true;
	}
}

static void unpost(struct uet_recv *recv, struct uet_outcome outcome)
{
	const struct uet_wait *wait = &recv->sink.wait;

	recv->source = uet_list_linked(&wait->link) ? wait->peer->flow.addr : (struct uet_addr){};
	recv->outcome = outcome;
	recv->retired = true;
	uet_matcher_remove_posted(&recv->posted);
	uet_wait_stop(&recv->sink.wait);
}

/* The one completion of a receive that got no message, or of a buffer that has had its last. */
static void release(struct uet_recv *recv)
{
	struct uet_completion completion = {
		.entry = { .op_context = recv->context,
			   .flags = FI_RECV | (recv->flags & (MESSAGE_KIND | FI_MULTI_RECV)) },
		.err = recv->outcome.err,
		.prov_errno = recv->outcome.return_code,
		.peer = recv->source,
	};

	if (completion.err) {
		uet_ses_complete(recv->ses, &completion);
	} else {
		/* This is no message, so it is not counted as one. */
		completion.entry.flags = FI_MULTI_RECV;
		uet_completions_push(recv->ses->outputs.rx, &completion);
	}
	uet_pool_put(&recv->ses->recv_pool, recv);
}

void uet_recv_withdraw(struct uet_recv *recv, struct uet_outcome outcome)
{
	unpost(recv, outcome);
	if (!recv->open_parts)
		release(recv);
}

bool uet_recv_too_full(const struct uet_recv *recv, uint64_t len)
{
	return recv->used && len > recv->memory.len;
}

bool uet_recv_leaves_no_room(const struct uet_recv *buffer, uint64_t len)
{
	return uet_sub_or_zero(buffer->memory.len, len) < MAX(buffer->min_room, 1);
}

static struct uet_recv *carve_part(struct uet_recv *buffer, uint64_t len)
{
	struct iovec *room = &buffer->memory.pieces[0];
	struct iovec piece = { room->iov_base, MIN(len, room->iov_len) };
	struct uet_recv *part = uet_recv_create(buffer->ses, &piece, 1,
						buffer->flags & ~FI_MULTI_RECV, buffer->context);

	if (!part)
		return nullptr;
	part->buffer = buffer;
	buffer->open_parts++;
	buffer->used = true;
	room->iov_base = (char *)room->iov_base + piece.iov_len;
	buffer->memory.len = room->iov_len -= piece.iov_len;
	if (uet_recv_leaves_no_room(buffer, 0))
		unpost(buffer, UET_SUCCESS);
	return part;
}

struct uet_recv *uet_recv_match(struct uet_recv *recv, const struct uet_envelope *envelope,
				const struct uet_peer *from)
{
	if (recv->flags & FI_MULTI_RECV)
		recv = carve_part(recv, envelope->len);
	if (uet_unlikely(!recv))
		return nullptr;
	uet_matcher_remove_posted(&recv->posted);
	uet_wait_stop(&recv->sink.wait);
	recv->envelope = *envelope;
	recv->source = from->flow.addr;
	return recv;
}

static void describe(const struct uet_recv *recv, struct uet_outcome outcome,
		     struct uet_completion *completion)
{
	const struct uet_envelope *envelope = &recv->envelope;
	size_t len =
		recv->flags & FI_DISCARD ? envelope->len : MIN(envelope->len, recv->memory.len);

	*completion = (struct uet_completion){
		.entry = { .op_context = recv->context,
			   .flags = FI_RECV | envelope->flags | (recv->flags & FI_COMPLETION),
			   .len = outcome.err ? 0 : len,
			   .buf = recv->memory.count ? recv->memory.pieces[0].iov_base : nullptr,
			   .data = envelope->data,
			   .tag = envelope->tag },
		.err = outcome.err,
		.prov_errno = outcome.return_code,
		.peer = recv->source,
	};
	if (uet_unlikely(len < envelope->len) && !outcome.err) {
		completion->err = FI_ETRUNC;
		completion->olen = envelope->len - len;
	}
}

void uet_recv_finish(struct uet_recv *recv, struct uet_outcome outcome)
{
	struct uet_recv *buffer = recv->buffer;
	bool last = buffer && !--buffer->open_parts && buffer->retired;
	struct uet_completion completion;

	describe(recv, outcome, &completion);
	/* The release rides on the last message, unless that might not be seen as a success. */
	if (last && !buffer->outcome.err && !completion.err && recv->flags & FI_COMPLETION) {
		completion.entry.flags |= FI_MULTI_RECV;
		uet_recv_destroy(buffer);
		last = false;
	}
	uet_ses_complete(recv->ses, &completion);
	uet_sink_close(&recv->sink);
	uet_list_remove(&recv->filling_link);
	uet_pool_put(&recv->ses->recv_pool, recv);
	if (last)
		release(buffer);
}

static void on_filled(struct uet_wait *wait, struct uet_outcome outcome)
{
	uet_recv_finish(uet_container_of(wait, struct uet_recv, sink.wait), outcome);
}

void uet_recv_await(struct uet_recv *recv, struct uet_peer *from, uint32_t token,
		    uint64_t missing_bytes)
{
	if (!missing_bytes) {
		uet_recv_finish(recv, UET_SUCCESS);
		return;
	}
	recv->sink.token = token;
	recv->sink.missing_bytes = missing_bytes;
	recv->sink.memory = &recv->memory;
	uet_sink_open(&recv->sink, from, on_filled);
	uet_list_append(&recv->ses->filling, &recv->filling_link);
}

void uet_recv_restart(struct uet_recv *recv, struct uet_send *request, uint32_t restart_token)
{
	uint64_t wanted_bytes = MIN(recv->envelope.len, recv->memory.len);
	uint32_t sink_token = uet_ses_new_token(recv->ses);

	uet_recv_await(recv, request->peer, sink_token, wanted_bytes);
	uet_send_restart_request(request, restart_token, sink_token, wanted_bytes);
}

bool uet_recv_cancel(struct uet_ses *ses, const void *context)
{
	for (size_t i = 0; i < UET_ARRAY_SIZE(ses->matchers); i++)
		uet_list_for_each (recv, &ses->matchers[i].posted, struct uet_recv, posted.by_age)
			if (recv->context == context) {
				uet_recv_withdraw(recv, UET_CANCELLED);
				return true;
			}
	return false;
}

bool uet_recv_abort(struct uet_ses *ses, const void *context)
{
	bool found = false;

	uet_list_for_each (recv, &ses->filling, struct uet_recv, filling_link)
		if (recv->context == context) {
			uet_recv_finish(recv, UET_CANCELLED);
			found = true;
		}
	return found;
}

void uet_recv_drop_all(struct uet_ses *ses)
{
	for (size_t i = 0; i < UET_ARRAY_SIZE(ses->matchers); i++)
		uet_list_for_each (recv, &ses->matchers[i].posted, struct uet_recv, posted.by_age)
			uet_recv_withdraw(recv, UET_CANCELLED);
	uet_list_for_each (recv, &ses->filling, struct uet_recv, filling_link)
		uet_recv_finish(recv, UET_CANCELLED);
}
