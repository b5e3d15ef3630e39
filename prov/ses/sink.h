/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A place that a peer's bytes are on their way to. Packets find it by token each time, so once it
 * is closed, for whatever reason, no late packet can reach its memory.
 */
#pragma once

#include "prov/ses/fragment.h"
#include "prov/ses/peer.h"
#include "prov/ses/place.h"

struct uet_sink {
	struct uet_wait wait; /* ends when the last byte has come, and must close the sink */
	struct uet_hash_node node;
	uint32_t token;
	bool by_lines; /* FI_UET_LINE_ORDER */
	uint64_t missing_bytes;
	const struct uet_iov *memory; /* bytes beyond its end are dropped; NULL to keep fragments */
	struct uet_list fragments;
};

/* The caller has set token, missing_bytes and memory. */
void uet_sink_open(struct uet_sink *sink, struct uet_peer *from,
		   void (*end)(struct uet_wait *wait, struct uet_outcome outcome));
/* Does nothing to a sink that is not open. Fragments stay. */
void uet_sink_close(struct uet_sink *sink);

static inline bool uet_sink_is_open(const struct uet_sink *sink)
{
	return uet_list_linked(&sink->node.link);
}

/*
 * Gives a packet, which is @base_offset into the whole, to the sink that @token names; or drops
 * it if there is none. Returns false if it must wait for memory.
 */
[[nodiscard]] bool uet_sink_fill(struct uet_peer *from, uint32_t token, uint64_t base_offset,
				 const struct uet_request *request);

/* Does nothing if there is no such sink. Returns whether there was. */
bool uet_sink_fail(struct uet_peer *from, uint32_t token, struct uet_outcome outcome);
