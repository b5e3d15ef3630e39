/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * From bytes to struct uet_packet. A decode_*() that is given the bytes left returns how many it
 * used, or 0 if they are malformed. The others read a fixed length that the caller has checked.
 */
#include "prov/wire/layout.h"

/* Resolves the signed 16-bit offset at @at. */
static uint32_t get_psn(const uint8_t *at, uint32_t base)
{
	return base + (uint32_t)(int16_t)get16(at);
}

/* What requests and control packets have in common. */
static inline void decode_request(struct uet_pds_request *request, const uint8_t *at)
{
	uint32_t psn = get32(at + 4);
	uint16_t dpdcid_or_offset = get16(at + 10);
	uint8_t flags = at[1];
	bool syn = flags & UET_FLAG_SYN;

	*request = (struct uet_pds_request){
		.psn = psn,
		.start_psn = syn ? psn - uet_low_bits(dpdcid_or_offset, 12) : 0,
		.spdcid = get16(at + 8),
		.dpdcid = syn ? 0 : dpdcid_or_offset,
		.retx = flags & UET_FLAG_RETX,
		.ar = flags & UET_FLAG_AR,
		.syn = syn,
	};
}

static size_t decode_control(struct uet_packet *packet, const uint8_t *at, size_t len)
{
	bool has_initiator = len >= UET_PDS_CONTROL_BYTES + UET_CONTROL_INITIATOR_BYTES;
	unsigned int ctl_type = packet->next_hdr;

	if (ctl_type > UET_CONTROL_NEGOTIATION && ctl_type != UET_CONTROL_SLICE)
		return 0;
	packet->next_hdr = UET_HDR_NONE;
	decode_request(&packet->request, at);
	packet->control = (struct uet_pds_control){
		.ctl_type = ctl_type,
		.isrod = at[1] & UET_FLAG_ISROD,
		.probe_opaque = get16(at + 2),
		.payload = get32(at + 12),
		.initiator = has_initiator ? get32(at + UET_PDS_CONTROL_BYTES) : 0,
	};
	return UET_PDS_CONTROL_BYTES + (has_initiator ? UET_CONTROL_INITIATOR_BYTES : 0);
}

static size_t decode_response(struct uet_ses_response *response, enum uet_next_hdr form,
			      const uint8_t *at, size_t len)
{
	size_t bytes = form == UET_HDR_RESPONSE_DATA ? UET_SES_RESPONSE_DATA_BYTES
						     : UET_SES_RESPONSE_BYTES;

	if (len < bytes || at[1] & UET_SES_VERSION)
		return 0;
	*response = (struct uet_ses_response){
		.list = at[0] >> 6,
		.opcode = uet_low_bits(at[0], 6),
		.return_code = at[1],
		.job_id = uet_low_bits(get32(at + 4), 24),
	};
	if (form == UET_HDR_RESPONSE) {
		response->message_id = get16(at + 2);
		response->ri_generation = at[4];
		response->modified_length = get32(at + 8);
	} else if (form == UET_HDR_RESPONSE_DATA) {
		response->message_id = get16(at + 2);
		response->read_request_message_id = get16(at + 8);
		response->payload_length = uet_low_bits(get16(at + 10), 14);
		response->modified_length = get32(at + 12);
		response->message_offset = get32(at + 16);
	} else {
		response->payload_length = uet_low_bits(get16(at + 2), 14);
		response->original_request_psn = get32(at + 8);
	}
	return bytes;
}

static size_t decode_ack_trailer(struct uet_pds_ack *ack, const uint8_t *at, size_t len)
{
	size_t words, responses, bytes;

	if (len < UET_TRAILER_COUNTS_BYTES)
		return 0;
	words = at[0];
	responses = at[1];
	bytes = UET_TRAILER_COUNTS_BYTES + words * UET_TRAILER_WORD_BYTES +
		responses * UET_TRAILER_RESPONSE_BYTES;
	if (words >= UET_SACK_WORDS_MAX || responses > UET_ACK_RESPONSES_MAX || len < bytes)
		return 0;
	ack->sack_words = 1 + words;
	ack->response_count = responses;
	ack->duplicates = at[2];
	at += UET_TRAILER_COUNTS_BYTES;
	for (size_t i = 1; i <= words; i++, at += UET_TRAILER_WORD_BYTES)
		ack->sack[i] = get64(at);
	for (size_t i = 0; i < responses; i++, at += UET_TRAILER_RESPONSE_BYTES) {
		ack->responses[i].psn = get32(at);
		if (!decode_response(&ack->responses[i].response, UET_HDR_RESPONSE, at + 4,
				     UET_SES_RESPONSE_BYTES))
			return 0;
	}
	return bytes;
}

static void decode_ack_cc(struct uet_pds_ack *ack, enum uet_pds_type type, const uint8_t *at)
{
	ack->cc_type = at[12] >> 4;
	ack->cc_flags = uet_low_bits(at[12], 4);
	ack->mpr = at[13];
	ack->sack_psn = get_psn(at + 14, ack->cack_psn);
	ack->sack[0] = get64(at + 16);
	ack->sack_words = 1;
	if (type == UET_PDS_ACK_CCX)
		return;
	ack->ooo_count = get16(at + 30);
	if (ack->cc_type == UET_CC_TYPE_NSCC) {
		ack->service_time = get16(at + 24);
		ack->restore_cwnd = at[26] & UET_RESTORE_CWND;
		ack->rcv_cwnd_pend = uet_low_bits(at[26], 7);
		ack->rcvd_bytes = uet_low_bits(get32(at + 26), 24);
	} else if (ack->cc_type == UET_CC_TYPE_CREDIT) {
		ack->credit = get32(at + 24) >> 8;
	}
}

static void decode_ack(struct uet_pds_ack *ack, enum uet_pds_type type, const uint8_t *at)
{
	uint8_t flags = at[1];

	/* The counts say how much of the arrays holds anything, so those need no clearing. */
	memset(ack, 0, offsetof(struct uet_pds_ack, sack));
	ack->marked = flags & UET_FLAG_MARKED;
	ack->retx = flags & UET_FLAG_RETX;
	ack->probe = flags & UET_FLAG_PROBE;
	ack->request = flags >> UET_ACK_REQUEST_SHIFT & UET_ACK_REQUEST_MASK;
	ack->cack_psn = get32(at + 4);
	if (ack->probe)
		ack->probe_opaque = get16(at + 2);
	else
		ack->ack_psn = get_psn(at + 2, ack->cack_psn);
	ack->spdcid = get16(at + 8);
	ack->dpdcid = get16(at + 10);
	if (type != UET_PDS_ACK)
		decode_ack_cc(ack, type, at);
}

static void decode_nack(struct uet_pds_nack *nack, const uint8_t *at)
{
	*nack = (struct uet_pds_nack){
		.marked = at[1] & UET_FLAG_MARKED,
		.retx = at[1] & UET_FLAG_RETX,
		.rudi = at[1] & UET_FLAG_NACK_RUDI,
		.nack_code = at[2],
		.vendor_code = at[3],
		.nack_psn = get32(at + 4),
		.spdcid = get16(at + 8),
		.dpdcid = get16(at + 10),
		.payload = get32(at + 12),
	};
}

static size_t decode_pds(struct uet_packet *packet, const uint8_t *at, size_t len)
{
	static const uint8_t bytes_of_type[1 << (16 - UET_TYPE_SHIFT)] = {
		[UET_PDS_RUD_REQ] = UET_PDS_REQUEST_BYTES,
		[UET_PDS_ROD_REQ] = UET_PDS_REQUEST_BYTES,
		[UET_PDS_RUDI_REQ] = UET_PDS_RUDI_BYTES,
		[UET_PDS_RUDI_RESP] = UET_PDS_RUDI_BYTES,
		[UET_PDS_UUD_REQ] = UET_PDS_UUD_BYTES,
		[UET_PDS_ACK] = UET_PDS_ACK_BYTES,
		[UET_PDS_ACK_CC] = UET_PDS_ACK_CC_BYTES,
		[UET_PDS_ACK_CCX] = UET_PDS_ACK_CCX_BYTES,
		[UET_PDS_NACK] = UET_PDS_NACK_BYTES,
		[UET_PDS_CONTROL] = UET_PDS_CONTROL_BYTES,
		[UET_PDS_NACK_CCX] = UET_PDS_NACK_CCX_BYTES,
		[UET_PDS_RUD_CC_REQ] = UET_PDS_CC_REQUEST_BYTES,
		[UET_PDS_ROD_CC_REQ] = UET_PDS_CC_REQUEST_BYTES,
	};
	enum uet_pds_type type = packet->type;
	size_t bytes = bytes_of_type[type];

	if (uet_unlikely(len < bytes))
		return 0;
	switch (type) {
	case UET_PDS_RUD_REQ:
	case UET_PDS_ROD_REQ:
	case UET_PDS_RUD_CC_REQ:
	case UET_PDS_ROD_CC_REQ:
		decode_request(&packet->request, at);
		packet->request.clear_psn = get_psn(at + 2, packet->request.psn);
		if (bytes == UET_PDS_CC_REQUEST_BYTES) {
			packet->request.ccc_id = at[12];
			packet->request.credit_target = uet_low_bits(get32(at + 12), 24);
		}
		return bytes;
	case UET_PDS_ACK:
	case UET_PDS_ACK_CC:
	case UET_PDS_ACK_CCX:
		decode_ack(&packet->ack, type, at);
		if (type == UET_PDS_ACK_CC && packet->next_hdr == UET_HDR_NONE && len > bytes) {
			size_t trailer = decode_ack_trailer(&packet->ack, at + bytes, len - bytes);

			return trailer ? bytes + trailer : 0;
		}
		return bytes;
	case UET_PDS_NACK:
	case UET_PDS_NACK_CCX:
		decode_nack(&packet->nack, at);
		if (packet->nack.nack_code != UET_NACK_NEW_START_PSN ||
		    len < bytes + UET_NACK_TICKET_BYTES)
			return bytes;
		packet->nack.ticket = get64(at + bytes);
		return bytes + UET_NACK_TICKET_BYTES;
	case UET_PDS_RUDI_REQ:
	case UET_PDS_RUDI_RESP:
		packet->rudi = (struct uet_pds_rudi){ .pkt_id = get32(at + 4),
						      .marked = at[1] & UET_FLAG_MARKED,
						      .retx = at[1] & UET_FLAG_RETX };
		return bytes;
	case UET_PDS_CONTROL:
		return decode_control(packet, at, len);
	default: /* UUD has no fields; TSS and unknown types have no size */
		return bytes;
	}
}

/* Splits a field that the opcode has given over to the restart tokens. */
static void take_restart_tokens(struct uet_ses_request *ses, uint64_t *field)
{
	ses->initiator_restart_token = *field >> 32;
	ses->target_restart_token = (uint32_t)*field;
	*field = 0;
}

static void decode_standard_fields(struct uet_ses_request *ses, const uint8_t *at)
{
	ses->message_id = get16(at + 2);
	ses->buffer_offset = get64(at + 12);
	ses->initiator = get32(at + 20);
	ses->match_bits = get64(at + 24);
	if (ses->som) {
		ses->header_data = get64(at + 32);
	} else {
		ses->payload_length = uet_low_bits(get16(at + 34), 14);
		ses->message_offset = get32(at + 36);
	}
	ses->request_length = get32(at + 40);
	if (uet_opcode_is_deferrable(ses->opcode))
		take_restart_tokens(ses, &ses->buffer_offset);
	else if (ses->opcode == UET_OPCODE_DEFERRABLE_RTR)
		take_restart_tokens(ses, &ses->match_bits);
}

static void decode_short_fields(struct uet_ses_request *ses, enum uet_next_hdr form,
				const uint8_t *at)
{
	ses->request_length = uet_low_bits(get16(at + 2), 14);
	if (form == UET_HDR_REQUEST_MEDIUM) {
		ses->initiator = get32(at + 20);
		ses->match_bits = get64(at + 24);
	} else {
		ses->hd = false;
	}
	if (ses->hd)
		ses->header_data = get64(at + 12);
	else
		ses->buffer_offset = get64(at + 12);
}

static size_t decode_ses_request(struct uet_ses_request *ses, enum uet_next_hdr form,
				 const uint8_t *at, size_t len)
{
	static const uint8_t bytes_of_form[] = {
		[UET_HDR_REQUEST_SMALL] = UET_SES_SMALL_BYTES,
		[UET_HDR_REQUEST_MEDIUM] = UET_SES_MEDIUM_BYTES,
		[UET_HDR_REQUEST] = UET_SES_STANDARD_BYTES,
	};
	size_t bytes = bytes_of_form[form];
	uint8_t opcode, flags;

	if (uet_unlikely(len < bytes || at[1] & UET_SES_VERSION))
		return 0;
	opcode = uet_low_bits(at[0], 6);
	flags = at[1];
	*ses = (struct uet_ses_request){
		.opcode = opcode,
		.dc = flags & UET_SES_DC,
		.ie = flags & UET_SES_IE,
		.rel = flags & UET_SES_REL,
		.hd = flags & UET_SES_HD,
		.eom = flags & UET_SES_EOM,
		.som = flags & UET_SES_SOM,
		.token = (uint32_t)at[4] << 24 | uet_low_bits(get16(at + 8), 12) << 12 |
			 uet_low_bits(get16(at + 10), 12),
		.job_id = uet_low_bits(get32(at + 4), 24),
	};
	if (form == UET_HDR_REQUEST)
		decode_standard_fields(ses, at);
	else
		decode_short_fields(ses, form, at);

	if (uet_opcode_is_atomic(opcode)) {
		if (len < bytes + UET_ATOMIC_HEADER_BYTES)
			return 0;
		ses->atomic_opcode = at[bytes];
		ses->atomic_datatype = at[bytes + 1];
		return bytes + UET_ATOMIC_HEADER_BYTES;
	}
	if (opcode == UET_OPCODE_RENDEZVOUS_SEND || opcode == UET_OPCODE_RENDEZVOUS_TSEND)
		bytes += UET_SES_RENDEZVOUS_BYTES;
	return len < bytes ? 0 : bytes;
}

static size_t decode_ses(struct uet_packet *packet, const uint8_t *at, size_t len)
{
	if (packet->next_hdr <= UET_HDR_REQUEST)
		return decode_ses_request(&packet->ses, packet->next_hdr, at, len);
	if (packet->next_hdr <= UET_HDR_RESPONSE_DATA_SMALL)
		return decode_response(&packet->response, packet->next_hdr, at, len);
	return 0;
}

bool uet_wire_decode(struct uet_packet *packet, const uint8_t *data, size_t len)
{
	uint16_t prologue;
	size_t used;

	if (uet_unlikely(len < UET_PROLOGUE_BYTES))
		return false;
	prologue = get16(data);
	packet->type = prologue >> UET_TYPE_SHIFT;
	packet->next_hdr = prologue >> UET_NEXT_HDR_SHIFT & UET_NEXT_HDR_MASK;
	used = decode_pds(packet, data, len);
	if (uet_unlikely(!used))
		return false;
	if (packet->next_hdr != UET_HDR_NONE) {
		size_t ses_bytes = decode_ses(packet, data + used, len - used);

		if (uet_unlikely(!ses_bytes))
			return false;
		used += ses_bytes;
	}
	packet->payload = data + used;
	packet->payload_len = len - used;
	return true;
}

bool uet_wire_decode_trimmed(struct uet_packet *packet, const uint8_t *data, size_t len)
{
	if (len < UET_PROLOGUE_BYTES)
		return false;
	if (uet_wire_decode(packet, data, len))
		return true;
	packet->next_hdr = UET_HDR_NONE;
	return decode_pds(packet, data, len);
}

unsigned int uet_wire_other_revision(struct uet_packet *packet, const uint8_t *data, size_t len)
{
	uint8_t headers[UET_REQUEST_HEADER_BYTES + 2 * UET_ATOMIC_HEADER_BYTES];
	unsigned int version;
	size_t used;

	if (len < UET_REQUEST_HEADER_BYTES)
		return 0;
	len = MIN(len, sizeof(headers));
	memcpy(headers, data, len);
	packet->type = get16(headers) >> UET_TYPE_SHIFT;
	if (packet->type != UET_PDS_RUD_REQ && packet->type != UET_PDS_ROD_REQ &&
	    packet->type != UET_PDS_RUD_CC_REQ && packet->type != UET_PDS_ROD_CC_REQ)
		return 0;
	used = decode_pds(packet, headers, len);
	version = headers[used + 1] & UET_SES_VERSION;
	headers[used + 1] ^= version;
	if (!uet_wire_decode(packet, headers, len) || packet->next_hdr != UET_HDR_REQUEST)
		return 0;
	packet->payload = nullptr;
	packet->payload_len = 0;
	return version >> __builtin_ctz(UET_SES_VERSION);
}

uint64_t uet_wire_decode_long_length(const uint8_t *data)
{
	return get64(data);
}
