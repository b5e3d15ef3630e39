/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/pds/initiator.h"
#include "prov/pds/target.h"
#include "prov/pds/tombstone.h"

#define SPARE_PACKET_BYTES (256 * UET_KIB)

void uet_pds_init(struct uet_pds *pds)
{
	uet_list_init(&pds->finished);
	uet_list_init(&pds->eventful);
	uet_list_init(&pds->ended_targets);
	uet_list_init(&pds->unused_flows);
	uet_list_init(&pds->ready);
	uet_list_init(&pds->control_due);
	uet_list_init(&pds->acks_due);
	uet_list_init(&pds->tombstones_by_age);
	uet_list_init(&pds->newest_targets);
	if (pds->secure)
		pds->tickets.spent = pds->tickets.issued = uet_random_next(pds->random);
	uet_egress_init(&pds->egress);
	uet_granter_init(&pds->granter);
	uet_hash_init(&pds->targets_by_origin);
	uet_hash_init(&pds->tombstones);
	uet_pool_init(&pds->sent_packets, sizeof(struct uet_sent), SPARE_PACKET_BYTES);
}

void uet_pds_abandon(struct uet_pds *pds)
{
	for (uint32_t id = 0; id < pds->initiators.size; id++)
		if (pds->initiators.slots[id])
			uet_initiator_destroy(pds->initiators.slots[id]);
	for (uint32_t id = 0; id < pds->targets.size; id++)
		if (pds->targets.slots[id])
			uet_target_end(pds->targets.slots[id], 0);
	while (pds->nack_count)
		uet_flow_put(pds->nacks[--pds->nack_count].heading.flow);
}

void uet_pds_fini(struct uet_pds *pds)
{
	uet_timer_cancel(pds->timers, &pds->egress.timer);
	uet_timer_cancel(pds->timers, &pds->granter.timer);
	uet_tombstones_expire(pds, UET_NEVER);
	uet_hash_fini(&pds->tombstones);
	uet_hash_fini(&pds->targets_by_origin);
	uet_ids_fini(&pds->initiators);
	uet_ids_fini(&pds->targets);
	uet_pool_fini(&pds->sent_packets);
}

void uet_pds_close(struct uet_pds *pds, uint64_t now_ns)
{
	pds->closing = true;
	for (uint32_t id = 0; id < pds->initiators.size; id++)
		if (pds->initiators.slots[id])
			uet_initiator_close(pds->initiators.slots[id], now_ns);
	for (uint32_t id = 0; id < pds->targets.size; id++)
		if (pds->targets.slots[id])
			uet_target_ack_now(pds->targets.slots[id]);
}

void uet_pds_refuse(struct uet_flow *flow, const struct uet_receipt *receipt,
		    const struct uet_pds_request *request, enum uet_nack_code code)
{
	struct uet_pds *pds = flow->pds;

	if (pds->nack_count == UET_NACKS_MAX)
		return;
	uet_flow_get(flow);
	pds->nacks[pds->nack_count++] = (struct uet_pending_nack){
		.heading = { .flow = flow,
			     .entropy = uet_flow_reply_entropy(flow, receipt->source_port) },
		.nack = { .nack_code = code,
			  .nack_psn = request->psn,
			  .dpdcid = request->spdcid,
			  .marked = receipt->marked,
			  .retx = request->retx,
			  .ticket = code == UET_NACK_NEW_START_PSN ? ++pds->tickets.issued : 0 },
		.stamp = receipt->stamp,
	};
}

static void next_nack(struct uet_pds *pds, struct uet_packet *packet, struct uet_heading *heading)
{
	const struct uet_pending_nack *pending = &pds->nacks[--pds->nack_count];

	packet->type = UET_PDS_NACK;
	packet->nack = pending->nack;
	packet->stamp = pending->stamp;
	*heading = pending->heading;
	uet_flow_put(heading->flow);
}

void uet_pds_next_control(struct uet_pds *pds, uint64_t now_ns, struct uet_packet *packet,
			  struct uet_heading *heading)
{
	struct uet_target *target = uet_list_first(&pds->acks_due, struct uet_target, link);
	struct uet_initiator *initiator =
		uet_list_first(&pds->control_due, struct uet_initiator, control_link);

	packet->next_hdr = UET_HDR_NONE;
	if (target)
		uet_target_build_ack(target, now_ns, packet, heading);
	else if (initiator)
		uet_initiator_build_control(initiator, now_ns, packet, heading);
	else
		next_nack(pds, packet, heading);
}
