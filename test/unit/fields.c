/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/unit/fields.h"

#include <endian.h>
#include <string.h>

#define NAMED(name, member, bits)                                                              \
	{ name, offsetof(struct uet_packet, member), sizeof(((struct uet_packet *)0)->member), \
	  bits }
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a member designator takes none */
#define FIELD(header, member, bits) NAMED(#member, header.member, bits)

#define REQUEST_FIELDS                                                                      \
	FIELD(request, psn, 32), FIELD(request, start_psn, 32), FIELD(request, spdcid, 16), \
		FIELD(request, dpdcid, 16), FIELD(request, retx, 1), FIELD(request, ar, 1), \
		FIELD(request, syn, 1)

static const struct field no_fields[] = { {} };

static const struct field request_fields[] = {
	REQUEST_FIELDS,
	FIELD(request, clear_psn, 32),
	FIELD(request, ccc_id, 8),
	FIELD(request, credit_target, 24),
	{},
};

static const struct field control_fields[] = {
	REQUEST_FIELDS,
	FIELD(control, ctl_type, 3),
	FIELD(control, isrod, 1),
	FIELD(control, probe_opaque, 16),
	FIELD(control, payload, 32),
	FIELD(control, initiator, 32),
	{},
};

static const struct field ack_fields[] = {
	FIELD(ack, cack_psn, 32),
	FIELD(ack, ack_psn, 32),
	FIELD(ack, probe_opaque, 16),
	FIELD(ack, spdcid, 16),
	FIELD(ack, dpdcid, 16),
	NAMED("m", ack.marked, 1),
	FIELD(ack, retx, 1),
	NAMED("p", ack.probe, 1),
	NAMED("req", ack.request, 2),
	FIELD(ack, cc_type, 1),
	FIELD(ack, cc_flags, 4),
	FIELD(ack, mpr, 8),
	FIELD(ack, service_time, 16),
	FIELD(ack, ooo_count, 16),
	FIELD(ack, restore_cwnd, 1),
	FIELD(ack, rcv_cwnd_pend, 7),
	FIELD(ack, rcvd_bytes, 24),
	FIELD(ack, credit, 24),
	FIELD(ack, duplicates, 8),
	FIELD(ack, sack_words, 8),
	FIELD(ack, response_count, 8),
	FIELD(ack, sack_psn, 32),
	{},
};

static const struct field nack_fields[] = {
	FIELD(nack, nack_psn, 32),  FIELD(nack, payload, 32),
	FIELD(nack, spdcid, 16),    FIELD(nack, dpdcid, 16),
	FIELD(nack, nack_code, 8),  FIELD(nack, vendor_code, 8),
	NAMED("m", nack.marked, 1), FIELD(nack, retx, 1),
	NAMED("nt", nack.rudi, 1),  {},
};

static const struct field rudi_fields[] = {
	FIELD(rudi, pkt_id, 32),
	NAMED("m", rudi.marked, 1),
	FIELD(rudi, retx, 1),
	{},
};

static const struct field ses_request_fields[] = {
	FIELD(ses, opcode, 4),
	FIELD(ses, dc, 1),
	FIELD(ses, ie, 1),
	FIELD(ses, rel, 1),
	FIELD(ses, hd, 1),
	FIELD(ses, eom, 1),
	FIELD(ses, som, 1),
	FIELD(ses, message_id, 16),
	FIELD(ses, token, 32),
	FIELD(ses, job_id, 24),
	FIELD(ses, initiator, 32),
	FIELD(ses, request_length, 32),
	FIELD(ses, message_offset, 32),
	FIELD(ses, payload_length, 14),
	FIELD(ses, atomic_opcode, 8),
	FIELD(ses, atomic_datatype, 8),
	FIELD(ses, initiator_restart_token, 32),
	FIELD(ses, target_restart_token, 32),
	FIELD(ses, buffer_offset, 64),
	FIELD(ses, match_bits, 64),
	FIELD(ses, header_data, 64),
	{},
};

static const struct field response_fields[] = {
	FIELD(response, list, 2),
	FIELD(response, opcode, 6),
	FIELD(response, return_code, 6),
	FIELD(response, ri_generation, 8),
	FIELD(response, message_id, 16),
	FIELD(response, read_request_message_id, 16),
	FIELD(response, payload_length, 14),
	FIELD(response, job_id, 24),
	FIELD(response, modified_length, 32),
	FIELD(response, message_offset, 32),
	{},
};

const struct field *pds_fields(const struct uet_packet *packet)
{
	switch (packet->type) {
	case UET_PDS_UUD_REQ:
		return no_fields;
	case UET_PDS_CONTROL:
		return control_fields;
	case UET_PDS_ACK:
	case UET_PDS_ACK_CC:
	case UET_PDS_ACK_CCX:
		return ack_fields;
	case UET_PDS_NACK:
	case UET_PDS_NACK_CCX:
		return nack_fields;
	case UET_PDS_RUDI_REQ:
	case UET_PDS_RUDI_RESP:
		return rudi_fields;
	default:
		return request_fields;
	}
}

const struct field *ses_fields(const struct uet_packet *packet)
{
	if (packet->next_hdr == UET_HDR_NONE)
		return no_fields;
	return packet->next_hdr <= UET_HDR_REQUEST ? ses_request_fields : response_fields;
}

static void *low_bytes(uint64_t *value, size_t bytes)
{
	return (char *)value + (BYTE_ORDER == BIG_ENDIAN ? sizeof(*value) - bytes : 0);
}

uint64_t field_get(const struct uet_packet *packet, const struct field *field)
{
	uint64_t value = 0;

	memcpy(low_bytes(&value, field->bytes), (const char *)packet + field->offset, field->bytes);
	return value;
}

void field_set(struct uet_packet *packet, const struct field *field, uint64_t value)
{
	value &= UINT64_MAX >> (64 - field->bits);
	memcpy((char *)packet + field->offset, low_bytes(&value, field->bytes), field->bytes);
}
