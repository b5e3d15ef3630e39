/* SPDX-License-Identifier: BSD-2-Clause */
/* A target's life: opened by whichever SYN packet comes first, closed by its initiator. */
#include "prov/pds/target.h"

#include "prov/pds/tombstone.h"

/* Counting checks, not time, means that our own stall cannot expire a PDC. */
#define CHECKS_TO_EXPIRE 4
#define CHECK_MIN_NS (15 * UET_SECOND)
/* A PDC whose first packet is still missing when this many more have opened is given up. */
#define HALF_OPEN_MAX 16384

static uint64_t origin_of(const struct uet_addr *from, const struct uet_pds_request *request)
{
	return uet_hash_mix(uet_addr_hash(from) ^ (uint64_t)request->start_psn << 32 ^
			    (uint64_t)uet_addr_incarnation(from) << 16 ^ request->spdcid);
}

static bool belongs(const struct uet_target *target, const struct uet_receipt *receipt,
		    const struct uet_pds_request *request)
{
	return target->initiator_id == request->spdcid &&
	       uet_addr_names(&target->flow->addr, &receipt->from) &&
	       (!target->flow->pds->secure ||
		receipt->stamp == uet_session_stamp_at(&target->session, request->psn));
}

struct uet_target *uet_target_find(struct uet_pds *pds, const struct uet_receipt *receipt,
				   const struct uet_pds_request *request)
{
	struct uet_target *known;

	if (uet_unlikely(request->syn)) {
		uet_hash_for_each_match (target, &pds->targets_by_origin,
					 origin_of(&receipt->from, request), struct uet_target,
					 origin)
			if (target->start_psn == request->start_psn &&
			    belongs(target, receipt, request))
				return target;
		return nullptr;
	}
	known = uet_ids_find(&pds->targets, request->dpdcid);
	return known && belongs(known, receipt, request) ? known : nullptr;
}

static void on_timer(struct uet_timer *timer, uint64_t now_ns)
{
	struct uet_target *target = uet_container_of(timer, struct uet_target, timer);
	struct uet_pds *pds = target->flow->pds;

	if (now_ns >= target->ack_by_ns) {
		target->ack_by_ns = UET_NEVER;
		uet_target_ack_now(target);
	}
	if (now_ns >= target->check_ns) {
		if (target->silent_checks++ == CHECKS_TO_EXPIRE) {
			uet_target_end(target, now_ns);
			return;
		}
		target->check_ns = now_ns + MAX(pds->timeout_ns / CHECKS_TO_EXPIRE, CHECK_MIN_NS);
	}
	uet_timer_set(pds->timers, timer, MIN(target->ack_by_ns, target->check_ns));
}

static void leave_newest(struct uet_target *target)
{
	target->flow->pds->newest_target_count -= uet_list_linked(&target->newest_link);
	uet_list_remove(&target->newest_link);
}

/* So that a flood of SYN packets cannot use up the identifiers, and lock real peers out. */
static void join_newest(struct uet_target *target, uint64_t now_ns)
{
	struct uet_pds *pds = target->flow->pds;
	struct uet_target *oldest;

	uet_list_append(&pds->newest_targets, &target->newest_link);
	if (++pds->newest_target_count <= HALF_OPEN_MAX)
		return;
	oldest = uet_container_of(pds->newest_targets.next, struct uet_target, newest_link);
	leave_newest(oldest);
	if (uet_target_is_next(oldest, oldest->start_psn))
		uet_target_end(oldest, now_ns);
}

static struct uet_target *create(struct uet_flow *flow, const struct uet_receipt *receipt,
				 const struct uet_pds_request *request, enum uet_mode mode)
{
	struct uet_pds *pds = flow->pds;
	struct uet_target *target = calloc(1, sizeof(*target));

	if (!target)
		return nullptr;
	target->id = uet_ids_add(&pds->targets, target);
	if (!target->id) {
		free(target);
		return nullptr;
	}
	target->flow = flow;
	target->mode = mode;
	target->initiator_id = request->spdcid;
	target->session = uet_session_of_syn(request, receipt->stamp);
	target->start_psn = request->start_psn;
	target->cack_psn = target->highest_psn = target->trigger.psn = request->start_psn - 1;
	target->ack_by_ns = UET_NEVER;
	target->check_ns = receipt->now_ns + CHECK_MIN_NS;
	uet_timer_init(&target->timer, on_timer);
	uet_timer_set(pds->timers, &target->timer, target->check_ns);
	uet_hash_insert(&pds->targets_by_origin, &target->origin, origin_of(&flow->addr, request));
	uet_flow_get(flow);
	pds->counters->pdcs_opened++;
	join_newest(target, receipt->now_ns);
	return target;
}

struct uet_target *uet_target_open(struct uet_flow *flow, const struct uet_receipt *receipt,
				   const struct uet_pds_request *request, enum uet_mode mode)
{
	struct uet_pds *pds = flow->pds;
	struct uet_target *target;

	if (!request->syn) {
		uet_pds_refuse(flow, receipt, request,
			       uet_ids_find(&pds->targets, request->dpdcid)
				       ? UET_NACK_PDC_HDR_MISMATCH
				       : UET_NACK_INV_DPDCID);
		return nullptr;
	}
	if (request->psn - request->start_psn >= UET_PSN_WINDOW ||
	    uet_tombstone_exists(pds, origin_of(&flow->addr, request)))
		return nullptr;
	if (pds->closing) {
		uet_pds_refuse(flow, receipt, request, UET_NACK_CLOSING_IN_ERR);
		return nullptr;
	}
	if (pds->secure &&
	    !uet_tickets_valid(&pds->tickets, uet_session_of_syn(request, receipt->stamp).ticket)) {
		uet_pds_refuse(flow, receipt, request, UET_NACK_NEW_START_PSN);
		return nullptr;
	}
	target = create(flow, receipt, request, mode);
	if (!target)
		uet_pds_refuse(flow, receipt, request, UET_NACK_NO_PDC_AVAIL);
	return target;
}

bool uet_target_on_control(struct uet_target *target, const struct uet_receipt *receipt,
			   const struct uet_packet *packet)
{
	enum uet_control_type type = packet->control.ctl_type;
	uint32_t psn = packet->request.psn;

	/* The initiator's next PSN, as it was when the packet left, cannot be far from ours. */
	if (psn - target->cack_psn + UET_PSN_WINDOW > 2 * UET_PSN_WINDOW + 1 ||
	    (type != UET_CONTROL_CLEAR && type != UET_CONTROL_PROBE && type != UET_CONTROL_CLOSE))
		return false;
	if (target->closed)
		return true;

	target->silent_checks = 0;
	target->flow->heard_ns = receipt->now_ns;
	if (type == UET_CONTROL_CLEAR) {
		uet_target_clear(target, packet->control.payload);
		return true;
	}
	target->trigger = (struct uet_trigger){
		.arrival_ns = receipt->arrival_ns,
		.psn = psn,
		.probe = type == UET_CONTROL_PROBE,
		.probe_opaque = packet->control.probe_opaque,
		.source_port = receipt->source_port,
	};
	if (type == UET_CONTROL_PROBE && target->grant.asked)
		uet_grant_on_demand(target, packet->control.payload, receipt->now_ns);
	if (type == UET_CONTROL_CLOSE) {
		target->closed = true;
		target->cack_psn = target->highest_psn = psn;
		target->response_count = 0;
	}
	uet_target_ack_now(target);
	return true;
}

void uet_target_end(struct uet_target *target, uint64_t now_ns)
{
	struct uet_pds *pds = target->flow->pds;

	target->closed = true;
	uet_tombstone_add(pds, target->origin.hash, target->session.ticket, now_ns);
	leave_newest(target);
	uet_hash_remove(&pds->targets_by_origin, &target->origin);
	uet_ids_remove(&pds->targets, target->id);
	uet_timer_cancel(pds->timers, &target->timer);
	uet_list_remove(&target->grant.link);
	uet_list_remove(&target->link);
	uet_list_append(&pds->ended_targets, &target->link);
	pds->counters->pdcs_closed++;
}

void uet_target_destroy(struct uet_target *target)
{
	uet_list_remove(&target->link);
	uet_flow_put(target->flow);
	free(target->responses);
	free(target);
}
