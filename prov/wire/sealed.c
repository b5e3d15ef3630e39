/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/wire/sealed.h"

#include "prov/wire/layout.h"

enum tss_bits {
	TSS_TYPE = UET_PDS_TSS << 27,
	TSS_SP = 1 << 26,
	TSS_AN = 1 << 24,
	TSS_SDI = TSS_AN - 1,
	TSS_COUNTER_BITS = 48,
};

struct uet_outer_headers uet_wire_outer_headers(const struct in6_addr *from,
						const struct uet_addr *to)
{
	struct uet_outer_headers outer;
	uint8_t *at = mempcpy(outer.bytes, from, sizeof(*from));

	put16(mempcpy(at, &to->ip, sizeof(to->ip)), to->port);
	return outer;
}

void uet_wire_encode_tss(const struct uet_tss_header *header, uint8_t *out)
{
	out = put32(out, TSS_TYPE | TSS_SP | header->an * TSS_AN | header->sdi);
	out = put32(out, header->ssi);
	put64(out, (uint64_t)header->epoch << TSS_COUNTER_BITS | header->counter);
}

bool uet_wire_decode_tss(struct uet_tss_header *header, const uint8_t *data)
{
	uint32_t word = get32(data);

	*header = (struct uet_tss_header){
		.an = word & TSS_AN,
		.sdi = word & TSS_SDI,
		.ssi = get32(data + 4),
		.epoch = get16(data + 8),
		.counter = get64(data + 8) % (UINT64_C(1) << TSS_COUNTER_BITS),
	};
	return (word & ~(TSS_AN | TSS_SDI)) == (TSS_TYPE | TSS_SP);
}

void uet_wire_encode_bare(uint64_t stamp, uint8_t *out)
{
	put64(put32(out, TSS_TYPE), stamp);
}

bool uet_wire_decode_bare(uint64_t *stamp, const uint8_t *data, size_t len)
{
	if (len < UET_BARE_PREFIX_BYTES || get32(data) != TSS_TYPE)
		return false;
	*stamp = get64(data + 4);
	return true;
}

void uet_wire_encode_stamp(uint64_t stamp, uint8_t *out)
{
	put64(out, stamp);
}

uint64_t uet_wire_decode_stamp(const uint8_t *data)
{
	return get64(data);
}
