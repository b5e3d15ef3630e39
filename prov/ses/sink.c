/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/ses/sink.h"

void uet_sink_open(struct uet_sink *sink, struct uet_peer *from,
		   void (*end)(struct uet_wait *wait, struct uet_outcome outcome))
{
	uet_wait_begin(&sink->wait, from, end);
	uet_hash_insert(&from->ses->sinks, &sink->node, sink->token);
}

void uet_sink_close(struct uet_sink *sink)
{
	if (uet_sink_is_open(sink))
		uet_hash_remove(&sink->wait.peer->ses->sinks, &sink->node);
	uet_wait_stop(&sink->wait);
}

static struct uet_sink *find(const struct uet_peer *from, uint32_t token)
{
	uet_hash_for_each_match (sink, &from->ses->sinks, token, struct uet_sink, node)
		if (sink->token == token &&
		    (sink->wait.peer == from ||
		     uet_addr_names(&sink->wait.peer->flow.addr, &from->flow.addr)))
			return sink;
	return nullptr;
}

bool uet_sink_fill(struct uet_peer *from, uint32_t token, uint64_t base_offset,
		   const struct uet_request *request)
{
	struct uet_sink *sink = find(from, token);
	struct uet_fragment *fragment;

	if (uet_unlikely(!sink || request->len > sink->missing_bytes)) {
		from->flow.pds->counters->rx_stale++;
		return true;
	}
	if (sink->memory) {
		uet_place(sink->memory, sink->by_lines,
			  base_offset + request->header->message_offset, request->payload,
			  request->len);
	} else {
		fragment = uet_fragment_create(from->ses, request);
		if (!fragment)
			return false;
		uet_list_append(&sink->fragments, &fragment->link);
	}
	sink->missing_bytes -= request->len;
	if (!sink->missing_bytes)
		sink->wait.end(&sink->wait, UET_SUCCESS);
	return true;
}

bool uet_sink_fail(struct uet_peer *from, uint32_t token, struct uet_outcome outcome)
{
	struct uet_sink *sink = find(from, token);

	if (sink)
		sink->wait.end(&sink->wait, outcome);
	return sink;
}
