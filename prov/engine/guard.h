/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What every packet passes between its headers and the back end: sealing with a key, the CRC
 * trailer, or nothing. It also follows the key file, and tells the user what it turns away.
 */
#pragma once

#include "common/counters.h"
#include "common/iov.h"
#include "prov/net/net.h"
#include "prov/tss/keys.h"
#include "prov/wire/sealed.h"

/* A payload this short is copied next to its header: each piece has a cost of its own. */
#define UET_COPIED_PAYLOAD_MAX 256

struct uet_tss;

struct uet_guard {
	struct uet_net *net;
	struct uet_counters *counters;
	const char *key_file;
	struct uet_tss *tss; /* NULL without a key */
	size_t overhead;     /* bytes added to each packet; 0 if it does nothing */
	uint64_t reread_ns, next_report_ns;
	uint8_t *opened;  /* the plain text of the latest packet */
	uint8_t *wrapped; /* room for a burst of packets */

	struct uet_key_fault fault; /* of the key file at its latest reading; empty if none */
};

/* A packet that has passed. It is valid until the next is opened. */
struct uet_opened {
	const uint8_t *data;
	size_t len;
	uint64_t stamp;
	bool bare; /* it came unsealed through shared memory */
};

/*
 * Whether a packet may cross shared memory unsealed. Those of an open PDC may: their stamp shows
 * that the sender had the key when it set the PDC up.
 */
static inline bool uet_guard_may_go_bare(const struct uet_packet *packet)
{
	if (packet->type == UET_PDS_RUD_REQ || packet->type == UET_PDS_ROD_REQ)
		return !packet->request.syn;
	return packet->type == UET_PDS_ACK_CC;
}

size_t uet_guard_overhead(const struct uet_settings *settings);

/* Reports the cause of a failure, and returns it as a negative errno. Call fini even then. */
[[nodiscard]] int uet_guard_init(struct uet_guard *guard, const struct uet_settings *settings,
				 struct uet_net *net, struct uet_counters *counters);
void uet_guard_fini(struct uet_guard *guard);

/* Call before each burst in either direction. An idle endpoint thus never reads the file. */
void uet_guard_refresh(struct uet_guard *guard, uint64_t now_ns);

/* Writes the whole packet, and returns its length; 0 if it is lost for want of memory. */
size_t uet_guard_wrap(struct uet_guard *guard, const struct uet_addr *to,
		      const struct uet_packet *packet, const struct uet_iov *payload, uint8_t *out);

[[nodiscard]] bool uet_guard_check(struct uet_guard *guard, const struct uet_rx_train *train,
				   struct uet_opened *packet);

/* Replaces @packet by what it protects. If it returns false, the drop has been counted. */
[[nodiscard]] static inline bool
uet_guard_open(struct uet_guard *guard, const struct uet_rx_train *train, struct uet_opened *packet)
{
	return (!guard->overhead && !uet_wire_is_sealed(packet->data, packet->len)) ||
	       uet_guard_check(guard, train, packet);
}
