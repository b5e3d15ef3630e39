/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The packet delivery sublayer of one endpoint: it cuts messages into packets, delivers each
 * exactly once, and says which messages have arrived. It is given packets and the time, and leaves
 * its results in lists for the caller to empty.
 *
 * A packet delivery context (PDC) carries requests one way, from an initiator to a target. All
 * PDCs with one peer belong to a flow, which has the one congestion window.
 */
#pragma once

#include "common/addr.h"
#include "common/counters.h"
#include "common/pool.h"
#include "common/random.h"
#include "common/settings.h"
#include "common/timer.h"
#include "prov/pds/credit.h"
#include "prov/pds/egress.h"
#include "prov/pds/ids.h"
#include "prov/pds/session.h"
#include "prov/pds/share.h"
#include "prov/wire/wire.h"

/* No PDC has more PSNs outstanding. */
#define UET_PSN_WINDOW 2048
/* Default_MPR: what any target takes before it has said otherwise. */
#define UET_DEFAULT_PSN_WINDOW (8 * UET_MPR_UNIT)
#define UET_NACKS_MAX 16

enum uet_mode {
	UET_MODE_RUD,
	UET_MODE_ROD,
	UET_MODE_RUDI,
	UET_MODES,
};

struct uet_flow;

/* How a packet came in. */
struct uet_receipt {
	struct uet_addr from; /* the port and incarnation only once a header has given them */
	uint16_t source_port; /* the sender's entropy value */
	bool marked;
	bool sliced;
	uint64_t arrival_ns, now_ns;
	uint64_t stamp; /* with a key; see session.h */
};

/* Where a packet is to go. */
struct uet_heading {
	struct uet_flow *flow;
	uint8_t entropy;
	uint16_t padding_bytes; /* zeros to follow the header */
};

struct uet_pending_nack {
	struct uet_heading heading;
	struct uet_pds_nack nack;
	uint64_t stamp;
};

struct uet_pds {
	/* Set by the owner before uet_pds_init(). */
	struct uet_timers *timers;
	struct uet_counters *counters;
	struct uet_random *random;
	uint64_t timeout_ns; /* may be lowered later */
	uint32_t paths;
	enum uet_cc_kind cc;
	uint32_t initiator; /* our own name in packets */
	uint32_t first_psn; /* of the next PDC, and one less for each after it; 0 for random */
	bool secure;	    /* packets are sealed, so PDCs are to be proof against replay */
	struct uet_share share;

	/* For the owner to empty. */
	struct uet_list finished;      /* of uet_message: acknowledged or failed */
	struct uet_list eventful;      /* of uet_flow */
	struct uet_list ended_targets; /* of uet_target */
	struct uet_list unused_flows;  /* of uet_flow, oldest first; it may keep them a while */
	size_t unused_flow_count;

	struct uet_list ready;	     /* of uet_flow: has something to send, and may */
	struct uet_list control_due; /* of uet_initiator */
	struct uet_list acks_due;    /* of uet_target */
	struct uet_pending_nack nacks[UET_NACKS_MAX];
	size_t nack_count;

	struct uet_egress egress;
	struct uet_granter granter;
	struct uet_ids initiators, targets;
	struct uet_hash targets_by_origin; /* for requests that do not know our identifier yet */
	struct uet_hash tombstones;
	struct uet_list tombstones_by_age;
	struct uet_tickets tickets;
	struct uet_list newest_targets; /* of uet_target, oldest first */
	size_t newest_target_count;
	struct uet_pool sent_packets;
	bool closing;
};

void uet_pds_init(struct uet_pds *pds);
/* Ends every PDC without a word to the peers. The owner empties its lists, then calls fini. */
void uet_pds_abandon(struct uet_pds *pds);
void uet_pds_fini(struct uet_pds *pds);

/*
 * Refuses all further requests and closes every PDC. The peers' answers prove that they have our
 * last acknowledgements; uet_pds_closed() says when all have come.
 */
void uet_pds_close(struct uet_pds *pds, uint64_t now_ns);

static inline bool uet_pds_closed(const struct uet_pds *pds)
{
	return !pds->initiators.count && !pds->targets.count;
}

/* Fills in the next ACK, NACK or control packet that is due. There must be one. */
void uet_pds_next_control(struct uet_pds *pds, uint64_t now_ns, struct uet_packet *packet,
			  struct uet_heading *heading);

static inline bool uet_pds_control_due(const struct uet_pds *pds)
{
	return !uet_list_empty(&pds->acks_due) || !uet_list_empty(&pds->control_due) ||
	       pds->nack_count;
}

/* Answers @request, which reached no PDC, with a NACK; or not at all if too many are waiting. */
void uet_pds_refuse(struct uet_flow *flow, const struct uet_receipt *receipt,
		    const struct uet_pds_request *request, enum uet_nack_code code);
