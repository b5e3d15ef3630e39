/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/engine/outbox.h"

#include "prov/engine/observe.h"

void uet_outbox_init(struct uet_outbox *outbox, struct uet_guard *guard, uint8_t data_tos,
		     uint8_t feedback_tos)
{
	outbox->net = guard->net;
	outbox->counters = guard->counters;
	outbox->guard = guard;
	outbox->data_tos = data_tos;
	outbox->feedback_tos = feedback_tos;
	outbox->burst = (struct uet_burst){ .pieces = outbox->pieces };
	outbox->piece_count = outbox->staged_bytes = outbox->wrapped_bytes = outbox->tails = 0;
}

/*
 * Only the last packet of a train may be shorter than the first, so each message would cost a send.
 * Tails of one length make a train of their own. Only what follows an ordered write must wait for
 * them, and holding that costs far less than the sends.
 */
static void put_tails_last(struct uet_outbox *outbox)
{
	struct uet_burst *burst = &outbox->burst;
	struct uet_tx_packet tails[UET_BURST_PACKETS], *packet = burst->packets, *tail = tails;
	struct iovec tail_pieces[UET_ARRAY_SIZE(outbox->pieces)], *tail_piece = tail_pieces;
	struct iovec *piece = outbox->pieces, *next = outbox->pieces;

	for (size_t i = 0; i < burst->count; i++) {
		struct iovec *end = next + burst->packets[i].piece_count;
		bool is_tail = outbox->tails >> i & 1;

		*(is_tail ? tail++ : packet++) = burst->packets[i];
		while (next < end)
			*(is_tail ? tail_piece++ : piece++) = *next++;
	}
	memcpy(packet, tails, (tail - tails) * sizeof(*tails));
	memcpy(piece, tail_pieces, (tail_piece - tail_pieces) * sizeof(*tail_pieces));
}

void uet_outbox_flush(struct uet_outbox *outbox)
{
	if (!outbox->burst.count)
		return;
	if (outbox->tails)
		put_tails_last(outbox);
	uet_watch_stir(&uet_container_of(outbox, struct uet_engine, outbox)->watch);
	outbox->counters->tx_bursts++;
	outbox->counters->tx_packets += outbox->burst.count;
	outbox->counters->tx_errors += outbox->net->ops->send(outbox->net, &outbox->burst);
	outbox->burst.count = outbox->piece_count = 0;
	outbox->staged_bytes = outbox->wrapped_bytes = outbox->tails = 0;
}

static bool is_on_sockets(const struct uet_route *route)
{
	return route->train_bytes && !route->reserved_bytes;
}

static bool breaks_train(const struct uet_route *route, const struct uet_packet *packet)
{
	return is_on_sockets(route) && packet->next_hdr == UET_HDR_REQUEST && packet->ses.eom &&
	       !packet->ses.som;
}

/* @packet's pieces are in place already. */
static void append(struct uet_outbox *outbox, const struct uet_packet *packet,
		   struct uet_tx_packet encoded)
{
	outbox->tails |= (uint64_t)breaks_train(outbox->burst.route, packet) << outbox->burst.count;
	outbox->piece_count += encoded.piece_count;
	outbox->burst.packets[outbox->burst.count++] = encoded;
}

static void add_wrapped(struct uet_outbox *outbox, uint8_t entropy, const struct uet_packet *packet,
			const struct uet_iov *payload)
{
	uint8_t *out = outbox->guard->wrapped + outbox->wrapped_bytes;
	size_t len;

	if (!outbox->wrapped_bytes)
		uet_guard_refresh(outbox->guard, outbox->net->ops->now_ns(outbox->net));
	len = uet_guard_wrap(outbox->guard, &outbox->burst.route->to, packet, payload, out);
	if (uet_unlikely(!len)) {
		outbox->counters->tx_errors++;
		return;
	}
	outbox->wrapped_bytes += len;
	outbox->pieces[outbox->piece_count] = (struct iovec){ out, len };
	append(outbox, packet,
	       (struct uet_tx_packet){ .len = len, .piece_count = 1, .entropy = entropy });
}

void uet_outbox_add(struct uet_outbox *outbox, struct uet_route *route, uint8_t entropy,
		    const struct uet_packet *packet, const struct uet_iov *payload)
{
	size_t payload_len = payload ? payload->len : 0, piece_count = 1, header_len = 0;
	/* Probes go as data: one that overtook the queue would make what is in it look lost. */
	bool feedback = packet->type == UET_PDS_ACK_CC || packet->type == UET_PDS_NACK;
	uint8_t tos = feedback ? outbox->feedback_tos : outbox->data_tos;
	struct iovec *pieces;
	uint8_t *header;

	uet_observe_send(outbox, route, entropy, packet, payload_len);
	if (route != outbox->burst.route || tos != outbox->burst.tos || uet_outbox_full(outbox))
		uet_outbox_flush(outbox);
	outbox->burst.route = route;
	outbox->burst.tos = tos;
	pieces = &outbox->pieces[outbox->piece_count];
	header = &outbox->staging[outbox->staged_bytes];
	if (outbox->guard->overhead) {
		if (!outbox->guard->tss || !route->reserved_bytes ||
		    !uet_guard_may_go_bare(packet)) {
			add_wrapped(outbox, entropy, packet, payload);
			return;
		}
		uet_wire_encode_bare(packet->stamp, header);
		header_len = UET_BARE_PREFIX_BYTES;
	}
	header_len += uet_wire_encode(packet, header + header_len);
	pieces[0] = (struct iovec){ header, header_len };

	if (payload_len >
	    (is_on_sockets(route) ? UET_STAGED_PAYLOAD_MAX : UET_COPIED_PAYLOAD_MAX)) {
		for (size_t i = 0; i < payload->count; i++)
			pieces[piece_count++] = payload->pieces[i];
	} else if (payload_len) {
		uet_iov_gather(payload, header + header_len);
		pieces[0].iov_len += payload_len;
	}
	outbox->staged_bytes += pieces[0].iov_len;
	append(outbox, packet,
	       (struct uet_tx_packet){ .len = header_len + payload_len,
				       .piece_count = piece_count,
				       .entropy = entropy });
}
