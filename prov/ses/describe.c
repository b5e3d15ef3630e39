/* SPDX-License-Identifier: BSD-2-Clause */
/* The SES header and the payload of each packet of a send. */
#include "prov/ses/send.h"

#define PREFETCHED_BYTES_MAX (2 * UET_KIB)

/* Places a piece in its link of the chain. Returns the link's offset in the whole. */
static uint64_t locate(const struct uet_piece *piece, struct uet_ses_request *header)
{
	const struct uet_message *message = piece->message;
	uint64_t link_offset = piece->offset - piece->offset % UET_LINK_BYTES;

	header->request_length = MIN(message->len - link_offset, UET_LINK_BYTES);
	header->message_offset = piece->offset - link_offset;
	header->som = !header->message_offset;
	header->eom = header->message_offset + piece->len == header->request_length ||
		      (message->stopped && !piece->len);
	return link_offset;
}

static uint32_t short_length(uint64_t len)
{
	return len > UET_LINK_BYTES ? UET_LONG_LENGTH : len;
}

static void describe_update(const struct uet_send *send, const struct uet_piece *piece,
			    uint64_t link_offset, struct uet_ses_request *header)
{
	header->buffer_offset += link_offset;
	if (send->message.returned) {
		/* The target keeps nothing, so each packet is a whole read. */
		header->buffer_offset += header->message_offset;
		header->request_length = piece->len;
		header->message_offset = 0;
		header->som = header->eom = true;
	} else if (send->len - link_offset > UET_LINK_BYTES) {
		header->opcode = UET_OPCODE_WRITE_LINK;
		header->hd = true;
		header->header_data = send->len - link_offset;
	}
}

/*
 * The work on a short packet can hide the wait for the next one's bytes. Long copies and ciphers
 * are served better by the processor's own prefetching.
 */
static void take_payload(const struct uet_send *send, const struct uet_piece *piece,
			 struct uet_iov *payload)
{
	uint64_t end = piece->offset + piece->len;

	uet_iov_slice(&send->memory, piece->offset, piece->len, payload);
	if (end < send->memory.len && piece->len <= PREFETCHED_BYTES_MAX &&
	    !send->peer->flow.pds->secure)
		uet_iov_prefetch(&send->memory, end, piece->len);
}

void uet_send_describe(const struct uet_piece *piece, struct uet_ses_request *header,
		       struct uet_iov *payload)
{
	const struct uet_send *send = uet_send_of(piece->message);
	const struct uet_peer *peer = send->peer;
	bool announced = send->role != UET_SEND_DELIVERY && send->role != UET_SEND_UPDATE;
	uint64_t link_offset;

	*header = (struct uet_ses_request){
		.opcode = send->opcode,
		.dc = send->must_match,
		.ie = send->message.stopped,
		.hd = send->has_data,
		.message_id = piece->message_id,
		.token = peer->flow.addr.token,
		.job_id = peer->ses->job_id,
		.initiator = peer->flow.pds->initiator,
		.atomic_opcode = send->atomic_opcode,
		.atomic_datatype = send->atomic_datatype,
		.initiator_restart_token = send->token,
		.target_restart_token = send->role == UET_SEND_MESSAGE ? 0 : send->sink_token,
		.buffer_offset = send->remote_addr,
		.match_bits = send->match_bits,
		.header_data = send->data,
	};
	link_offset = locate(piece, header);
	if (announced)
		header->request_length = short_length(send->len);
	else if (send->role == UET_SEND_DELIVERY)
		header->match_bits = link_offset;
	else
		describe_update(send, piece, link_offset, header);
	header->hd &= header->som;

	if (uet_unlikely(send->message.stopped || send->message.returned))
		uet_iov_set(payload, nullptr, 0);
	else if (uet_unlikely(header->request_length == UET_LONG_LENGTH))
		uet_iov_set(payload, &(struct iovec){ (void *)send->small_copy, piece->len }, 1);
	else
		take_payload(send, piece, payload);
	header->payload_length = payload->len;
}

void uet_send_on_returned(const struct uet_piece *piece, const uint8_t *data)
{
	const struct uet_message *message = piece->message;

	if (message->returned && !message->stopped)
		uet_iov_scatter(&uet_send_of(piece->message)->memory, piece->offset, data,
				piece->len);
}
