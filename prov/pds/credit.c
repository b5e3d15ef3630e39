/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/pds/initiator.h"
#include "prov/pds/target.h"

#define UNIT_BYTES 256
#define TOTAL_MASK 0xffffff
#define GRANT_BYTES (16 * UET_KIB)
/* A little under the link's rate, so that a queue drains. */
#define PACE_PERCENT 99

/* How far total @a is ahead of @b; 0 if it is behind. */
static uint32_t lead(uint32_t a, uint32_t b)
{
	uint32_t difference = (a - b) & TOTAL_MASK;

	return difference <= TOTAL_MASK / 2 ? difference : 0;
}

uint32_t uet_credit_wanted(const struct uet_initiator *initiator)
{
	const struct uet_flow *flow = initiator->flow;
	/* Credit that the window cannot use would be taken from the other senders. */
	uint64_t bytes = initiator->credit.spent_bytes +
			 MIN(flow->backlog_bytes, uet_flow_window_bytes(flow));

	bytes = uet_sub_or_zero(bytes, initiator->credit.advance_bytes);
	return howmany(bytes, UNIT_BYTES) & TOTAL_MASK;
}

void uet_credit_on_grant(struct uet_credit *credit, uint32_t total)
{
	credit->granted_bytes +=
		(uint64_t)lead(total, credit->granted_bytes / UNIT_BYTES) * UNIT_BYTES;
}

static void grant_next(struct uet_granter *granter, struct uet_target *target, uint64_t now_ns)
{
	const struct uet_link *link = &target->flow->link;
	struct uet_grant *grant = &target->grant;
	uint32_t most = MAX(GRANT_BYTES, link->train_bytes / 2) / UNIT_BYTES;
	uint32_t units = MIN(lead(grant->wanted, grant->granted), most);

	grant->granted = (grant->granted + units) & TOTAL_MASK;
	uet_target_ack_now(target);
	uet_list_remove(&grant->link);
	if (grant->granted != grant->wanted)
		uet_list_append(&granter->waiting, &grant->link);
	/* A host that wakes late may catch up, but not by more than its usual lateness. */
	granter->next_ns =
		MAX(granter->next_ns, uet_sub_or_zero(now_ns, link->jitter_ns + UET_US)) +
		uet_link_time_ns(link, units * UNIT_BYTES) * 100 / PACE_PERCENT;
}

static void on_timer(struct uet_timer *timer, uint64_t now_ns)
{
	struct uet_pds *pds = uet_container_of(timer, struct uet_pds, granter.timer);
	struct uet_granter *granter = &pds->granter;
	struct uet_target *target;

	while ((target = uet_list_first(&granter->waiting, struct uet_target, grant.link))) {
		if (granter->next_ns > now_ns) {
			uet_timer_set(pds->timers, timer, granter->next_ns);
			break;
		}
		grant_next(granter, target, now_ns);
	}
}

void uet_granter_init(struct uet_granter *granter)
{
	uet_list_init(&granter->waiting);
	uet_timer_init(&granter->timer, on_timer);
}

void uet_grant_on_demand(struct uet_target *target, uint32_t wanted, uint64_t now_ns)
{
	struct uet_pds *pds = target->flow->pds;
	struct uet_grant *grant = &target->grant;

	grant->asked = true;
	if (!lead(wanted, grant->wanted))
		return;
	grant->wanted = wanted & TOTAL_MASK;
	if (!uet_list_linked(&grant->link))
		uet_list_append(&pds->granter.waiting, &grant->link);
	uet_timer_fire_by(pds->timers, &pds->granter.timer, MAX(pds->granter.next_ns, now_ns));
}
