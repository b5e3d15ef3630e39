/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The decoder and encoder against other people's packets. UET_TEST_CAPTURES names a folder of pcap
 * files and a README.md, which has under "## FILE.pcap" a table row for each frame:
 *
 *   | NUMBER | what it is | `pds_field=VALUE ...` | `ses_field=VALUE ...` | oddities |
 */
#include "test/unit/fields.h"
#include "test/unit/unit.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#ifdef HAVE_PCAP
#include <pcap/pcap.h>

#define UET_OFFSET 42 /* Ethernet, IPv4 and UDP */

struct frame {
	uint8_t bytes[256];
	size_t len;
	struct uet_packet packet;
};

static uint64_t member(const struct uet_packet *packet, const struct field *fields,
		       const char *name)
{
	while (fields->name && strcmp(fields->name, name))
		fields++;
	if (!fields->name)
		fail_msg("no field is called %s", name);
	return field_get(packet, fields);
}

static uint64_t pds_value(const struct uet_packet *packet, const char *name)
{
	if (!strcmp(name, "type"))
		return packet->type;
	if (!strcmp(name, "next_hdr"))
		return packet->next_hdr;
	if (!strcmp(name, "clear_psn_offset"))
		return (uint16_t)(packet->request.clear_psn - packet->request.psn);
	if (!strcmp(name, "psn_offset"))
		return packet->request.psn - packet->request.start_psn;
	if (!strcmp(name, "ack_psn_offset"))
		return (uint16_t)(packet->ack.ack_psn - packet->ack.cack_psn);
	if (!strcmp(name, "sack_psn_offset"))
		return (uint16_t)(packet->ack.sack_psn - packet->ack.cack_psn);
	if (!strcmp(name, "sack_bitmap"))
		return packet->ack.sack[0];
	return member(packet, pds_fields(packet), name);
}

static unsigned __int128 operand(const struct uet_packet *packet, size_t offset)
{
	unsigned __int128 value = 0;

	assert_int_equal(packet->payload_len, 32);
	for (size_t i = 0; i < sizeof(value); i++)
		value = value << 8 | packet->payload[offset + i];
	return value;
}

static unsigned __int128 ses_value(const struct uet_packet *packet, const char *name)
{
	if (!strcmp(name, "ver"))
		return 0; /* no other decodes */
	if (!strcmp(name, "ri_generation") && packet->next_hdr <= UET_HDR_REQUEST)
		return packet->ses.token >> 24;
	if (!strcmp(name, "pid_on_fep"))
		return packet->ses.token >> 12 & 0xfff;
	if (!strcmp(name, "resource_index"))
		return packet->ses.token & 0xfff;
	if (!strcmp(name, "response_message_id"))
		return packet->response.message_id;
	if (!strcmp(name, "compare_value"))
		return operand(packet, 0);
	if (!strcmp(name, "swap_value"))
		return operand(packet, 16);
	return member(packet, ses_fields(packet), name);
}

static unsigned __int128 parse_number(const char *text)
{
	unsigned __int128 value = 0;

	if (strncmp(text, "0x", 2))
		return strtoull(text, nullptr, 10);
	for (text += 2; *text; text++)
		value = value << 4 | strtoul((char[]){ *text, 0 }, nullptr, 16);
	return value;
}

/* Returns how many fields it checked. */
static size_t check_fields(const struct uet_packet *packet, char *cell, bool ses, const char *where)
{
	size_t checked = 0;
	char *name;

	while ((name = strtok_r(cell, "=` ", &cell))) {
		const char *text = strtok_r(cell, "` ", &cell);

		require(text);
		/* Implementations disagree on where these bits lie, so we ignore them. */
		if (!strcmp(name, "use_rsv_pdc") || !strcmp(name, "semantic_control"))
			continue;
		if (parse_number(text) != (ses ? ses_value(packet, name) : pds_value(packet, name)))
			fail_msg("%s: %s is not %s", where, name, text);
		checked++;
	}
	return checked;
}

/* Returns whether we encode this form. */
static bool check_encoding(struct frame *frame)
{
	const struct uet_packet *packet = &frame->packet;
	size_t len = frame->len - packet->payload_len;
	uint8_t out[UET_HEADER_MAX];

	if (packet->type == UET_PDS_ACK_CCX || packet->next_hdr == UET_HDR_REQUEST_SMALL ||
	    packet->next_hdr == UET_HDR_REQUEST_MEDIUM ||
	    (packet->next_hdr == UET_HDR_REQUEST &&
	     packet->ses.opcode == UET_OPCODE_RENDEZVOUS_TSEND))
		return false;
	/* Some frames set bits that we always send as zero. */
	if (!strcmp(pds_fields(packet)->name, "psn") && packet->request.syn)
		frame->bytes[10] &= 0x0f;
	if (packet->next_hdr == UET_HDR_REQUEST) {
		bool atomic = packet->ses.opcode == UET_OPCODE_ATOMIC;
		uint8_t *ses = frame->bytes + len - (atomic ? 48 : 44);

		if (atomic)
			ses[46] = 0;
		if (!packet->ses.som) {
			ses[32] = ses[33] = 0;
			ses[34] &= 0x3f;
		}
	}
	assert_int_equal(uet_wire_encode(packet, out), len);
	assert_memory_equal(out, frame->bytes, len);
	return true;
}

/* A malformed frame must be refused; once mended, it still shows where its fields lie. */
static void decode_frame(struct frame *frame, pcap_t *pcap, bool malformed)
{
	struct pcap_pkthdr *header;
	const uint8_t *data;

	require(pcap_next_ex(pcap, &header, &data) == 1);
	assert_in_range(header->caplen, UET_OFFSET + 2, sizeof(frame->bytes) / 2);
	*frame = (struct frame){ .len = header->caplen - UET_OFFSET };
	memcpy(frame->bytes, data + UET_OFFSET, frame->len);
	/* Any 4 bytes pass for the payload that the control packets lack. */
	if (malformed && frame->bytes[0] >> 3 != UET_PDS_CONTROL) {
		assert_false(uet_wire_decode(&frame->packet, frame->bytes, frame->len));
		if (frame->bytes[0] >> 3 == UET_PDS_ACK_CCX) {
			memmove(frame->bytes + 40, frame->bytes + 32, frame->len - 32);
			frame->len += 8;
		} else {
			frame->len += 24; /* the rendezvous extension */
		}
	}
	assert_true(uet_wire_decode(&frame->packet, frame->bytes, frame->len));
}

static void check_capture(const char *folder, const char *file)
{
	char path[PATH_MAX], line[4096], error[PCAP_ERRBUF_SIZE];
	size_t frames = 0, fields = 0, encoded = 0;
	struct pcap_pkthdr *header;
	bool in_section = false;
	const uint8_t *data;
	FILE *readme;
	pcap_t *pcap;

	(void)snprintf(path, sizeof(path), "%s/%s", folder, file);
	pcap = pcap_open_offline(path, error);
	if (!pcap)
		fail_msg("%s", error);
	(void)snprintf(path, sizeof(path), "%s/README.md", folder);
	readme = fopen(path, "re");
	require(readme);
	while (fgets(line, sizeof(line), readme)) {
		char *rest = line, *cells[6], where[64];
		struct frame frame;

		if (!strncmp(line, "## ", 3))
			in_section = strstr(line, file);
		if (!in_section || line[0] != '|' || strtoul(line + 1, nullptr, 10) != frames + 1)
			continue;
		for (size_t i = 0; i < UET_ARRAY_SIZE(cells); i++) {
			cells[i] = strsep(&rest, "|");
			require(cells[i]);
		}
		(void)snprintf(where, sizeof(where), "%s, frame %zu", file, ++frames);
		decode_frame(&frame, pcap, strstr(cells[5], "Malformed"));
		fields += check_fields(&frame.packet, cells[3], false, where);
		fields += check_fields(&frame.packet, cells[4], true, where);
		encoded += check_encoding(&frame);
	}
	assert_int_equal(pcap_next_ex(pcap, &header, &data), PCAP_ERROR_BREAK);
	assert_true(encoded && fields > frames);
	print_message("%s: %zu frames, %zu fields, %zu encoded again\n", file, frames, fields,
		      encoded);
	pcap_close(pcap);
	(void)fclose(readme);
}
#else
static void check_capture(const char *folder, const char *file)
{
	fail_msg("UET_TEST_CAPTURES is set, but configure did not find libpcap");
}
#endif

static void check_or_skip(const char *file)
{
	const char *folder = getenv("UET_TEST_CAPTURES");

	if (folder && *folder) {
		check_capture(folder, file);
		return;
	}
	print_message("UET_TEST_CAPTURES does not name a folder of captures\n");
	skip();
}

static void wire_decode__captured_pds_headers(void **state)
{
	check_or_skip("uet_pds.pcap");
}

static void wire_decode__captured_ses_headers(void **state)
{
	check_or_skip("uet_ses.pcap");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(wire_decode__captured_pds_headers),
		cmocka_unit_test(wire_decode__captured_ses_headers),
	};

	return cmocka_run_group_tests_name("captures", tests, nullptr, nullptr);
}
