/* SPDX-License-Identifier: BSD-2-Clause */
/* An initiator's life: opening with no handshake, control packets, and closing. */
#include "prov/pds/initiator.h"

struct uet_initiator *uet_initiator_create(struct uet_flow *flow, enum uet_mode mode)
{
	struct uet_pds *pds = flow->pds;
	struct uet_initiator *initiator = calloc(1, sizeof(*initiator));

	if (!initiator)
		return nullptr;
	initiator->id = uet_ids_add(&pds->initiators, initiator);
	if (!initiator->id) {
		free(initiator);
		return nullptr;
	}
	initiator->flow = flow;
	initiator->mode = mode;
	initiator->start_psn = pds->first_psn ? pds->first_psn-- : uet_random_next(pds->random);
	initiator->next_psn = initiator->start_psn;
	initiator->cack_psn = initiator->start_psn - 1;
	initiator->next_message_id = (uint16_t)initiator->start_psn;
	/* With a key, the first packet only fetches a ticket. */
	initiator->psn_window = pds->secure ? 1 : UET_DEFAULT_PSN_WINDOW;
	initiator->session.ticket = pds->secure ? uet_random_next(pds->random) : 0;
	initiator->session.serial = initiator->start_psn;
	initiator->credit = (struct uet_credit){
		.needed = flow->cc.ops->needs_credit && mode != UET_MODE_RUDI &&
			  !flow->link.reserved_bytes,
		.advance_bytes = uet_cc_first_window_bytes(&flow->link),
	};
	uet_list_init(&initiator->queued);
	uet_list_init(&initiator->unacked);
	uet_list_init(&initiator->in_flight);
	uet_list_init(&initiator->lost);
	uet_timer_init(&initiator->timer, uet_initiator_on_timer);

	uet_flow_get(flow);
	flow->initiators[mode] = initiator;
	pds->counters->pdcs_opened += mode != UET_MODE_RUDI;
	return initiator;
}

/* From here on, new messages for the peer open another PDC. */
static void retire(struct uet_initiator *initiator)
{
	if (initiator->closing)
		return;
	initiator->closing = true;
	uet_initiator_fail_messages(initiator);
	initiator->flow->initiators[initiator->mode] = nullptr;
	uet_flow_review(initiator->flow);
}

void uet_initiator_destroy(struct uet_initiator *initiator)
{
	struct uet_pds *pds = initiator->flow->pds;

	retire(initiator);
	uet_timer_cancel(pds->timers, &initiator->timer);
	uet_list_remove(&initiator->control_link);
	uet_ids_remove(&pds->initiators, initiator->id);
	pds->counters->pdcs_closed += initiator->mode != UET_MODE_RUDI;
	uet_flow_put(initiator->flow);
	free(initiator->by_psn);
	free(initiator);
}

void uet_initiator_close(struct uet_initiator *initiator, uint64_t now_ns)
{
	if (initiator->closing)
		return;
	if (!initiator->target_id) {
		uet_initiator_destroy(initiator);
		return;
	}
	retire(initiator);
	initiator->fruitless_probes = 0;
	initiator->probed_ns = now_ns;
	uet_initiator_control_due(initiator);
	uet_initiator_arm(initiator);
}

void uet_initiator_control_due(struct uet_initiator *initiator)
{
	if (!uet_list_linked(&initiator->control_link))
		uet_list_append(&initiator->flow->pds->control_due, &initiator->control_link);
}

static void build_probe(struct uet_initiator *initiator, uint64_t now_ns,
			struct uet_pds_control *control, struct uet_heading *heading)
{
	struct uet_probe *probe = &initiator->probes[initiator->next_probe % UET_PROBES_TRACKED];
	struct uet_flow *flow = initiator->flow;

	*probe = (struct uet_probe){ .sent_ns = now_ns };
	if (initiator->probes_due) {
		initiator->probes_due--;
		probe->entropy = uet_paths_scout(&flow->cc.paths, initiator->scouts++);
	} else {
		probe->padded = --initiator->sizing_probes_due && flow->sizing.trial_bytes;
		probe->trial_bytes = flow->sizing.trial_bytes;
		probe->entropy = initiator->sizing_entropy;
	}
	heading->entropy = probe->entropy;
	if (probe->padded)
		heading->padding_bytes = probe->trial_bytes + UET_REQUEST_HEADER_BYTES +
					 UET_ATOMIC_HEADER_BYTES - UET_CONTROL_HEADER_BYTES;
	control->ctl_type = UET_CONTROL_PROBE;
	control->payload =
		initiator->credit.needed ? uet_credit_wanted(initiator) : initiator->cack_psn + 1;
	control->probe_opaque = initiator->next_probe++;
	flow->pds->counters->tx_probes++;
}

void uet_initiator_build_control(struct uet_initiator *initiator, uint64_t now_ns,
				 struct uet_packet *packet, struct uet_heading *heading)
{
	struct uet_flow *flow = initiator->flow;

	*heading = (struct uet_heading){ .flow = flow, .entropy = flow->cc.paths.proven };
	packet->type = UET_PDS_CONTROL;
	packet->stamp = uet_session_stamp(&initiator->session, initiator->next_psn);
	/* Every control packet carries the next PSN, for a NACK to prove itself by. */
	packet->request = (struct uet_pds_request){ .psn = initiator->next_psn,
						    .spdcid = initiator->id,
						    .dpdcid = initiator->target_id,
						    .ar = true };
	packet->control = (struct uet_pds_control){ .initiator = flow->pds->initiator };

	if (initiator->closing) {
		packet->control.ctl_type = UET_CONTROL_CLOSE;
		packet->request.retx = initiator->fruitless_probes;
		heading->entropy = uet_paths_scout(&flow->cc.paths, initiator->fruitless_probes);
		initiator->clear_due = false;
		initiator->probes_due = initiator->sizing_probes_due = 0;
	} else if (initiator->clear_due) {
		packet->control.ctl_type = UET_CONTROL_CLEAR;
		packet->control.payload = initiator->cack_psn;
		packet->request.ar = false;
		initiator->clear_due = false;
	} else {
		build_probe(initiator, now_ns, &packet->control, heading);
	}
	if (!initiator->probes_due && !initiator->sizing_probes_due)
		uet_list_remove(&initiator->control_link);
}
