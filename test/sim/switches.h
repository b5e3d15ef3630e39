/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The simulator's links and switches: a two-tier leaf-spine, or one switch. Every output port
 * stores and forwards, and has a data queue and, ahead of it, one for feedback and trimmed packets.
 */
#pragma once

#include "common/list.h"
#include "common/timer.h"

/* The classes that the switches are set up for, and FI_UET_DSCP to match. Any other is data. */
#define SIM_DSCP_TRIMMABLE 10
#define SIM_DSCP_CONTROL 46
#define SIM_DSCP_TRIMMED 11
#define SIM_DSCP_TRIMMED_LAST_HOP 12
#define SIM_DSCP_SETTING "10,46,11,12"

/* What Ethernet, IPv4 and UDP add to a UDP payload. */
#define SIM_FRAMING_BYTES 46

struct sim;
struct sim_packet;

enum sim_tier {
	SIM_HOST_UP, /* a host's own queue, which has no limit */
	SIM_LEAF_UP,
	SIM_SPINE_DOWN,
	SIM_LEAF_DOWN,
};

struct sim_port {
	struct sim *sim;
	enum sim_tier tier;
	bool dead;	      /* drops everything, and no route knows */
	uint64_t mbits_per_s; /* 0 for the link's */
	double queue_scale;   /* of the link's thresholds, which are times */

	struct uet_list data, control;
	size_t data_bytes;
	uint64_t free_ns;
	struct uet_timer timer;
};

void sim_port_init(struct sim_port *port, struct sim *sim, enum sim_tier tier);
/* Takes the packet. */
void sim_port_send(struct sim_port *port, struct sim_packet *packet);

/* The two directions of the link between a leaf and a spine. */
struct sim_trunk {
	struct sim_port up, down;
};

void sim_switches_init(struct sim *sim);
struct sim_trunk *sim_trunk(struct sim *sim, size_t leaf, size_t spine);
