/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/random.h"
#include "test/unit/fields.h"
#include "test/unit/unit.h"

#include <string.h>

#define ROUNDS 20000

static void fill_fields(struct uet_packet *packet, const struct field *fields,
			struct uet_random *random)
{
	for (; fields->name; fields++)
		field_set(packet, fields, uet_random_next(random));
}

static uint32_t nearby(uint32_t psn, struct uet_random *random)
{
	return psn + uet_random_below(random, 65536) - 32768;
}

/* Each settle_*() clears what the packet's form has no room for. */
static void settle_request(struct uet_packet *packet, struct uet_random *random)
{
	struct uet_pds_request *request = &packet->request;

	request->clear_psn = nearby(request->psn, random);
	request->start_psn = request->syn ? request->psn - uet_random_below(random, 4096) : 0;
	if (request->syn)
		request->dpdcid = 0;
	if (packet->type < UET_PDS_RUD_CC_REQ)
		request->ccc_id = request->credit_target = 0;
}

static void settle_ack(struct uet_packet *packet, struct uet_random *random)
{
	struct uet_pds_ack *ack = &packet->ack;
	bool trailer = packet->next_hdr == UET_HDR_NONE && uet_random_below(random, 4);

	ack->ack_psn = ack->probe ? 0 : nearby(ack->cack_psn, random);
	ack->probe_opaque *= ack->probe;
	ack->sack_psn = nearby(ack->cack_psn, random);
	if (ack->cc_type == UET_CC_TYPE_NSCC) {
		ack->credit = 0;
	} else {
		ack->service_time = ack->rcv_cwnd_pend = ack->rcvd_bytes = 0;
		ack->restore_cwnd = false;
	}
	ack->sack_words = 1 + trailer * uet_random_below(random, UET_SACK_WORDS_MAX);
	ack->response_count = trailer * uet_random_below(random, UET_ACK_RESPONSES_MAX + 1);
	ack->duplicates *= trailer;
	for (size_t i = 0; i < ack->sack_words; i++)
		ack->sack[i] = uet_random_next(random);
	for (size_t i = 0; i < ack->response_count; i++) {
		ack->responses[i].psn = uet_random_next(random);
		ack->responses[i].response.return_code = uet_random_below(random, 64);
		ack->responses[i].response.modified_length = uet_random_next(random);
	}
	if (packet->type == UET_PDS_ACK)
		memset((char *)ack + offsetof(struct uet_pds_ack, cc_type), 0,
		       sizeof(*ack) - offsetof(struct uet_pds_ack, cc_type));
}

static void settle_ses(struct uet_ses_request *ses)
{
	if (ses->som)
		ses->message_offset = ses->payload_length = 0;
	else
		ses->header_data = 0;
	if (ses->opcode == 0x06 || ses->opcode == 0x0a) /* we send no rendezvous */
		ses->opcode = UET_OPCODE_WRITE_LINK;
	if (ses->opcode != 0x03 && ses->opcode != 0x04 && ses->opcode != 0x0d &&
	    ses->opcode != 0x0e)
		ses->atomic_opcode = ses->atomic_datatype = 0;
	if (ses->opcode == 0x08 || ses->opcode == 0x0b)
		ses->buffer_offset = 0;
	else if (ses->opcode == 0x0c)
		ses->match_bits = 0;
	else
		ses->initiator_restart_token = ses->target_restart_token = 0;
}

static void random_packet(struct uet_packet *packet, struct uet_random *random)
{
	static const uint8_t types[] = { 2, 3, 4, 5, 6, 7, 8, 8, 10, 11, 13, 14 };
	static const uint8_t next_hdrs[] = { 0, 3, 4, 5 };
	struct uet_ses_response *response = &packet->response;

	memset(packet, 0, sizeof(*packet));
	packet->type = types[uet_random_below(random, sizeof(types))];
	if (packet->type != UET_PDS_CONTROL)
		packet->next_hdr = next_hdrs[uet_random_below(random, sizeof(next_hdrs))];
	fill_fields(packet, pds_fields(packet), random);
	fill_fields(packet, ses_fields(packet), random);
	if (packet->type == UET_PDS_ACK || packet->type == UET_PDS_ACK_CC)
		settle_ack(packet, random);
	else if (packet->type <= UET_PDS_ROD_REQ || packet->type >= UET_PDS_CONTROL)
		settle_request(packet, random);
	if (packet->next_hdr == UET_HDR_REQUEST)
		settle_ses(&packet->ses);
	else if (packet->next_hdr == UET_HDR_RESPONSE_DATA)
		response->ri_generation = 0;
	else if (packet->next_hdr == UET_HDR_RESPONSE)
		response->read_request_message_id = response->payload_length =
			response->message_offset = 0;
}

static void assert_fields_equal(const struct uet_packet *a, const struct uet_packet *b,
				const struct field *fields)
{
	for (; fields->name; fields++)
		if (field_get(a, fields) != field_get(b, fields))
			fail_msg("%s differs in type %d, next_hdr %d", fields->name, a->type,
				 a->next_hdr);
}

/* Decodes a copy of exactly @len bytes, so that a sanitizer sees any read past them. */
static bool decode_exactly(struct uet_packet *packet, const uint8_t *bytes, size_t len)
{
	uint8_t *copy = malloc(MAX(len, 1));
	bool decoded;

	require(copy);
	memcpy(copy, bytes, len);
	memset(packet, 0xa5, sizeof(*packet));
	decoded = uet_wire_decode(packet, copy, len);
	if (decoded) {
		assert_true(packet->payload_len < len);
		assert_ptr_equal(packet->payload + packet->payload_len, copy + len);
	}
	free(copy);
	return decoded;
}

static void wire_encode__decodes_to_the_same(void **state)
{
	struct uet_random random = { 1 };

	for (int round = 0; round < ROUNDS; round++) {
		struct uet_packet sent, got;
		uint8_t bytes[UET_HEADER_MAX] = {};
		size_t len, payload_len;

		random_packet(&sent, &random);
		len = uet_wire_encode(&sent, bytes);
		payload_len = sent.next_hdr == UET_HDR_NONE ? 0 : uet_random_below(&random, 100);
		assert_true(decode_exactly(&got, bytes, len + payload_len));
		assert_int_equal(got.type, sent.type);
		assert_int_equal(got.next_hdr, sent.next_hdr);
		assert_int_equal(got.payload_len, payload_len);
		assert_fields_equal(&sent, &got, pds_fields(&sent));
		assert_fields_equal(&sent, &got, ses_fields(&sent));
		if (sent.type != UET_PDS_ACK_CC)
			continue;
		assert_memory_equal(got.ack.sack, sent.ack.sack,
				    sent.ack.sack_words * sizeof(uint64_t));
		for (size_t i = 0; i < sent.ack.response_count; i++) {
			const struct uet_psn_response *a = &sent.ack.responses[i],
						      *b = &got.ack.responses[i];

			assert_int_equal(a->psn, b->psn);
			assert_int_equal(a->response.return_code, b->response.return_code);
			assert_int_equal(a->response.modified_length, b->response.modified_length);
		}
	}
}

static void assert_encodes_to(const struct uet_packet *packet, const char *hex)
{
	uint8_t got[UET_HEADER_MAX], expected[UET_HEADER_MAX];
	size_t len = 0;

	for (; *hex; hex += 2 + (hex[2] == ' '))
		expected[len++] = strtoul((char[]){ hex[0], hex[1], 0 }, nullptr, 16);
	assert_int_equal(uet_wire_encode(packet, got), len);
	assert_memory_equal(got, expected, len);
}

static void wire_encode__ack_with_credit_and_trailer(void **state)
{
	struct uet_packet packet = { .type = UET_PDS_ACK_CC };

	packet.ack = (struct uet_pds_ack){ .cack_psn = 1,
					   .ack_psn = UINT32_MAX,
					   .spdcid = 3,
					   .dpdcid = 4,
					   .request = UET_ACK_REQUEST_CLOSE,
					   .cc_type = UET_CC_TYPE_CREDIT,
					   .mpr = 5,
					   .sack_psn = 8,
					   .credit = 0xffabcdef,
					   .ooo_count = 6,
					   .duplicates = 9,
					   .sack_words = 2,
					   .sack = { 0x10, 0x20 },
					   .response_count = 1,
					   .responses = { { 7,
							    { .list = 1,
							      .opcode = 1,
							      .return_code = 0x1c,
							      .message_id = 2 } } } };
	assert_encodes_to(&packet, "4004 fffe 00000001 0003 0004 10 05 0007 0000000000000010 "
				   "abcdef 000000 0006 01 01 09 00 0000000000000020 "
				   "00000007 41 1c 0002 00000000 00000000");
}

static void wire_encode__control_packet_ends_with_initiator(void **state)
{
	struct uet_packet packet = { .type = UET_PDS_CONTROL };

	packet.request = (struct uet_pds_request){
		.psn = 2, .start_psn = UINT32_MAX, .spdcid = 7, .ar = true, .syn = true
	};
	packet.control = (struct uet_pds_control){ .ctl_type = UET_CONTROL_PROBE,
						   .probe_opaque = 9,
						   .payload = 5,
						   .initiator = uet_initiator_make(4793, 1) };
	assert_encodes_to(&packet, "5b0c 0009 00000002 0007 0003 00000005 12b9 0001");
}

static void wire_encode__restart_tokens_replace_match_bits(void **state)
{
	struct uet_packet packet = { .type = UET_PDS_UUD_REQ, .next_hdr = UET_HDR_REQUEST };

	packet.ses = (struct uet_ses_request){ .opcode = UET_OPCODE_DEFERRABLE_RTR,
					       .ie = true,
					       .hd = true,
					       .som = true,
					       .token = 0x12345678,
					       .buffer_offset = 3,
					       .initiator_restart_token = 1,
					       .target_restart_token = 2,
					       .header_data = 4,
					       .request_length = 5 };
	assert_encodes_to(&packet, "3180 0000 0c 15 0000 12 000000 0345 0678 0000000000000003 "
				   "00000000 00000001 00000002 0000000000000004 00000005");
}

static void wire_encode_long_length__is_big_endian(void **state)
{
	uint8_t bytes[UET_LONG_LENGTH_BYTES];

	uet_wire_encode_long_length(0x0102030405060708, bytes);
	assert_memory_equal(bytes, "\1\2\3\4\5\6\7\10", sizeof(bytes));
	assert_int_equal(uet_wire_decode_long_length(bytes), 0x0102030405060708);
}

static void wire_decode__small_response_with_data(void **state)
{
	static const uint8_t bytes[] = { 0x33, 0, 0, 0, 0x42, 1, 0xe0, 1,  0xff,
					 1,    2, 3, 4, 5,    6, 7,    'x' };
	struct uet_packet packet;

	assert_true(decode_exactly(&packet, bytes, sizeof(bytes)));
	assert_int_equal(packet.response.payload_length, 0x2001);
	assert_int_equal(packet.response.job_id, 0x010203);
	assert_int_equal(packet.response.original_request_psn, 0x04050607);
	assert_int_equal(packet.payload_len, 1);
}

/* The specification's sizes; 0 if there is no such packet. */
static size_t header_bytes(unsigned int type, unsigned int next_hdr, unsigned int opcode)
{
	static const uint8_t pds[32] = { 0, 0, 12, 12, 8, 8, 4, 12, 32, 40, 16, 16, 32, 16, 16 };
	static const uint8_t ses[] = { 0, 20, 32, 44, 12, 20, 12 };
	static const uint8_t extension[16] = { [3] = 4,	  [4] = 4,  [6] = 24,
					       [10] = 24, [13] = 4, [14] = 4 };

	if (type == UET_PDS_CONTROL)
		return next_hdr <= 9 || next_hdr == UET_CONTROL_SLICE ? pds[type] : 0;
	if (!pds[type] || next_hdr >= sizeof(ses))
		return 0;
	return pds[type] + ses[next_hdr] + (next_hdr >= 1 && next_hdr <= 3 ? extension[opcode] : 0);
}

static void wire_decode__every_form_needs_its_whole_length(void **state)
{
	for (unsigned int form = 0; form < 32 * 16 * 16; form++) {
		unsigned int type = form >> 8, next_hdr = form >> 4 & 15, opcode = form & 15;
		size_t need = header_bytes(type, next_hdr, opcode),
		       ses_at = header_bytes(type, 0, 0);
		uint8_t bytes[128] = { type << 3 | next_hdr >> 1, next_hdr << 7 };
		struct uet_packet packet;

		if (ses_at)
			bytes[ses_at] = opcode;
		for (size_t len = 0; len < (need ? need : sizeof(bytes)); len++)
			assert_false(decode_exactly(&packet, bytes, len));
		if (!need)
			continue;
		assert_true(decode_exactly(&packet, bytes, need));
		assert_int_equal(packet.payload_len, 0);
		bytes[ses_at + 1] = 0x40; /* version 1 */
		assert_int_equal(decode_exactly(&packet, bytes, need), need == ses_at);
	}
}

static void wire_decode__control_packet_may_lack_initiator(void **state)
{
	uint8_t bytes[20] = { UET_PDS_CONTROL << 3, [16] = 1, 2, 3, 4 };
	struct uet_packet packet;

	for (size_t len = 16; len <= sizeof(bytes); len++) {
		assert_true(decode_exactly(&packet, bytes, len));
		assert_int_equal(packet.control.initiator, len == sizeof(bytes) ? 0x01020304 : 0);
	}
}

static void wire_decode__ack_trailer_is_whole_and_bounded(void **state)
{
	enum {
		WORDS = 32,
		RESPONSES = 33,
		LONGEST = 36 + 8 * (UET_SACK_WORDS_MAX - 1) + 16 * UET_ACK_RESPONSES_MAX
	};
	uint8_t bytes[2 * LONGEST] = { UET_PDS_ACK_CC << 3, [WORDS] = UET_SACK_WORDS_MAX - 1,
				       [RESPONSES] = UET_ACK_RESPONSES_MAX };
	struct uet_packet packet;

	for (size_t len = 0; len <= LONGEST; len++)
		assert_int_equal(decode_exactly(&packet, bytes, len), len == 32 || len == LONGEST);
	for (size_t count = WORDS; count <= RESPONSES; count++) {
		bytes[count]++;
		assert_false(decode_exactly(&packet, bytes, sizeof(bytes)));
		bytes[count]--;
	}
}

static void wire_decode__random_bytes_are_safe(void **state)
{
	struct uet_random random = { 2 };
	size_t accepted = 0;

	for (int round = 0; round < 5 * ROUNDS; round++) {
		size_t len = uet_random_below(&random, round % 8 ? 128 : UET_HEADER_MAX);
		uint8_t bytes[UET_HEADER_MAX];
		struct uet_packet packet;

		/* Small values get past version checks and counts more often. */
		for (size_t i = 0; i < len; i++)
			bytes[i] = uet_random_below(&random, i && round % 2 ? 16 : 256);
		if (!decode_exactly(&packet, bytes, len))
			continue;
		accepted++;
		if (packet.type == UET_PDS_ACK_CC) {
			assert_in_range(packet.ack.sack_words, 1, UET_SACK_WORDS_MAX);
			assert_in_range(packet.ack.response_count, 0, UET_ACK_RESPONSES_MAX);
		}
	}
	assert_in_range(accepted, ROUNDS / 10, 4 * ROUNDS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(wire_encode__decodes_to_the_same),
		cmocka_unit_test(wire_encode__ack_with_credit_and_trailer),
		cmocka_unit_test(wire_encode__control_packet_ends_with_initiator),
		cmocka_unit_test(wire_encode__restart_tokens_replace_match_bits),
		cmocka_unit_test(wire_encode_long_length__is_big_endian),
		cmocka_unit_test(wire_decode__small_response_with_data),
		cmocka_unit_test(wire_decode__every_form_needs_its_whole_length),
		cmocka_unit_test(wire_decode__control_packet_may_lack_initiator),
		cmocka_unit_test(wire_decode__ack_trailer_is_whole_and_bounded),
		cmocka_unit_test(wire_decode__random_bytes_are_safe),
	};

	return cmocka_run_group_tests_name("wire", tests, nullptr, nullptr);
}
