/* SPDX-License-Identifier: BSD-2-Clause */
/* A send's life: submitted, perhaps deferred and restarted, finished. */
#include "prov/ses/send.h"

#include "prov/ses/sink.h"
#include "prov/ses/stream.h"

struct uet_send *uet_send_create(struct uet_peer *peer)
{
	struct uet_send *send = uet_pool_get(&peer->ses->send_pool);

	if (uet_unlikely(!send))
		return nullptr;
	memset(send, 0, offsetof(struct uet_send, memory));
	send->memory.count = send->memory.len = 0;
	send->peer = peer;
	send->mode = UET_MODE_RUD;
	uet_list_append(&peer->ses->sends, &send->link);
	uet_flow_get(&peer->flow);
	return send;
}

bool uet_send_reserve_copy(struct uet_send *send, size_t len)
{
	if (len <= sizeof(send->small_copy))
		return true;
	send->copy = uet_pool_get(uet_buffers_pool(&send->peer->ses->buffers, len));
	if (uet_unlikely(!send->copy))
		return false;
	send->copy_len = len;
	send->peer->copied_bytes += len;
	return true;
}

void *uet_send_own_memory(struct uet_send *send, size_t len)
{
	if (!uet_send_reserve_copy(send, len))
		return nullptr;
	uet_iov_set(&send->memory, &(struct iovec){ uet_send_copy(send), len }, 1);
	return uet_send_copy(send);
}

static void deactivate(struct uet_send *send)
{
	if (!send->active)
		return;
	send->active = false;
	send->peer->awaited_sends -= send->awaited;
	send->peer->active_ops--;
	uet_peer_lift_fence(send->peer);
}

void uet_send_destroy(struct uet_send *send)
{
	struct uet_peer *peer = send->peer;
	struct uet_ses *ses = peer->ses;

	deactivate(send);
	if (uet_unlikely(send->deferred)) {
		peer->deferred_ops--;
		uet_peer_lift_fence(peer);
	}
	uet_wait_stop(&send->deferral);
	uet_hash_remove(&ses->sends_by_token, &send->by_token);
	uet_list_remove(&send->link);
	if (send->copy) {
		peer->copied_bytes -= send->copy_len;
		uet_pool_put(uet_buffers_pool(&ses->buffers, send->copy_len), send->copy);
	}
	ses->owed_sends -= send->owed;
	ses->awaited_sends -= send->awaited;
	uet_pool_put(&ses->send_pool, send);
	uet_flow_put(&peer->flow);
}

void uet_send_submit(struct uet_send *send)
{
	uet_flow_submit(&send->peer->flow, send->mode, &send->message);
}

void uet_send_complete(struct uet_send *send, struct uet_outcome outcome)
{
	struct uet_ses *ses = send->peer->ses;

	if (!send->flags ||
	    (send->completed && (!outcome.err || !uet_completions_reserve(ses->outputs.tx))))
		return;
	uet_ses_complete(ses,
			 &(struct uet_completion){
				 .entry = { .op_context = send->completed ? nullptr : send->context,
					    .flags = send->flags },
				 .err = outcome.err,
				 .prov_errno = outcome.return_code,
				 .peer = send->peer->flow.addr });
	send->completed = true;
}

static void end(struct uet_send *send, struct uet_outcome outcome)
{
	uet_send_complete(send, outcome);
	uet_send_destroy(send);
}

void uet_send_deliver(struct uet_send *send, uint32_t sink_token, uint64_t len)
{
	send->role = UET_SEND_DELIVERY;
	send->mode = UET_MODE_RUD;
	send->opcode = UET_OPCODE_DEFERRABLE_SEND;
	send->sink_token = sink_token;
	send->len = len;
	send->has_data = send->must_match = false;
	/* A gate or a completion may wait for the acknowledgement. */
	send->message = (struct uet_message){
		.len = len, .urgent = send->gated_stream || (send->flags && !send->completed)
	};
	uet_send_owe(send);
	uet_send_submit(send);
}

void uet_send_restart_request(struct uet_send *send, uint32_t restart_token, uint32_t sink_token,
			      uint64_t wanted_bytes)
{
	send->role = UET_SEND_ASK;
	send->opcode = UET_OPCODE_DEFERRABLE_RTR;
	send->token = restart_token;
	send->sink_token = sink_token;
	send->len = MIN(wanted_bytes, UET_LINK_BYTES);
	send->has_data = true;
	send->data = wanted_bytes;
	/* With nothing wanted our receive is done, and we may close before its sender knows. */
	if (!wanted_bytes && !send->peer->ses->closing)
		uet_send_owe(send);
	uet_send_submit(send);
}

void uet_send_ping(struct uet_peer *peer)
{
	struct uet_send *send = uet_send_create(peer);

	if (!send)
		return;
	send->role = UET_SEND_PING;
	send->opcode = UET_OPCODE_NO_OP;
	uet_send_submit(send);
}

static void restart(struct uet_send *send)
{
	uet_wait_stop(&send->deferral);
	uet_hash_remove(&send->peer->ses->sends_by_token, &send->by_token);
	if (send->wanted_bytes)
		uet_send_deliver(send, send->sink_token, send->wanted_bytes);
	else
		end(send, UET_SUCCESS);
}

/* Tells a sink that its bytes will not come. */
static void deliver_nothing(struct uet_send *send, uint32_t sink_token)
{
	uet_send_deliver(send, sink_token, 0);
	send->message.stopped = true;
}

bool uet_send_on_restart_request(struct uet_peer *from, const struct uet_ses_request *header)
{
	struct uet_send *refusal;

	uet_hash_for_each_match (send, &from->ses->sends_by_token, header->initiator_restart_token,
				 struct uet_send, by_token) {
		if (send->token != header->initiator_restart_token ||
		    !uet_addr_names(&send->peer->flow.addr, &from->flow.addr))
			continue;
		send->restart_asked = true;
		send->sink_token = header->target_restart_token;
		send->wanted_bytes = send->sink_token ? MIN(header->header_data, send->len) : 0;
		if (uet_list_linked(&send->deferral.link))
			restart(send);
		return true;
	}
	if (!header->header_data || !header->target_restart_token)
		return true;
	refusal = uet_send_create(from);
	if (refusal)
		deliver_nothing(refusal, header->target_restart_token);
	return refusal;
}

static void on_deferral_ended(struct uet_wait *wait, struct uet_outcome outcome)
{
	struct uet_send *send = uet_container_of(wait, struct uet_send, deferral);
	/* With room, the peer would have kept it, and dropped it unseen when it closed. */
	bool unwanted = send->completed && send->peer->flow.events == UET_FLOW_CLOSED;

	send->peer->casualties -= unwanted;
	end(send, unwanted ? UET_SUCCESS : outcome);
}

/* It leaves its place among the active, so that no backlog blocks a later send, but for a fence. */
static void defer(struct uet_send *send)
{
	send->deferred = !send->completed;
	send->peer->deferred_ops += send->deferred;
	deactivate(send);
	if (send->restart_asked)
		restart(send);
	else if (send->peer->ses->closing && !send->completed)
		end(send, UET_CANCELLED);
	else
		uet_wait_begin(&send->deferral, send->peer, on_deferral_ended);
}

static struct uet_outcome outcome_of(const struct uet_send *send)
{
	uint8_t code = send->message.return_code;

	if (send->message.failed)
		return uet_peer_failure(send->peer);
	switch (code) {
	case UET_RC_NULL:
	case UET_RC_OK:
		return UET_SUCCESS;
	case UET_RC_BAD_MKEY:
		return (struct uet_outcome){ FI_EKEYREJECTED, code };
	case UET_RC_BAD_ADDR:
	case UET_RC_PERM_VIOLATION:
	case UET_RC_OP_VIOLATION:
		return (struct uet_outcome){ FI_EACCES, code };
	case UET_RC_UNSUPPORTED_OP:
	case UET_RC_AMO_UNSUPPORTED_OP:
	case UET_RC_AMO_UNSUPPORTED_SIZE:
		return (struct uet_outcome){ FI_EOPNOTSUPP, code };
	default:
		return (struct uet_outcome){ FI_EREMOTEIO, code };
	}
}

static void open_gate(struct uet_send *send)
{
	struct uet_stream *stream = send->gated_stream;

	send->gated_stream = nullptr;
	if (!--stream->open_reads)
		uet_stream_retry(stream->target);
}

void uet_send_on_finished(struct uet_message *message)
{
	struct uet_send *send = uet_send_of(message);
	struct uet_outcome outcome = outcome_of(send);
	bool casualty = send->flags;

	uet_list_remove(&message->link);
	if (send->role == UET_SEND_MESSAGE && send->len > UET_KEPT_MESSAGE_MAX)
		send->peer->defers = message->overflow;
	if (uet_unlikely(message->overflow) && !outcome.err &&
	    uet_list_linked(&send->by_token.link)) {
		defer(send);
		return;
	}
	if (send->role == UET_SEND_ASK && outcome.err)
		casualty = uet_sink_fail(send->peer, send->sink_token, outcome);
	if (send->gated_stream)
		open_gate(send);
	send->peer->casualties += casualty && message->failed;
	end(send, outcome);
}

/* If the peer has asked for the message, or comes to, it is told that there is none. */
static void abort_send(struct uet_send *send)
{
	struct uet_ses *ses = send->peer->ses;
	struct uet_send *refusal;

	uet_send_complete(send, UET_CANCELLED);
	send->flags = 0;
	ses->owed_sends -= send->owed;
	send->owed = false;
	if (send->role == UET_SEND_MESSAGE && send->wanted_bytes) {
		refusal = uet_send_create(send->peer);
		if (refusal)
			deliver_nothing(refusal, send->sink_token);
	}
	uet_hash_remove(&ses->sends_by_token, &send->by_token);
	if (uet_list_linked(&send->deferral.link))
		uet_send_destroy(send);
	else
		uet_message_stop(&send->message);
}

void uet_send_abort(struct uet_ses *ses, const void *context)
{
	uet_list_for_each (send, &ses->sends, struct uet_send, link)
		if (send->flags && !send->completed && send->context == context) {
			abort_send(send);
			return;
		}
}

void uet_send_revoke(struct uet_ses *ses, const struct uet_region *region)
{
	uet_list_for_each (send, &ses->sends, struct uet_send, link)
		if (send->region == region) {
			send->region = nullptr;
			uet_message_stop(&send->message);
		}
}

void uet_send_forget_stream(struct uet_ses *ses, const struct uet_stream *stream)
{
	uet_list_for_each (send, &ses->sends, struct uet_send, link)
		if (send->gated_stream == stream)
			send->gated_stream = nullptr;
}

void uet_send_cancel_deferred(struct uet_ses *ses)
{
	uet_list_for_each (send, &ses->sends, struct uet_send, link) {
		if (!uet_list_linked(&send->deferral.link))
			continue;
		if (send->completed)
			uet_peer_watch(send->peer);
		else
			end(send, UET_CANCELLED);
	}
}
