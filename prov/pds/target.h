/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The receiving side of a PDC: it tells new requests from duplicates, and acknowledges.
 *
 * A request is first classified, which records nothing. The layer above then settles it, holds it
 * to settle later, or drops it so that it is sent again. A held request is SACKed, which spares the
 * resend, but only settled ones are acknowledged cumulatively, which is what completes a message.
 *
 * target.c opens and closes it, and receipt.c records requests and builds ACKs.
 */
#pragma once

#include "prov/pds/flow.h"

#define UET_PSN_WORDS (UET_PSN_WINDOW / 64)

enum uet_psn_class {
	UET_PSN_NEW,
	UET_PSN_DUPLICATE,
	UET_PSN_BEYOND_WINDOW,
};

struct uet_stream;

/* The packet that the next ACK answers. */
struct uet_trigger {
	uint64_t arrival_ns;
	uint32_t psn;
	uint16_t probe_opaque;
	uint16_t source_port;
	bool marked, retx, probe;
};

struct uet_target {
	struct uet_flow *flow;
	struct uet_stream *stream; /* for the layer above */
	struct uet_hash_node origin;
	struct uet_list link; /* in acks_due, and at last in ended_targets */
	struct uet_list newest_link;
	enum uet_mode mode;
	uint16_t id, initiator_id;
	bool closed; /* only the answer to CLOSE remains */

	struct uet_session session;
	uint32_t start_psn;
	uint32_t cack_psn; /* this and all before it are settled */
	uint32_t highest_psn;
	uint64_t received_bytes;

	struct uet_grant grant;
	struct uet_trigger trigger;
	uint64_t ack_by_ns;    /* UET_NEVER while there is nothing to tell */
	uint64_t ack_limit_ns; /* as far as that can be put off */
	uint32_t asked_psn;    /* with asked: the initiator waits to hear that this is settled */
	bool asked;
	uint8_t duplicates;

	struct uet_timer timer;
	uint64_t check_ns; /* when to look again whether the initiator is still there */
	uint8_t silent_checks;

	/* Every ACK repeats all of these until they are cleared, so none can pass for success. */
	uint8_t response_count;
	struct uet_psn_response *responses;

	/* Rings of bits for the PSNs beyond cack_psn. */
	uint64_t arrived[UET_PSN_WORDS], settled[UET_PSN_WORDS];
};

/* target.c */

/* The PDC that a request or control packet from receipt->from names, or NULL. */
struct uet_target *uet_target_find(struct uet_pds *pds, const struct uet_receipt *receipt,
				   const struct uet_pds_request *request);

/* Opens a PDC for a request that found none. Otherwise sends the NACK that is due, if any. */
struct uet_target *uet_target_open(struct uet_flow *flow, const struct uet_receipt *receipt,
				   const struct uet_pds_request *request, enum uet_mode mode);

/* Returns false, having changed nothing, for a control packet that makes no sense here. */
bool uet_target_on_control(struct uet_target *target, const struct uet_receipt *receipt,
			   const struct uet_packet *packet);

/* Moves it to ended_targets, from which the owner destroys it. */
void uet_target_end(struct uet_target *target, uint64_t now_ns);
void uet_target_destroy(struct uet_target *target);

/* receipt.c */

/* Safe for any @psn. */
enum uet_psn_class uet_target_classify(const struct uet_target *target, uint32_t psn);

/* Records a new request that is being kept, whether it is settled at once or held. */
void uet_target_admit(struct uet_target *target, const struct uet_receipt *receipt,
		      const struct uet_pds_request *request, size_t payload_len);
void uet_target_settle(struct uet_target *target, uint32_t psn);
void uet_target_on_duplicate(struct uet_target *target, const struct uet_receipt *receipt,
			     const struct uet_pds_request *request);

/* Whether @psn may be given a response. If not, it may once earlier ones are cleared. */
[[nodiscard]] bool uet_target_can_respond(struct uet_target *target, uint32_t psn);
void uet_target_respond(struct uet_target *target, uint32_t psn,
			const struct uet_ses_response *response);
/* Forgets the responses that the initiator has; returns whether there were any. */
bool uet_target_clear(struct uet_target *target, uint32_t clear_psn);

void uet_target_ack_now(struct uet_target *target);
void uet_target_build_ack(struct uet_target *target, uint64_t now_ns, struct uet_packet *packet,
			  struct uet_heading *heading);

/* Whether every request before @psn is settled. */
static inline bool uet_target_is_next(const struct uet_target *target, uint32_t psn)
{
	return psn == target->cack_psn + 1;
}
