/* SPDX-License-Identifier: BSD-2-Clause */
/* A message's first packet has come: it meets a receive, or is kept, or is deferred. */
#include "prov/ses/recv.h"
#include "prov/ses/send.h"

static struct uet_envelope envelope_of(const struct uet_request *request)
{
	const struct uet_ses_request *header = request->header;
	bool tagged = header->opcode == UET_OPCODE_DEFERRABLE_TSEND;

	return (struct uet_envelope){
		.flags = (tagged ? FI_TAGGED : FI_MSG) | (header->hd ? FI_REMOTE_CQ_DATA : 0),
		.tag = tagged ? header->match_bits : 0,
		.data = header->hd ? header->header_data : 0,
		.len = uet_request_whole_len(request),
	};
}

static struct uet_recv *find_receive(const struct uet_peer *from,
				     const struct uet_envelope *envelope)
{
	const struct uet_matcher *matcher = uet_matcher_for(from->ses, envelope->flags);
	struct uet_label label = { envelope->tag, &from->flow.addr, from->addr_hash };
	struct uet_posted *posted;

	while ((posted = uet_matcher_find_posted(matcher, &label))) {
		struct uet_recv *recv = uet_container_of(posted, struct uet_recv, posted);

		if (!uet_recv_too_full(recv, envelope->len))
			return recv;
		uet_recv_withdraw(recv, UET_SUCCESS);
	}
	return nullptr;
}

/* Sets *@sink_token to where the rest of the message is to go. */
static bool accept_message(struct uet_peer *from, struct uet_recv *recv,
			   const struct uet_envelope *envelope, const struct uet_request *request,
			   uint32_t *sink_token)
{
	struct uet_unexpected *message;

	if (!recv) {
		message = uet_unexpected_create(from, envelope, request, 0);
		if (message)
			*sink_token = message->sink.token;
		return message;
	}
	recv = uet_recv_match(recv, envelope, from);
	if (uet_unlikely(!recv))
		return false;
	uet_place(&recv->memory, recv->sink.by_lines, 0, request->payload, request->len);
	*sink_token = uet_ses_new_token(from->ses);
	uet_recv_await(recv, from, *sink_token, envelope->len - request->len);
	return true;
}

static bool restart_at_once(struct uet_peer *from, struct uet_recv *recv,
			    const struct uet_envelope *envelope, uint32_t restart_token)
{
	struct uet_send *request = uet_send_create(from);

	if (!request)
		return false;
	recv = uet_recv_match(recv, envelope, from);
	if (recv)
		uet_recv_restart(recv, request, restart_token);
	else
		uet_send_destroy(request);
	return recv;
}

static bool defer(struct uet_stream *stream, struct uet_recv *recv,
		  const struct uet_envelope *envelope, const struct uet_request *request)
{
	uint32_t restart_token = request->header->initiator_restart_token;

	if (!restart_token)
		return uet_stream_respond(stream, request, UET_LIST_EXPECTED,
					  UET_RC_UNSUPPORTED_OP);
	if (!uet_target_can_respond(stream->target, request->psn))
		return false;
	if (recv ? !restart_at_once(stream->peer, recv, envelope, restart_token)
		 : !uet_unexpected_create(stream->peer, envelope, request, restart_token))
		return false;
	return uet_stream_respond(stream, request, UET_LIST_OVERFLOW, UET_RC_OK);
}

bool uet_recv_on_message(struct uet_stream *stream, const struct uet_request *request,
			 struct uet_course *course)
{
	struct uet_envelope envelope = envelope_of(request);
	struct uet_peer *from = stream->peer;
	struct uet_recv *recv;

	if (uet_unlikely(from->ses->closing))
		return true;
	recv = find_receive(from, &envelope);
	/* A message too long for its header to describe is only announced. */
	if (uet_unlikely(request->header->request_length == UET_LONG_LENGTH) ||
	    (!recv && (request->header->dc || !uet_unexpected_fits(from->ses, envelope.len))))
		return defer(stream, recv, &envelope, request);
	course->kind = UET_COURSE_SINK;
	return accept_message(from, recv, &envelope, request, &course->sink_token);
}

bool uet_recv_on_datagram(struct uet_peer *from, const struct uet_request *request)
{
	struct uet_envelope envelope = envelope_of(request);
	struct uet_recv *recv = find_receive(from, &envelope);
	uint32_t sink_token;

	if (!recv && (from->ses->closing || !uet_unexpected_fits(from->ses, envelope.len)))
		return false;
	return accept_message(from, recv, &envelope, request, &sink_token);
}
