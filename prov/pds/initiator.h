/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The sending side of a PDC. RUD and ROD differ only in what the target does, and RUDI in that
 * each packet is answered singly; so one window, SACK and resend machine serves all three.
 *
 * initiator.c opens and closes it, send.c cuts and sends packets, ack.c takes the answers, and
 * loss.c decides what is lost and when the peer is dead.
 */
#pragma once

#include "prov/pds/flow.h"

#define UET_PROBES_TRACKED 8

struct uet_probe {
	uint64_t sent_ns;     /* 0 once it is answered */
	uint16_t trial_bytes; /* 0 unless it is one of a pair that tries a payload size */
	bool padded;
	uint8_t entropy;
};

/* A PSN that has been sent, and not yet cumulatively acknowledged. */
struct uet_sent {
	struct uet_list
		link; /* in the in-flight or the lost list; in neither once it has arrived */
	struct uet_piece piece;
	uint64_t sent_ns; /* of the latest copy */
	uint32_t psn;
	uint8_t sends;	/* stops counting at 3 */
	uint8_t losses; /* trims are not counted; wraps */
	uint8_t entropy;
	bool loads_link; /* it counts in the egress's bytes */
	bool leads_train;
	bool lost;
};

struct uet_initiator {
	struct uet_flow *flow;
	enum uet_mode mode;
	uint16_t id;
	uint16_t target_id; /* 0 until the target has answered; requests carry SYN until then */
	bool closing;

	struct uet_session session;
	uint32_t start_psn, cack_psn, next_psn;
	uint32_t psn_window; /* how far beyond cack_psn the target takes PSNs */
	uint16_t next_message_id;
	uint32_t by_psn_size;
	struct uet_sent **by_psn; /* a ring */

	struct uet_list queued;	   /* of uet_message: not wholly cut into packets yet */
	struct uet_list unacked;   /* of uet_message: wholly cut */
	struct uet_list in_flight; /* of uet_sent, in order of sending */
	struct uet_list lost;	   /* of uet_sent, waiting to be resent */

	uint32_t unasked_bytes, unasked_packets; /* sent since we last asked for an ACK */
	bool completion_unasked;
	bool awaits_verdict; /* on the latest packet, which begins a doubtful message */
	struct uet_credit credit;

	struct uet_timer timer;
	uint64_t latest_arrived_ns; /* when the latest packet known to have arrived was sent */
	uint64_t heard_ns;	    /* the last answer, or when we began to wait for one */
	uint64_t answered_ns;	    /* when the last answer arrived, rather than was read */
	uint64_t probed_ns;
	uint32_t fruitless_probes;  /* since anything new was acknowledged */
	uint32_t unanswered_probes; /* since heard_ns */
	bool warned;

	struct uet_list control_link;
	bool clear_due;
	uint8_t probes_due, sizing_probes_due, sizing_entropy;
	uint16_t next_probe;
	uint32_t scouts; /* probes sent since heard_ns */
	struct uet_probe probes[UET_PROBES_TRACKED];
};

static inline uint32_t uet_sent_bytes(const struct uet_sent *sent)
{
	return sent->piece.len + UET_REQUEST_OVERHEAD;
}

static inline uint32_t uet_initiator_outstanding(const struct uet_initiator *initiator)
{
	return initiator->next_psn - initiator->cack_psn - 1;
}

static inline struct uet_sent **uet_initiator_slot(const struct uet_initiator *initiator,
						   uint32_t psn)
{
	return &initiator->by_psn[psn & (initiator->by_psn_size - 1)];
}

/* The record of @psn, which may be any value; NULL unless it is outstanding. */
static inline struct uet_sent *uet_initiator_find_sent(const struct uet_initiator *initiator,
						       uint32_t psn)
{
	if (psn - initiator->cack_psn - 1 >= uet_initiator_outstanding(initiator))
		return nullptr;
	return *uet_initiator_slot(initiator, psn);
}

/* Until the PDC is open there is nobody to grant any, and the window alone decides. */
static inline bool uet_initiator_lacks_credit(const struct uet_initiator *initiator)
{
	return uet_credit_exhausted(&initiator->credit) && initiator->target_id;
}

static inline bool uet_initiator_can_send(const struct uet_initiator *initiator)
{
	if (uet_unlikely(uet_initiator_lacks_credit(initiator)))
		return false;
	return !uet_list_empty(&initiator->lost) ||
	       (!uet_list_empty(&initiator->queued) && !initiator->awaits_verdict &&
		uet_initiator_outstanding(initiator) < initiator->psn_window);
}

/* initiator.c */
struct uet_initiator *uet_initiator_create(struct uet_flow *flow, enum uet_mode mode);
/* These two fail any message that is not acknowledged; only close tells the target. */
void uet_initiator_close(struct uet_initiator *initiator, uint64_t now_ns);
void uet_initiator_destroy(struct uet_initiator *initiator);
void uet_initiator_control_due(struct uet_initiator *initiator);
void uet_initiator_build_control(struct uet_initiator *initiator, uint64_t now_ns,
				 struct uet_packet *packet, struct uet_heading *heading);

/* send.c */
void uet_initiator_enqueue(struct uet_initiator *initiator, struct uet_message *message);
/* The nominal size of what send would send. Both need uet_initiator_can_send(). */
uint32_t uet_initiator_next_bytes(const struct uet_initiator *initiator);
/* Returns NULL without memory. */
struct uet_sent *uet_initiator_send(struct uet_initiator *initiator, uint64_t now_ns,
				    struct uet_packet *packet);
/* Takes a packet out of the in-flight or the lost list. */
void uet_initiator_withdraw(struct uet_initiator *initiator, struct uet_sent *sent);
/* Forgets every packet up to @psn, and finishes the messages that end there. */
void uet_initiator_advance(struct uet_initiator *initiator, uint32_t psn);
void uet_initiator_fail_messages(struct uet_initiator *initiator);

/* ack.c. Each returns false, having changed nothing, if the packet answers none of ours. */
bool uet_initiator_on_ack(struct uet_pds *pds, const struct uet_receipt *receipt,
			  const struct uet_pds_ack *ack);
bool uet_initiator_on_nack(struct uet_pds *pds, const struct uet_receipt *receipt,
			   const struct uet_pds_nack *nack);
/* Also gives the piece that was answered, for the caller to put any data in place at once. */
bool uet_initiator_on_rudi(struct uet_pds *pds, const struct uet_receipt *receipt,
			   const struct uet_packet *packet, struct uet_piece *piece);

/* loss.c */
void uet_initiator_queue_resend(struct uet_initiator *initiator, struct uet_sent *sent);
void uet_initiator_on_loss(struct uet_initiator *initiator, struct uet_sent *sent,
			   enum uet_loss_cause cause, uint64_t now_ns);
void uet_initiator_find_losses(struct uet_initiator *initiator, uint64_t now_ns);
/* What went just before @arrived on the same path, and has not come, is lost. */
void uet_initiator_find_gap(struct uet_initiator *initiator, const struct uet_sent *arrived,
			    uint64_t now_ns);
void uet_initiator_on_needless_resend(struct uet_initiator *initiator);
void uet_initiator_arm(struct uet_initiator *initiator);
void uet_initiator_on_timer(struct uet_timer *timer, uint64_t now_ns);
