/* SPDX-License-Identifier: BSD-2-Clause */
/* What surrounds a protected packet. docs/security.md has the layout. */
#pragma once

#include "common/addr.h"
#include "prov/wire/wire.h"

#define UET_TSS_HEADER_BYTES 16 /* with an SSI; its last 12 bytes are the IV before masking */
#define UET_STAMP_BYTES 8

struct uet_tss_header {
	bool an;
	uint32_t sdi, ssi;
	uint16_t epoch;
	uint64_t counter;
};

/*
 * What a tag or CRC covers of the IP and UDP headers: both addresses in IPv6 form, and the
 * destination port. The back end picks the source port later.
 */
struct uet_outer_headers {
	uint8_t bytes[2 * sizeof(struct in6_addr) + sizeof(uint16_t)];
};

struct uet_outer_headers uet_wire_outer_headers(const struct in6_addr *from,
						const struct uet_addr *to);

static inline bool uet_wire_is_sealed(const uint8_t *data, size_t len)
{
	return len && data[0] >> 3 == UET_PDS_TSS;
}

void uet_wire_encode_tss(const struct uet_tss_header *header, uint8_t *out);
/* False unless it is a TSS header with an SSI. */
[[nodiscard]] bool uet_wire_decode_tss(struct uet_tss_header *header, const uint8_t *data);

/* Ours: in shared memory, a TSS word with no SSI and SDI 0, then a stamp, lead a plain packet. */
#define UET_BARE_PREFIX_BYTES (4 + UET_STAMP_BYTES)
void uet_wire_encode_bare(uint64_t stamp, uint8_t *out);
[[nodiscard]] bool uet_wire_decode_bare(uint64_t *stamp, const uint8_t *data, size_t len);

void uet_wire_encode_stamp(uint64_t stamp, uint8_t *out);
uint64_t uet_wire_decode_stamp(const uint8_t *data);
