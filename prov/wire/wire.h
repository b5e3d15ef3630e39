/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * UET 1.0 headers as plain structures, and the only code that knows their bytes. Fields carry the
 * specification's names; PSN offsets are resolved to PSNs. docs/protocol.md describes our
 * additions, which all follow the standard headers.
 */
#pragma once

#include "common/base.h"
#include "prov/wire/codes.h"

#define UET_REQUEST_HEADER_BYTES 56 /* RUD or ROD, and a standard SES request */
#define UET_ATOMIC_HEADER_BYTES 4
#define UET_CREDIT_HEADER_BYTES 4 /* what the CC request types add */
#define UET_CONTROL_HEADER_BYTES 20
#define UET_NOMINAL_OVERHEAD 48 /* a packet's nominal size is its UDP payload and this */
#define UET_REQUEST_OVERHEAD (UET_REQUEST_HEADER_BYTES + UET_NOMINAL_OVERHEAD)
#define UET_MPR_UNIT 128
#define UET_SERVICE_TIME_UNIT_NS 128
#define UET_SERVICE_TIME_OVERFLOW 0xffff
#define UET_PENALTY_MAX 127
#define UET_SACK_WORDS_MAX 33
#define UET_ACK_RESPONSES_MAX 16
/* No packet has more ahead of its payload. */
#define UET_HEADER_MAX 576

/* RUD and ROD requests, and control packets. */
struct uet_pds_request {
	uint32_t psn;
	uint32_t clear_psn; /* requests only */
	uint32_t start_psn; /* with syn */
	uint16_t spdcid;
	uint16_t dpdcid; /* without syn */
	bool retx, ar, syn;
	uint8_t ccc_id; /* the CC types only */
	uint32_t credit_target;
};

struct uet_pds_control {
	enum uet_control_type ctl_type;
	bool isrod;
	uint16_t probe_opaque;
	uint32_t payload;
	uint32_t initiator; /* ours: 4 bytes after the header; decoded as 0 if absent */
};

/* All three SES responses. */
struct uet_ses_response {
	uint8_t list, opcode, return_code, ri_generation;
	uint16_t message_id, read_request_message_id, payload_length;
	uint32_t job_id, modified_length, message_offset, original_request_psn;
};

struct uet_psn_response {
	uint32_t psn;
	struct uet_ses_response response;
};

/*
 * ACK, ACK_CC and ACK_CCX.
 *
 * Ours: an ACK_CC with next_hdr 0 goes on with a trailer if it has more than one SACK word, any
 * responses or any duplicates. That is one byte each for the number of further words, the number
 * of responses and the duplicates, and a zero; then the words; then for each response its PSN and
 * a 12-byte SES response.
 */
struct uet_pds_ack {
	uint32_t cack_psn;
	uint32_t ack_psn;      /* without probe */
	uint16_t probe_opaque; /* with probe */
	uint16_t spdcid, dpdcid;
	bool marked, retx, probe;
	enum uet_ack_request request;

	uint8_t cc_type, cc_flags, mpr;
	uint16_t service_time;
	uint16_t ooo_count; /* ours: the target's clock as the ACK left */
	bool restore_cwnd;
	uint8_t rcv_cwnd_pend;
	uint32_t rcvd_bytes; /* NSCC */
	uint32_t credit;     /* RCCC */

	uint8_t duplicates; /* requests received twice since the last ACK */
	uint8_t sack_words; /* at least 1 in ACK_CC and ACK_CCX */
	uint8_t response_count;
	uint32_t sack_psn; /* bit i of sack[w] stands for sack_psn + 64 w + i */
	uint64_t sack[UET_SACK_WORDS_MAX];
	struct uet_psn_response responses[UET_ACK_RESPONSES_MAX];
};

struct uet_pds_nack {
	uint32_t nack_psn, payload;
	uint16_t spdcid, dpdcid;
	uint8_t nack_code, vendor_code;
	bool marked, retx, rudi;
	uint64_t ticket; /* ours: 8 bytes after a NEW_START_PSN; decoded as 0 if absent */
};

struct uet_pds_rudi {
	uint32_t pkt_id;
	bool marked, retx;
};

/* All three SES requests. Fields that a size or opcode lacks decode as 0. */
struct uet_ses_request {
	uint8_t opcode;
	bool dc, ie, rel, hd, eom, som;
	uint16_t message_id;
	/* Ours: ri_generation, pid_on_fep and resource_index as one number, in that order. */
	uint32_t token;
	uint32_t job_id;
	uint32_t initiator;
	uint32_t request_length;
	uint32_t message_offset; /* without som */
	uint16_t payload_length; /* without som */
	uint8_t atomic_opcode, atomic_datatype;
	/* These replace buffer_offset in a deferrable send, and match_bits in an RTR. */
	uint32_t initiator_restart_token, target_restart_token;
	uint64_t buffer_offset;
	uint64_t match_bits;
	uint64_t header_data; /* with som */
};

/* Only the members that @type and @next_hdr call for are read or written. */
struct uet_packet {
	enum uet_pds_type type;
	enum uet_next_hdr next_hdr; /* UET_HDR_NONE in a control packet */
	uint64_t stamp;		    /* ours: for sealing to append; see pds/session.h */
	union {
		struct uet_ses_request ses;
		struct uet_ses_response response;
	};
	/* Decoding only: what follows the headers, with both operands of an atomic. */
	const uint8_t *payload;
	size_t payload_len;
	union {
		struct {
			struct uet_pds_request request;
			struct uet_pds_control control;
		};
		struct uet_pds_nack nack;
		struct uet_pds_rudi rudi;
		struct uet_pds_ack ack;
	};
};

/*
 * Decodes any @len bytes safely; false if they are cut short, or of an unknown type or version.
 * It judges the form alone, not whether the values make sense together.
 */
[[nodiscard]] bool uet_wire_decode(struct uet_packet *packet, const uint8_t *data, size_t len);

/* The same for what a switch has left of a packet. If the SES header is cut, next_hdr is NONE. */
[[nodiscard]] bool uet_wire_decode_trimmed(struct uet_packet *packet, const uint8_t *data,
					   size_t len);

/*
 * Ours: the SES version field numbers incompatible revisions of uet, and this is revision 0. All
 * keep the headers of a RUD or ROD request where they are. Returns the revision of such a request,
 * and decodes its headers; or 0 if @data is anything else.
 */
unsigned int uet_wire_other_revision(struct uet_packet *packet, const uint8_t *data, size_t len);

/* Writes the headers, at most UET_HEADER_MAX bytes, and returns their length. */
size_t uet_wire_encode(const struct uet_packet *packet, uint8_t *out);

/* Ours: the 8-byte payload that gives a length too large for request_length. */
#define UET_LONG_LENGTH UINT32_MAX
#define UET_LONG_LENGTH_BYTES 8
void uet_wire_encode_long_length(uint64_t len, uint8_t *out);
uint64_t uet_wire_decode_long_length(const uint8_t *data);

/* Ours: initiator is the sender's own UDP port, then its incarnation. */
static inline uint32_t uet_initiator_make(uint16_t port, uint16_t incarnation)
{
	return (uint32_t)port << 16 | incarnation;
}

static inline uint16_t uet_initiator_port(uint32_t initiator)
{
	return (uint16_t)(initiator >> 16);
}

static inline uint16_t uet_initiator_incarnation(uint32_t initiator)
{
	return (uint16_t)initiator;
}

/* How far @a is ahead of @b; PSNs wrap. */
static inline int32_t uet_psn_diff(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b);
}
