/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The process's one DPDK port, which all of its endpoints share until exit. Whichever of them
 * polls sorts the arrivals into the inboxes of all. Endpoints run under different locks, so the
 * port has its own, which covers the queues, the inboxes and the neighbours. Payloads are copied
 * and summed outside it.
 */
#pragma once

#include "prov/net/dpdk/device.h"
#include "prov/net/dpdk/frame.h"

#include <pthread.h>

#define UET_INBOX_FRAMES 512

/* A UDP datagram that has not been checked yet. */
struct uet_arrival {
	struct rte_mbuf *frame;
	struct uet_ip_packet packet;
};

struct uet_inbox {
	struct uet_hash_node node;
	struct uet_addr addr;
	struct rte_flow *rule;	 /* on an isolated device */
	unsigned int head, tail; /* run freely */
	size_t bytes;
	struct uet_arrival arrivals[UET_INBOX_FRAMES];
};

struct uet_port {
	struct uet_device device; /* fixed once it is open */
	pthread_mutex_t lock;
	bool closed; /* the process is exiting, though its other threads may still call */
	struct uet_hash inboxes;    /* by UDP port */
	struct uet_hash neighbours; /* by IP address */
	size_t parked_frames;	    /* that wait for any neighbour */
	uint64_t consult_at_ns;	    /* when to look for them in the kernel's table again */
};

/* Opens the port on first use. These take the lock themselves. */
[[nodiscard]] int uet_port_get(const struct uet_settings *settings, const struct uet_iface *iface,
			       struct uet_port **port, struct uet_net_failure *failure);
/* Detach whatever the result. */
[[nodiscard]] int uet_port_attach(struct uet_port *port, struct uet_inbox *inbox,
				  struct uet_net_failure *failure);
void uet_port_detach(struct uet_port *port, struct uet_inbox *inbox);

/* Takes @frames that are for the port's own address, which no NIC would turn back. */
void uet_port_loop_back(struct uet_port *port, struct rte_mbuf **frames, size_t count);

/* Polls, and moves up to @room arrivals out of @inbox. Returns their count. */
size_t uet_port_receive(struct uet_port *port, struct uet_inbox *inbox, uint64_t now_ns,
			struct uet_arrival *arrivals, size_t room, size_t *backlog_bytes);

/* Call with the lock. Takes all of @frames, and returns how many of them it had to drop. */
size_t uet_port_transmit(struct uet_port *port, struct rte_mbuf **frames, size_t count);
