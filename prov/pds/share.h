/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The receiver's side of flow control. Its socket buffer or ring is the real last queue, and that
 * neither marks nor trims; so each ACK tells the sender its share of it, and a penalty when it
 * fills all the same.
 */
#pragma once

#include "prov/wire/wire.h"

struct uet_share {
	size_t capacity_bytes, backlog_bytes; /* kept up to date by the owner */

	uint64_t epoch; /* time, in steps of a few milliseconds */
	uint32_t senders, last_senders;
};

/* Counts a sender of bulk data. @seen_epoch is that sender's, and starts as 0. */
void uet_share_note_sender(struct uet_share *share, uint64_t *seen_epoch, uint64_t now_ns);

void uet_share_advertise(const struct uet_share *share, struct uet_pds_ack *ack);

/* The most that the sender of @ack wants in flight. */
uint32_t uet_share_granted_bytes(const struct uet_pds_ack *ack);
