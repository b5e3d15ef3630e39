/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How an endpoint learns its peers' queue pairs: by a greeting from its UDP port to theirs. A
 * network may pass UDP and drop RoCE, so a pair is used only while probes reach it. Sending is what
 * asks and keeps the answer fresh, so there are no timers.
 */
#pragma once

#include "prov/net/verbs/queues.h"

struct uet_greeter {
	struct uet_net *udp;
	struct uet_queues *queues;
	struct uet_hash peers;
};

struct uet_verbs_peer {
	struct uet_hash_node node;
	struct uet_route udp_route;
	uint32_t qp;
	uint16_t mtu; /* the least of its and ours; 0 while RoCE is not known to reach it */
	bool heard_since_probe;
	unsigned int unanswered, lost_probes; /* questions and probes since a probe last arrived */
	uint64_t ask_at_ns;
};

/* Asks @peer, which is in greeter->peers, once peer->ask_at_ns has come. */
void uet_greeter_ask(struct uet_greeter *greeter, struct uet_verbs_peer *peer, uint64_t now_ns);

/* Deals with any greetings in @trains, and cuts them out. Returns how many trains are left. */
size_t uet_greeter_hear(struct uet_greeter *greeter, struct uet_rx_train *trains, size_t count,
			uint64_t now_ns);
