/* SPDX-License-Identifier: BSD-2-Clause */
/* Any bytes decode safely, and what we could have sent survives being encoded again. */
#include "prov/wire/sealed.h"
#include "test/fuzz/fuzz.h"

static bool can_encode(const struct uet_packet *packet)
{
	if (packet->type == UET_PDS_ACK_CCX || packet->type == UET_PDS_NACK_CCX)
		return false;
	if (packet->next_hdr == UET_HDR_REQUEST)
		return packet->ses.opcode != UET_OPCODE_RENDEZVOUS_SEND &&
		       packet->ses.opcode != UET_OPCODE_RENDEZVOUS_TSEND;
	return packet->next_hdr == UET_HDR_NONE || packet->next_hdr == UET_HDR_RESPONSE ||
	       packet->next_hdr == UET_HDR_RESPONSE_DATA;
}

static void check_round_trip(const struct uet_packet *packet)
{
	uint8_t first[UET_HEADER_MAX], second[UET_HEADER_MAX];
	size_t len = uet_wire_encode(packet, first);
	struct uet_packet again;

	expect(uet_wire_decode(&again, first, len) && !again.payload_len);
	expect(uet_wire_encode(&again, second) == len && !memcmp(first, second, len));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	uint8_t encoded[UET_TSS_HEADER_BYTES];
	struct uet_tss_header header;
	struct uet_packet packet;

	if (len >= sizeof(encoded) && uet_wire_decode_tss(&header, data)) {
		uet_wire_encode_tss(&header, encoded);
		expect(uet_wire_is_sealed(data, len) && !memcmp(encoded, data, sizeof(encoded)));
	}
	if (!uet_wire_decode(&packet, data, len))
		return 0;
	expect(packet.payload > data && packet.payload_len < len &&
	       packet.payload + packet.payload_len == data + len);
	if (can_encode(&packet))
		check_round_trip(&packet);
	return 0;
}
