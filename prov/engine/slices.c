/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/engine/state.h"

#define SLICE_BYTES UET_PAYLOAD_MIN

struct uet_assembly {
	struct uet_addr from;
	uint64_t stamp;
	uint32_t id;
	uint16_t len;
	uint16_t missing; /* a bit for each slice; 0 while it is free */
	uint8_t bytes[UET_PACKET_MAX];
};

void uet_slices_fini(struct uet_slices *slices)
{
	for (size_t i = 0; i < UET_ASSEMBLIES; i++)
		free(slices->assemblies[i]);
}

void uet_slices_send(struct uet_engine *engine, struct uet_route *route, uint8_t entropy,
		     const struct uet_packet *packet, const struct uet_iov *payload)
{
	uint8_t whole[UET_HEADER_MAX + UET_PAYLOAD_MAX];
	size_t header_len = uet_wire_encode(packet, whole), len = header_len + payload->len;
	struct uet_packet slice = { .type = UET_PDS_CONTROL,
				    .stamp = packet->stamp,
				    .request.psn = engine->slices.next_id++,
				    .control = { .ctl_type = UET_CONTROL_SLICE,
						 .probe_opaque = len,
						 .initiator = engine->pds.initiator } };
	struct uet_iov part;

	uet_iov_gather(payload, whole + header_len);
	for (size_t offset = 0; offset < len; offset += SLICE_BYTES) {
		slice.control.payload = offset;
		uet_iov_set(&part,
			    &(struct iovec){ whole + offset, MIN(len - offset, SLICE_BYTES) }, 1);
		uet_outbox_add(&engine->outbox, route, entropy, &slice, &part);
	}
	uet_outbox_flush(&engine->outbox);
	engine->counters.tx_sliced++;
}

static bool awaits(const struct uet_assembly *assembly, const struct uet_receipt *receipt,
		   const struct uet_packet *slice)
{
	return assembly->missing && assembly->id == slice->request.psn &&
	       assembly->len == slice->control.probe_opaque && assembly->stamp == receipt->stamp &&
	       uet_addr_names(&assembly->from, &receipt->from);
}

/* With none free, an unfinished packet makes way, and is then simply lost. */
static struct uet_assembly *find_assembly(struct uet_slices *slices,
					  const struct uet_receipt *receipt,
					  const struct uet_packet *slice)
{
	struct uet_assembly **all = slices->assemblies, **slot = nullptr;

	for (struct uet_assembly **it = all; it < all + UET_ASSEMBLIES; it++) {
		if (*it && awaits(*it, receipt, slice))
			return *it;
		if (!slot && (!*it || !(*it)->missing))
			slot = it;
	}
	slot = slot ?: &all[slices->next_victim++ % UET_ASSEMBLIES];
	*slot = *slot ?: malloc(sizeof(**slot));
	if (!*slot)
		return nullptr;
	(*slot)->from = receipt->from;
	(*slot)->stamp = receipt->stamp;
	(*slot)->id = slice->request.psn;
	(*slot)->len = slice->control.probe_opaque;
	(*slot)->missing = (1U << howmany((*slot)->len, SLICE_BYTES)) - 1;
	return *slot;
}

bool uet_slices_receive(struct uet_slices *slices, const struct uet_receipt *receipt,
			const struct uet_packet *slice, struct iovec *whole)
{
	size_t len = slice->control.probe_opaque, offset = slice->control.payload;
	struct uet_assembly *assembly;

	*whole = (struct iovec){};
	if (len > UET_PACKET_MAX || offset >= len || offset % SLICE_BYTES ||
	    slice->payload_len != MIN(len - offset, SLICE_BYTES))
		return false;
	assembly = find_assembly(slices, receipt, slice);
	if (!assembly)
		return true;
	memcpy(assembly->bytes + offset, slice->payload, slice->payload_len);
	assembly->missing &= ~(1U << offset / SLICE_BYTES);
	if (!assembly->missing)
		*whole = (struct iovec){ assembly->bytes, len };
	return true;
}
