/* SPDX-License-Identifier: BSD-2-Clause */
/* The initiator's side of secure set-up. */
#include "prov/pds/initiator.h"

static struct uet_initiator *answered(struct uet_pds *pds, const struct uet_receipt *receipt,
				      uint16_t id, uint32_t psn)
{
	struct uet_initiator *initiator = uet_ids_find(&pds->initiators, id);

	return initiator && receipt->stamp == uet_session_stamp_at(&initiator->session, psn)
		       ? initiator
		       : nullptr;
}

static void take_ticket(struct uet_initiator *initiator, uint64_t ticket, uint64_t now_ns)
{
	struct uet_sent *first = uet_initiator_find_sent(initiator, initiator->start_psn);

	initiator->session.ticket = ticket;
	initiator->session.ticketed = true;
	initiator->psn_window = UET_DEFAULT_PSN_WINDOW;
	initiator->fruitless_probes = initiator->unanswered_probes = initiator->scouts = 0;
	initiator->heard_ns = now_ns;
	if (first) {
		/* No earlier copy can be acknowledged, so the next one times a round trip. */
		first->sends = 0;
		uet_initiator_queue_resend(initiator, first);
	}
	uet_flow_review(initiator->flow);
}

static bool screen_nack(struct uet_pds *pds, const struct uet_receipt *receipt,
			const struct uet_pds_nack *nack)
{
	struct uet_initiator *initiator = answered(pds, receipt, nack->dpdcid, nack->nack_psn);

	if (!initiator || nack->nack_code != UET_NACK_NEW_START_PSN)
		return initiator;
	if (!initiator->session.ticketed) {
		take_ticket(initiator, nack->ticket, receipt->now_ns);
	} else if (!initiator->target_id) {
		/* Our messages may have arrived under the old ticket, so they cannot go again. */
		uet_flow_raise(initiator->flow, UET_FLOW_FORGOT_US);
		uet_initiator_destroy(initiator);
	}
	return true;
}

bool uet_session_screen(struct uet_pds *pds, const struct uet_receipt *receipt,
			const struct uet_packet *packet)
{
	switch (packet->type) {
	case UET_PDS_ACK_CC:
		return answered(pds, receipt, packet->ack.dpdcid, packet->ack.cack_psn);
	case UET_PDS_NACK:
		return screen_nack(pds, receipt, &packet->nack);
	case UET_PDS_RUDI_REQ:
	case UET_PDS_RUDI_RESP:
		return false;
	default:
		return true;
	}
}
