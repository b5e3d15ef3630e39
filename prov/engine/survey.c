/* SPDX-License-Identifier: BSD-2-Clause */
/* Datagrams on chosen paths, by which a program measures the fabric. */
#include "prov/engine/state.h"
#include "prov/net/socket.h"
#include "prov/ses/send.h"

int uet_engine_path_limits(struct uet_engine *engine, const struct uet_addr *to,
			   struct fi_uet_path_limits *limits)
{
	struct uet_contact *contact = uet_engine_contact(engine, to);

	if (!contact)
		return -FI_ENOMEM;
	*limits = (struct fi_uet_path_limits){
		.paths = 1 + uet_entropy_port_count(engine->settings),
		.datagram_bytes = contact->peer.flow.payload_bytes,
		.receive_bytes = engine->net->rx_capacity,
	};
	return 0;
}

uint16_t uet_engine_path_port(const struct uet_engine *engine, unsigned int path)
{
	const struct uet_settings *settings = engine->settings;

	if (!path)
		return engine->ses.self.port;
	return settings->last_port && path <= uet_entropy_port_count(settings)
		       ? uet_entropy_port_in_range(settings->last_port, path)
		       : 0;
}

int uet_engine_send_on_path(struct uet_engine *engine, const struct uet_addr *to, unsigned int path,
			    const struct iovec *datagrams, size_t count)
{
	struct uet_contact *contact;
	int err = 0;

	if (path > uet_entropy_port_count(engine->settings))
		return -FI_EINVAL;
	contact = uet_engine_contact(engine, to);
	if (!contact)
		return -FI_ENOMEM;
	uet_engine_now_ns(engine);
	for (size_t i = 0; i < count && !err; i++) {
		struct uet_tx_op op = { .iov = &datagrams[i], .iov_count = 1 };
		struct uet_packet packet;
		struct uet_iov payload;

		err = uet_ses_post_datagram(&contact->peer, &op, contact->peer.flow.payload_bytes,
					    &packet, &payload);
		if (!err)
			uet_outbox_add(&engine->outbox, &contact->route, path, &packet, &payload);
	}
	uet_outbox_flush(&engine->outbox);
	return err;
}

void uet_engine_tap(struct uet_engine *engine, fi_uet_tap_fn *tap, void *context)
{
	engine->tap = tap;
	engine->tap_context = context;
}
