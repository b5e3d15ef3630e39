/* SPDX-License-Identifier: BSD-2-Clause */
/* Builds bursts for the back end. Headers are written here; long payloads stay where they are. */
#pragma once

#include "prov/engine/guard.h"

/* The kernel charges more for a piece than a copy of this much costs, which covers MTU 1500. */
#define UET_STAGED_PAYLOAD_MAX 1536

struct uet_outbox {
	struct uet_net *net;
	struct uet_counters *counters;
	struct uet_guard *guard;
	size_t wrapped_bytes;
	uint8_t data_tos, feedback_tos;
	struct uet_burst burst;
	size_t piece_count, staged_bytes;
	uint64_t tails; /* a bit for each packet that is the short end of a longer message */
	struct iovec pieces[UET_BURST_PACKETS * (1 + UET_IOV_MAX)];
	uint8_t staging[UET_BURST_PACKETS * (UET_REQUEST_HEADER_BYTES + UET_STAGED_PAYLOAD_MAX) +
			UET_BARE_PREFIX_BYTES + UET_HEADER_MAX];
};

void uet_outbox_init(struct uet_outbox *outbox, struct uet_guard *guard, uint8_t data_tos,
		     uint8_t feedback_tos);

/* @payload may be NULL. Its bytes must stay as they are until the next flush. */
void uet_outbox_add(struct uet_outbox *outbox, struct uet_route *route, uint8_t entropy,
		    const struct uet_packet *packet, const struct uet_iov *payload);
void uet_outbox_flush(struct uet_outbox *outbox);

static inline bool uet_outbox_full(const struct uet_outbox *outbox)
{
	return outbox->burst.count == UET_BURST_PACKETS ||
	       outbox->staged_bytes + UET_BARE_PREFIX_BYTES + UET_HEADER_MAX +
			       UET_STAGED_PAYLOAD_MAX >
		       sizeof(outbox->staging);
}
