/* SPDX-License-Identifier: BSD-2-Clause */
/* The sending side of a session. A step waits for the one before, so no buffer ever overflows. */
#pragma once

#include "tools/check/probe.h"

struct uet_session {
	struct uet_rail *rail;
	fi_addr_t peer;
	struct fi_uet_path_limits limits;
	uint32_t number;
	uint64_t patience; /* queries in a row that may go unanswered */
	uint64_t pause_ns; /* after each step */
	bool abandoned;	   /* the peer does not answer; nothing more is sent */

	uint32_t step, step_packets, step_sent, sweep;
	uint64_t queries, unanswered;
	struct uet_way way;	 /* of the latest answer */
	struct uet_probe latest; /* answer about this step */

	struct {
		struct uet_tally tally;
		uint32_t sweep;	 /* that brought the tally */
		uint64_t rtt_ns; /* the lowest; 0 if none */
	} paths[UET_CHECK_PATHS_MAX];
};

/* The address that an order's @peer member gives. */
struct uet_addr uet_order_peer(const json_t *order);

void uet_session_open(struct uet_session *session, struct uet_rail *rail, const json_t *order);
void uet_session_close(struct uet_session *session);

/* A step is begun, given all of its @packets, and finished. */
void uet_step_begin(struct uet_session *session, size_t packets);
void uet_step_send(struct uet_session *session, enum uet_probe_kind kind, unsigned int path,
		   size_t len, size_t count);
/* Waits until all have arrived, or none has for @quiet_ns. Returns a train's rate, or 0. */
uint64_t uet_step_finish(struct uet_session *session, uint64_t quiet_ns);

/* Fetches every path's tally, and times a round trip on each. */
void uet_session_sweep(struct uet_session *session);

/* These amend the @pair of a report. loss.c makes its paths, which rate.c and hops.c need. */
void uet_measure_loss(struct uet_session *session, json_t *pair);
void uet_measure_rate(struct uet_session *session, json_t *pair, uint64_t peer_receive_bytes);
void uet_trace_hops(const struct uet_rail *rail, const struct uet_addr *peer, json_t *pair);
