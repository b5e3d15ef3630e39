/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/ses/stream.h"

#include "prov/ses/recv.h"
#include "prov/ses/rma.h"
#include "prov/ses/send.h"

#define HELD_BYTES_MAX (32 * UET_MIB)

static bool is_ordered(const struct uet_stream *stream)
{
	return stream->target->mode == UET_MODE_ROD;
}

bool uet_stream_respond(struct uet_stream *stream, const struct uet_request *request,
			enum uet_response_list list, enum uet_return_code code)
{
	if (!uet_target_can_respond(stream->target, request->psn))
		return false;
	uet_target_respond(stream->target, request->psn,
			   &(struct uet_ses_response){ .list = list,
						       .opcode = UET_RESPONSE_RESULT,
						       .return_code = code,
						       .message_id = request->header->message_id,
						       .job_id = request->header->job_id });
	return true;
}

static uint64_t arrival_hash(const struct uet_stream *stream, uint16_t message_id)
{
	return uet_hash_mix((uint32_t)stream->target->id << 16 | message_id);
}

static struct uet_arrival *find_arrival(const struct uet_stream *stream, uint16_t message_id)
{
	uet_hash_for_each_match (arrival, &stream->peer->ses->arrivals,
				 arrival_hash(stream, message_id), struct uet_arrival, node)
		if (arrival->stream == stream && arrival->message_id == message_id)
			return arrival;
	return nullptr;
}

static void destroy_arrival(struct uet_arrival *arrival)
{
	struct uet_ses *ses = arrival->stream->peer->ses;

	uet_hash_remove(&ses->arrivals, &arrival->node);
	uet_list_remove(&arrival->link);
	uet_pool_put(&ses->arrival_pool, arrival);
}

static void abort_arrival(struct uet_arrival *arrival)
{
	if (arrival->course.kind == UET_COURSE_SINK)
		uet_sink_fail(arrival->stream->peer, arrival->course.sink_token, UET_ABORTED);
	else
		uet_rma_drop_write(arrival->stream, &arrival->course);
	destroy_arrival(arrival);
}

static bool begin_delivery(struct uet_stream *stream, const struct uet_request *request,
			   struct uet_course *course)
{
	*course = (struct uet_course){ .kind = UET_COURSE_SINK,
				       .sink_token = request->header->target_restart_token,
				       .base_offset = request->header->match_bits };
	return uet_sink_fill(stream->peer, course->sink_token, course->base_offset, request);
}

/* Acts on a message's first packet, payload included. If it returns false, nothing has changed. */
static bool dispatch(struct uet_stream *stream, const struct uet_request *request,
		     struct uet_course *course)
{
	const struct uet_ses_request *header = request->header;

	if (uet_unlikely(header->ie)) {
		if (header->opcode == UET_OPCODE_DEFERRABLE_SEND && header->target_restart_token)
			uet_sink_fail(stream->peer, header->target_restart_token, UET_ABORTED);
		stream->chained_bytes = 0;
		return true;
	}
	switch (header->opcode) {
	case UET_OPCODE_DEFERRABLE_SEND:
	case UET_OPCODE_DEFERRABLE_TSEND:
		return header->target_restart_token ? begin_delivery(stream, request, course)
						    : uet_recv_on_message(stream, request, course);
	case UET_OPCODE_DEFERRABLE_RTR:
		return uet_send_on_restart_request(stream->peer, header);
	case UET_OPCODE_WRITE:
	case UET_OPCODE_WRITE_LINK:
		return uet_rma_begin_write(stream, request, course);
	case UET_OPCODE_READ:
		return uet_rma_on_read(stream, request);
	case UET_OPCODE_ATOMIC:
	case UET_OPCODE_FETCHING_ATOMIC:
		return uet_rma_on_atomic(stream, request);
	case UET_OPCODE_NO_OP:
		return true;
	default:
		return uet_stream_respond(stream, request, UET_LIST_EXPECTED,
					  UET_RC_UNSUPPORTED_OP);
	}
}

static bool begin_message(struct uet_stream *stream, const struct uet_request *request)
{
	const struct uet_ses_request *header = request->header;
	struct uet_ses *ses = stream->peer->ses;
	struct uet_course course = { .kind = UET_COURSE_NOWHERE };
	struct uet_arrival *arrival = nullptr;
	bool begun;

	if (request->len < header->request_length) {
		arrival = uet_pool_get(&ses->arrival_pool);
		if (!arrival)
			return false;
	}
	begun = dispatch(stream, request, &course);
	stream->next_message_id += begun;
	if (arrival && begun && course.kind != UET_COURSE_NOWHERE) {
		*arrival = (struct uet_arrival){ .stream = stream,
						 .message_id = header->message_id,
						 .missing_bytes =
							 header->request_length - request->len,
						 .course = course };
		uet_hash_insert(&ses->arrivals, &arrival->node,
				arrival_hash(stream, header->message_id));
		uet_list_append(&stream->arrivals, &arrival->link);
	} else if (arrival) {
		uet_pool_put(&ses->arrival_pool, arrival);
	}
	return begun;
}

static bool continue_message(struct uet_arrival *arrival, const struct uet_request *request)
{
	struct uet_course *course = &arrival->course;
	bool last = request->len == arrival->missing_bytes;

	if (uet_unlikely(request->header->ie || request->len > arrival->missing_bytes)) {
		abort_arrival(arrival);
		return true;
	}
	if (course->kind == UET_COURSE_SINK
		    ? !uet_sink_fill(arrival->stream->peer, course->sink_token, course->base_offset,
				     request)
		    : !uet_rma_continue_write(arrival->stream, request, course, last))
		return false;
	arrival->missing_bytes -= request->len;
	if (last || course->kind == UET_COURSE_NOWHERE)
		destroy_arrival(arrival);
	return true;
}

/* Whether the first packet of @request's message has been acted on. */
static bool has_begun(const struct uet_stream *stream, const struct uet_request *request)
{
	if (is_ordered(stream) &&
	    (int16_t)(request->header->message_id - stream->next_message_id) < 0)
		return true;
	return !request->header->som && uet_target_is_next(stream->target, request->psn);
}

/* Returns false, having changed nothing, if the packet has to wait. */
static bool place(struct uet_stream *stream, const struct uet_request *request)
{
	const struct uet_ses_request *header = request->header;
	struct uet_arrival *arrival;

	if (header->som) {
		if (!is_ordered(stream) ||
		    (header->message_id == stream->next_message_id && !stream->open_writes))
			return begin_message(stream, request);
	} else {
		arrival = find_arrival(stream, header->message_id);
		if (arrival)
			return continue_message(arrival, request);
	}
	/* The rest of a message that was deferred or refused is acknowledged, and never placed. */
	return has_begun(stream, request);
}

static size_t held_cost(const struct uet_request *request)
{
	return sizeof(struct uet_fragment) + request->len;
}

static bool hold(struct uet_stream *stream, const struct uet_request *request)
{
	struct uet_ses *ses = stream->peer->ses;
	struct uet_list *before = stream->held.prev;
	struct uet_fragment *fragment;

	if (ses->held_bytes + held_cost(request) > HELD_BYTES_MAX)
		return false;
	fragment = uet_fragment_create(ses, request);
	if (!fragment)
		return false;
	while (before != &stream->held &&
	       uet_psn_diff(uet_container_of(before, struct uet_fragment, link)->request.psn,
			    request->psn) > 0)
		before = before->prev;
	uet_list_insert_after(before, &fragment->link);
	ses->held_bytes += held_cost(request);
	ses->pds->counters->rx_held++;
	return true;
}

static void unhold(struct uet_stream *stream, struct uet_fragment *fragment)
{
	stream->peer->ses->held_bytes -= held_cost(&fragment->request);
	uet_fragment_destroy(stream->peer->ses, fragment);
}

/*
 * What blocks one packet blocks all behind it on ROD. On RUD it does not, but those behind can
 * only have been freed by a message beginning or by room for a response: @thorough.
 */
static void release(struct uet_stream *stream, bool thorough)
{
	uet_list_for_each (fragment, &stream->held, struct uet_fragment, link) {
		if (place(stream, &fragment->request)) {
			thorough |= fragment->header.som;
			uet_target_settle(stream->target, fragment->request.psn);
			unhold(stream, fragment);
		} else if (is_ordered(stream) || !thorough) {
			break;
		}
	}
}

void uet_stream_retry(struct uet_target *target)
{
	if (target->stream && !target->closed && !target->flow->pds->closing)
		release(target->stream, true);
}

[[gnu::cold]] static struct uet_stream *create(struct uet_target *target)
{
	struct uet_stream *stream = calloc(1, sizeof(*stream));

	if (!stream)
		return nullptr;
	stream->target = target;
	stream->peer = uet_peer_of(target->flow);
	stream->next_message_id = (uint16_t)target->start_psn;
	uet_list_init(&stream->held);
	uet_list_init(&stream->arrivals);
	target->stream = stream;
	return stream;
}

void uet_stream_receive(struct uet_target *target, const struct uet_receipt *receipt,
			const struct uet_packet *packet)
{
	struct uet_request request = { &packet->ses, packet->payload, packet->payload_len,
				       packet->request.psn };
	struct uet_stream *stream = target->stream ? target->stream : create(target);
	bool cleared = uet_target_clear(target, packet->request.clear_psn);
	bool placed = stream && place(stream, &request);

	if (uet_unlikely(!placed && !(stream && hold(stream, &request)))) {
		target->flow->pds->counters->rx_no_room++;
		return;
	}
	uet_target_admit(target, receipt, &packet->request, request.len);
	if (placed)
		uet_target_settle(target, request.psn);
	if (!uet_list_empty(&stream->held))
		release(stream, cleared || (placed && packet->ses.som));
}

void uet_stream_end(struct uet_target *target)
{
	struct uet_stream *stream = target->stream;

	if (!stream)
		return;
	uet_list_for_each (fragment, &stream->held, struct uet_fragment, link)
		unhold(stream, fragment);
	uet_list_for_each (arrival, &stream->arrivals, struct uet_arrival, link)
		abort_arrival(arrival);
	if (stream->open_reads)
		uet_send_forget_stream(stream->peer->ses, stream);
	free(stream);
	target->stream = nullptr;
}
