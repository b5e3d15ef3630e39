/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A network in virtual time. It is one more back end, so each host runs the real engine. All that
 * happens follows from the seed.
 */
#pragma once

#include "common/random.h"
#include "common/timer.h"
#include "prov/engine/engine.h"
#include "prov/net/net.h"
#include "prov/wire/wire.h"
#include "test/sim/switches.h"

#define SIM_HOSTS_MAX 32 /* on one switch */
#define SIM_RECEIVE_BATCH 16

/* The network, whose links are all alike. Fields left 0 take a default, or do no harm. */
struct sim_link {
	uint64_t mbits_per_s;	      /* 100 Gbit/s */
	uint64_t claimed_mbits_per_s; /* what a virtual NIC tells its host instead; or 0 */
	uint64_t delay_ns;	      /* from a host to its switch; 5 us */
	uint64_t hop_ns;	      /* of each further link */
	uint64_t path_spread_ns;      /* each entropy value adds a fixed delay of up to this */
	uint64_t scatter_ns;	      /* each packet adds a random delay of up to this */
	uint64_t mark_from_ns;	      /* a switch marks some packets once its queue is this long, */
	uint64_t mark_after_ns;	      /* all of them from this length on, */
	uint64_t drop_after_ns;	      /* and drops or trims beyond this */
	bool trims, last_hop_unmarked;
	double loss, duplication;
	uint32_t mtu;	   /* 4200 */
	uint32_t path_mtu; /* the switches silently drop what is longer */
	/* All 0 for one switch. Hosts are numbered leaf by leaf. These cannot be changed later. */
	uint32_t leaves, hosts_per_leaf, spines;
	/* What the back end says of itself. */
	uint32_t train_bytes;
	uint64_t host_jitter_ns;
	size_t rx_capacity; /* 4 MiB */
};

struct sim_endpoint {
	uint64_t msg_order;
	uint32_t first_psn;
	bool datagram;
	bool chosen_port;
};

struct sim;

struct sim_host {
	struct uet_net net;
	struct sim *sim;
	size_t index;
	struct uet_settings settings;
	struct uet_engine *engine; /* NULL while its process is gone */
	struct uet_addr addr;
	const struct uet_counters *counters;
	struct uet_completions tx, rx;
	struct uet_tally tallies[UET_TALLY_KINDS];
	struct uet_hash regions;
	bool stopped; /* as by SIGSTOP */

	struct uet_list inbox, received;
	size_t inbox_bytes;
	struct sim_port uplink, downlink;
	struct uet_rx_train trains[SIM_RECEIVE_BATCH];
};

struct sim_packet {
	struct uet_timer arrival;
	struct uet_list link;
	struct sim_host *from, *to;
	uint16_t entropy;
	uint8_t dscp;
	bool marked;
	enum sim_tier tier; /* of the port that it last left */
	uint64_t arrival_ns;
	size_t len;
	uint8_t data[];
};

struct sim {
	struct sim_link link; /* a test may change it at any time */
	struct uet_random random;
	uint64_t now_ns;
	struct uet_timers in_transit;
	struct sim_host *hosts;
	size_t host_count;
	struct sim_trunk *trunks;
	uint64_t salt; /* of the switches' hash */
	uint64_t
		overflows; /* packets dropped or trimmed by a full switch queue or receive buffer */

	/* Sees each packet as it is sent, and returns whether to let it pass. */
	bool (*filter)(struct sim *sim, const struct sim_packet *raw,
		       const struct uet_packet *packet);
	void *filter_state;
	/* For a caller that wakes hosts itself, since sim_step() looks at every one. */
	void (*on_delivery)(struct sim_host *host);
};

struct sim *sim_create(uint64_t seed, const struct sim_link *link);
void sim_destroy(struct sim *sim);

/* The host has default settings and no endpoint yet. */
struct sim_host *sim_add_host(struct sim *sim);
void sim_open(struct sim_host *host, const struct sim_endpoint *endpoint);
/* Ends the endpoint without a word to its peers. */
void sim_kill(struct sim_host *host);

/* Puts bytes on the wire as if @from had sent them, past the filter and the link's faults. */
void sim_inject(struct sim_host *from, struct sim_host *to, const void *data, size_t len);

/* Hands a packet that has crossed the last link to its host. */
void sim_deliver(struct sim_packet *packet);

/* Polls the hosts that have work, or else moves time on. False once nothing is due by @limit_ns. */
bool sim_step(struct sim *sim, uint64_t limit_ns);
void sim_run_for(struct sim *sim, uint64_t duration_ns);

/* True with the given probability. */
bool sim_chance(struct sim *sim, double probability);
