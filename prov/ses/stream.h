/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The requests of one PDC, and the gate that they pass.
 *
 * Order is a gate, not a second protocol. A message begins with its first packet; on ROD, only
 * when its turn has come. Its other packets are then placed as they arrive. Packets that come too
 * early for either are held, in bounded memory.
 */
#pragma once

#include "prov/pds/target.h"
#include "prov/ses/fragment.h"
#include "prov/ses/peer.h"

struct uet_stream {
	struct uet_target *target;
	struct uet_peer *peer;
	struct uet_list held;	  /* of uet_fragment, by PSN */
	struct uet_list arrivals; /* of uet_arrival */

	/* ROD only. */
	uint16_t next_message_id;
	uint32_t open_writes; /* not wholly placed */
	uint32_t open_reads;  /* whose data is not acknowledged, and may yet be read again */
	uint64_t chained_bytes;
};

/* Where the later packets of a message go. */
struct uet_course {
	enum {
		UET_COURSE_NOWHERE,
		UET_COURSE_SINK,
		UET_COURSE_WRITE,
	} kind;
	uint32_t sink_token;
	uint64_t base_offset;
	bool has_data; /* a write's remote CQ data */
	uint64_t data;
};

/* A message that has begun, and has packets still to come. */
struct uet_arrival {
	struct uet_hash_node node;
	struct uet_list link;
	struct uet_stream *stream;
	uint16_t message_id;
	uint32_t missing_bytes;
	struct uet_course course;
};

/* Takes a request that the target has classified as new, and tells the target what became of it. */
void uet_stream_receive(struct uet_target *target, const struct uet_receipt *receipt,
			const struct uet_packet *packet);

/* Tries the held packets again, since something that they may be waiting for has changed. */
void uet_stream_retry(struct uet_target *target);

/* Fails the messages that an ended target leaves unfinished. */
void uet_stream_end(struct uet_target *target);

/* Answers a request with other than plain success. Returns false if that has to wait. */
[[nodiscard]] bool uet_stream_respond(struct uet_stream *stream, const struct uet_request *request,
				      enum uet_response_list list, enum uet_return_code code);

/* The length of the message or read that @request begins. */
static inline uint64_t uet_request_whole_len(const struct uet_request *request)
{
	if (uet_unlikely(request->header->request_length == UET_LONG_LENGTH) &&
	    request->len == UET_LONG_LENGTH_BYTES)
		return uet_wire_decode_long_length(request->payload);
	return request->header->request_length;
}
