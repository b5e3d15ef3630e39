/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/tss/crc.h"

#include <endian.h>
#include <isa-l/crc.h>

static uint32_t trailer_of(const struct uet_outer_headers *outer, const uint8_t *packet, size_t len)
{
	uint32_t crc = crc32_iscsi((uint8_t *)outer->bytes, sizeof(outer->bytes), UINT32_MAX);

	return htobe32(~crc32_iscsi((uint8_t *)packet, (int)len, crc));
}

void uet_crc_append(const struct uet_outer_headers *outer, uint8_t *packet, size_t len)
{
	uint32_t trailer = trailer_of(outer, packet, len);

	memcpy(packet + len, &trailer, sizeof(trailer));
}

bool uet_crc_holds(const struct uet_outer_headers *outer, const uint8_t *packet, size_t len)
{
	uint32_t trailer = trailer_of(outer, packet, len);

	return !memcmp(packet + len, &trailer, sizeof(trailer));
}
