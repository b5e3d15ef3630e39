/* SPDX-License-Identifier: BSD-2-Clause */
/* Sizes and bit positions that the decoder and the encoder share. Private to this directory. */
#pragma once

#include "prov/wire/wire.h"

#include <endian.h>
#include <string.h>

enum uet_header_bytes {
	UET_PROLOGUE_BYTES = 2,
	UET_PDS_REQUEST_BYTES = 12,
	UET_PDS_CC_REQUEST_BYTES = 16,
	UET_PDS_RUDI_BYTES = 8,
	UET_PDS_UUD_BYTES = 4,
	UET_PDS_ACK_BYTES = 12,
	UET_PDS_ACK_CC_BYTES = 32,
	UET_PDS_ACK_CCX_BYTES = 40,
	UET_PDS_NACK_BYTES = 16,
	UET_NACK_TICKET_BYTES = 8,
	UET_PDS_NACK_CCX_BYTES = 32,
	UET_PDS_CONTROL_BYTES = 16,
	UET_CONTROL_INITIATOR_BYTES = 4,
	UET_SES_SMALL_BYTES = 20,
	UET_SES_MEDIUM_BYTES = 32,
	UET_SES_STANDARD_BYTES = 44,
	UET_SES_RENDEZVOUS_BYTES = 24,
	UET_SES_RESPONSE_BYTES = 12,
	UET_SES_RESPONSE_DATA_BYTES = 20,
	UET_TRAILER_COUNTS_BYTES = 4,
	UET_TRAILER_WORD_BYTES = 8,
	UET_TRAILER_RESPONSE_BYTES = 4 + UET_SES_RESPONSE_BYTES,
};

static_assert(UET_PDS_REQUEST_BYTES + UET_SES_STANDARD_BYTES == UET_REQUEST_HEADER_BYTES,
	      "the request header");
static_assert(UET_PDS_ACK_CC_BYTES + UET_TRAILER_COUNTS_BYTES +
			      (UET_SACK_WORDS_MAX - 1) * UET_TRAILER_WORD_BYTES +
			      UET_ACK_RESPONSES_MAX * UET_TRAILER_RESPONSE_BYTES <=
		      UET_HEADER_MAX,
	      "the longest ACK");

/* The prologue: type, next_hdr and flags, whose meaning depends on the type. */
enum uet_prologue_bits {
	UET_TYPE_SHIFT = 11,
	UET_NEXT_HDR_SHIFT = 7,
	UET_NEXT_HDR_MASK = 0xf,
	UET_FLAG_MARKED = 0x20,
	UET_FLAG_ISROD = 0x20,
	UET_FLAG_RETX = 0x10,
	UET_FLAG_AR = 0x08,
	UET_FLAG_PROBE = 0x08,
	UET_FLAG_NACK_RUDI = 0x08,
	UET_FLAG_SYN = 0x04,
	UET_ACK_REQUEST_SHIFT = 1,
	UET_ACK_REQUEST_MASK = 0x3,
};

/* The second byte of a SES header. */
enum uet_ses_bits {
	UET_SES_VERSION = 0xc0,
	UET_SES_DC = 0x20,
	UET_SES_IE = 0x10,
	UET_SES_REL = 0x08,
	UET_SES_HD = 0x04,
	UET_SES_EOM = 0x02,
	UET_SES_SOM = 0x01,
};

#define UET_RESTORE_CWND 0x80

/* The low @bits of @value. */
static inline uint32_t uet_low_bits(uint32_t value, unsigned int bits)
{
	return value & ((UINT32_C(1) << bits) - 1);
}

static inline bool uet_opcode_is_atomic(uint8_t opcode)
{
	return opcode == UET_OPCODE_ATOMIC || opcode == UET_OPCODE_FETCHING_ATOMIC ||
	       opcode == UET_OPCODE_TSEND_ATOMIC || opcode == UET_OPCODE_TSEND_FETCH_ATOMIC;
}

static inline bool uet_opcode_is_deferrable(uint8_t opcode)
{
	return opcode == UET_OPCODE_DEFERRABLE_SEND || opcode == UET_OPCODE_DEFERRABLE_TSEND;
}

/* Big-endian fields at any alignment. A put returns where it stopped. */

static inline uint16_t get16(const uint8_t *at)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return be16toh(value);
}

static inline uint32_t get32(const uint8_t *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return be32toh(value);
}

static inline uint64_t get64(const uint8_t *at)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return be64toh(value);
}

static inline uint8_t *put8(uint8_t *at, uint8_t value)
{
	*at = value;
	return at + 1;
}

static inline uint8_t *put16(uint8_t *at, uint16_t value)
{
	value = htobe16(value);
	memcpy(at, &value, sizeof(value));
	return at + sizeof(value);
}

static inline uint8_t *put32(uint8_t *at, uint32_t value)
{
	value = htobe32(value);
	memcpy(at, &value, sizeof(value));
	return at + sizeof(value);
}

static inline uint8_t *put64(uint8_t *at, uint64_t value)
{
	value = htobe64(value);
	memcpy(at, &value, sizeof(value));
	return at + sizeof(value);
}
