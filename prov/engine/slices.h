/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A packet that proves too long for its path goes in slices, each a control packet, and is put
 * together before it is decoded. So its PSN keeps its contents, and no layer above needs to know.
 */
#pragma once

#include "prov/engine/outbox.h"
#include "prov/pds/pds.h"

#define UET_ASSEMBLIES 64

struct uet_assembly;

/* Ready when zeroed. */
struct uet_slices {
	uint32_t next_id;
	size_t next_victim;
	struct uet_assembly *assemblies[UET_ASSEMBLIES];
};

struct uet_engine;

void uet_slices_fini(struct uet_slices *slices);

/* As uet_outbox_add(), but it flushes too. */
void uet_slices_send(struct uet_engine *engine, struct uet_route *route, uint8_t entropy,
		     const struct uet_packet *packet, const struct uet_iov *payload);

/*
 * Returns false for a slice that makes no sense. Otherwise *@whole is the packet that it completes,
 * valid until the next call; or is empty.
 */
[[nodiscard]] bool uet_slices_receive(struct uet_slices *slices, const struct uet_receipt *receipt,
				      const struct uet_packet *slice, struct iovec *whole);
