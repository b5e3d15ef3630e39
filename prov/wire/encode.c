/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * From struct uet_packet to bytes, for the forms that we send. Each function writes at @at and
 * returns where it stopped. A value wider than its field is cut to fit, as running totals need.
 */
#include "prov/wire/layout.h"

static uint8_t *put8_24(uint8_t *at, uint8_t high, uint32_t low)
{
	return put32(at, (uint32_t)high << 24 | uet_low_bits(low, 24));
}

static uint8_t *put_prologue(uint8_t *at, enum uet_pds_type type, unsigned int next_hdr,
			     unsigned int flags)
{
	return put16(at, type << UET_TYPE_SHIFT | next_hdr << UET_NEXT_HDR_SHIFT | flags);
}

static unsigned int request_flags(const struct uet_pds_request *request)
{
	return request->retx * UET_FLAG_RETX | request->ar * UET_FLAG_AR |
	       request->syn * UET_FLAG_SYN;
}

static unsigned int echo_flags(bool marked, bool retx)
{
	return marked * UET_FLAG_MARKED | retx * UET_FLAG_RETX;
}

/* What requests and control packets have in common. */
static inline uint8_t *put_psn_and_pdcids(uint8_t *at, const struct uet_pds_request *request)
{
	at = put32(at, request->psn);
	at = put16(at, request->spdcid);
	return put16(at, request->syn ? uet_low_bits(request->psn - request->start_psn, 12)
				      : request->dpdcid);
}

static uint8_t *put_request(uint8_t *at, const struct uet_packet *packet)
{
	const struct uet_pds_request *request = &packet->request;

	at = put_prologue(at, packet->type, packet->next_hdr, request_flags(request));
	at = put16(at, request->clear_psn - request->psn);
	return put_psn_and_pdcids(at, request);
}

static uint8_t *put_control(uint8_t *at, const struct uet_packet *packet)
{
	const struct uet_pds_control *control = &packet->control;

	at = put_prologue(at, UET_PDS_CONTROL, control->ctl_type,
			  control->isrod * UET_FLAG_ISROD | request_flags(&packet->request));
	at = put16(at, control->probe_opaque);
	at = put_psn_and_pdcids(at, &packet->request);
	at = put32(at, control->payload);
	return put32(at, control->initiator);
}

static uint8_t *put_response(uint8_t *at, const struct uet_ses_response *response, bool with_data)
{
	at = put8(at, response->list << 6 | uet_low_bits(response->opcode, 6));
	at = put8(at, uet_low_bits(response->return_code, 6));
	at = put16(at, response->message_id);
	at = put8_24(at, with_data ? 0 : response->ri_generation, response->job_id);
	if (!with_data)
		return put32(at, response->modified_length);
	at = put16(at, response->read_request_message_id);
	at = put16(at, uet_low_bits(response->payload_length, 14));
	at = put32(at, response->modified_length);
	return put32(at, response->message_offset);
}

static uint8_t *put_ack(uint8_t *at, const struct uet_packet *packet)
{
	const struct uet_pds_ack *ack = &packet->ack;

	at = put_prologue(at, packet->type, packet->next_hdr,
			  echo_flags(ack->marked, ack->retx) | ack->probe * UET_FLAG_PROBE |
				  ack->request << UET_ACK_REQUEST_SHIFT);
	at = put16(at, ack->probe ? ack->probe_opaque : ack->ack_psn - ack->cack_psn);
	at = put32(at, ack->cack_psn);
	at = put16(at, ack->spdcid);
	return put16(at, ack->dpdcid);
}

static uint8_t *put_ack_cc(uint8_t *at, const struct uet_pds_ack *ack)
{
	at = put8(at, ack->cc_type << 4 | uet_low_bits(ack->cc_flags, 4));
	at = put8(at, ack->mpr);
	at = put16(at, ack->sack_psn - ack->cack_psn);
	at = put64(at, ack->sack[0]);
	if (ack->cc_type == UET_CC_TYPE_NSCC) {
		at = put16(at, ack->service_time);
		at = put8_24(at,
			     ack->restore_cwnd * UET_RESTORE_CWND |
				     uet_low_bits(ack->rcv_cwnd_pend, 7),
			     ack->rcvd_bytes);
	} else {
		at = put32(at, ack->credit << 8);
		at = put16(at, 0);
	}
	return put16(at, ack->ooo_count);
}

static uint8_t *put_ack_trailer(uint8_t *at, const struct uet_pds_ack *ack)
{
	assert(ack->sack_words && ack->sack_words <= UET_SACK_WORDS_MAX);
	assert(ack->response_count <= UET_ACK_RESPONSES_MAX);
	if (ack->sack_words == 1 && !ack->response_count && !ack->duplicates)
		return at;
	at = put8(at, ack->sack_words - 1);
	at = put8(at, ack->response_count);
	at = put8(at, ack->duplicates);
	at = put8(at, 0);
	for (size_t i = 1; i < ack->sack_words; i++)
		at = put64(at, ack->sack[i]);
	for (size_t i = 0; i < ack->response_count; i++) {
		at = put32(at, ack->responses[i].psn);
		at = put_response(at, &ack->responses[i].response, false);
	}
	return at;
}

static uint8_t *put_nack(uint8_t *at, const struct uet_packet *packet)
{
	const struct uet_pds_nack *nack = &packet->nack;

	at = put_prologue(at, UET_PDS_NACK, packet->next_hdr,
			  echo_flags(nack->marked, nack->retx) | nack->rudi * UET_FLAG_NACK_RUDI);
	at = put8(at, nack->nack_code);
	at = put8(at, nack->vendor_code);
	at = put32(at, nack->nack_psn);
	at = put16(at, nack->spdcid);
	at = put16(at, nack->dpdcid);
	at = put32(at, nack->payload);
	return nack->nack_code == UET_NACK_NEW_START_PSN ? put64(at, nack->ticket) : at;
}

static uint8_t *put_rudi(uint8_t *at, const struct uet_packet *packet)
{
	at = put_prologue(at, packet->type, packet->next_hdr,
			  echo_flags(packet->rudi.marked, packet->rudi.retx));
	at = put16(at, 0);
	return put32(at, packet->rudi.pkt_id);
}

static uint8_t *put_pds(uint8_t *at, const struct uet_packet *packet)
{
	switch (packet->type) {
	case UET_PDS_RUD_REQ:
	case UET_PDS_ROD_REQ:
	case UET_PDS_RUD_CC_REQ:
	case UET_PDS_ROD_CC_REQ:
		at = put_request(at, packet);
		if (packet->type < UET_PDS_RUD_CC_REQ)
			return at;
		return put8_24(at, packet->request.ccc_id, packet->request.credit_target);
	case UET_PDS_ACK:
	case UET_PDS_ACK_CC:
		at = put_ack(at, packet);
		if (packet->type == UET_PDS_ACK)
			return at;
		at = put_ack_cc(at, &packet->ack);
		return packet->next_hdr == UET_HDR_NONE ? put_ack_trailer(at, &packet->ack) : at;
	case UET_PDS_NACK:
		return put_nack(at, packet);
	case UET_PDS_CONTROL:
		return put_control(at, packet);
	case UET_PDS_RUDI_REQ:
	case UET_PDS_RUDI_RESP:
		return put_rudi(at, packet);
	default:
		assert(packet->type == UET_PDS_UUD_REQ);
		return put16(put_prologue(at, UET_PDS_UUD_REQ, packet->next_hdr, 0), 0);
	}
}

static uint8_t *put_ses_request(uint8_t *at, const struct uet_ses_request *ses)
{
	uint64_t restart_tokens =
		(uint64_t)ses->initiator_restart_token << 32 | ses->target_restart_token;
	uint8_t opcode = ses->opcode;

	at = put8(at, opcode);
	at = put8(at, ses->dc * UET_SES_DC | ses->ie * UET_SES_IE | ses->rel * UET_SES_REL |
			      ses->hd * UET_SES_HD | ses->eom * UET_SES_EOM |
			      ses->som * UET_SES_SOM);
	at = put16(at, ses->message_id);
	at = put8_24(at, ses->token >> 24, ses->job_id);
	at = put16(at, uet_low_bits(ses->token >> 12, 12));
	at = put16(at, uet_low_bits(ses->token, 12));
	at = put64(at, uet_opcode_is_deferrable(opcode) ? restart_tokens : ses->buffer_offset);
	at = put32(at, ses->initiator);
	at = put64(at, opcode == UET_OPCODE_DEFERRABLE_RTR ? restart_tokens : ses->match_bits);
	if (ses->som) {
		at = put64(at, ses->header_data);
	} else {
		at = put32(at, uet_low_bits(ses->payload_length, 14));
		at = put32(at, ses->message_offset);
	}
	at = put32(at, ses->request_length);
	if (!uet_opcode_is_atomic(opcode))
		return at;
	at = put8(at, ses->atomic_opcode);
	at = put8(at, ses->atomic_datatype);
	return put16(at, 0);
}

size_t uet_wire_encode(const struct uet_packet *packet, uint8_t *out)
{
	uint8_t *at = put_pds(out, packet);

	if (packet->next_hdr == UET_HDR_REQUEST)
		at = put_ses_request(at, &packet->ses);
	else if (packet->next_hdr == UET_HDR_RESPONSE || packet->next_hdr == UET_HDR_RESPONSE_DATA)
		at = put_response(at, &packet->response, packet->next_hdr == UET_HDR_RESPONSE_DATA);
	else
		assert(packet->next_hdr == UET_HDR_NONE);
	return at - out;
}

void uet_wire_encode_long_length(uint64_t len, uint8_t *out)
{
	put64(out, len);
}
