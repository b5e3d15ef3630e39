/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Shared memory within a host, laid over any back end. A sender offers each local peer a ring, and
 * uses the back end until the ring is accepted. So whatever goes wrong here, packets still flow.
 * shm.c joins the two, writer.c has the rings that we write, and reader.c those that we read.
 */
#pragma once

#include "prov/net/lull.h"
#include "prov/net/shm/door.h"

/* A ring that has not been read for one or two of these is closed. */
#define UET_SHM_SWEEP_NS UET_SECOND

struct uet_shm_reader {
	struct uet_ring ring;
	struct uet_addr peer;
	uint64_t swept_position;
	unsigned int idle_sweeps;
	bool busy; /* its last look found a packet */
};

struct uet_shm {
	struct uet_net *net;
	const struct uet_net_ops *network; /* the back end's own */
	struct uet_net_ops ops;		   /* which replace them */
	uint64_t now_ns;		   /* when the engine last read the clock */
	uint64_t door_at_ns, sweep_at_ns;
	struct uet_lull network_lull;
	bool network_goes_first;

	struct uet_shm_reader *readers; /* oldest first */
	size_t reader_count, first_reader;
	struct uet_list writers; /* that have a ring, or have offered one */
	unsigned int wide_rings;

	struct uet_door door;
	struct uet_rx_train trains[UET_BURST_PACKETS];
};

/* Leaves @net as it is where shared memory cannot be had. */
void uet_shm_attach(struct uet_net *net);

/* writer.c */
/* Gives @route a writer if its peer is on this host. */
void uet_shm_writer_open(struct uet_route *route);
void uet_shm_writer_close(struct uet_shm *shm, struct uet_route *route);
/* For a route with reserved_bytes. Returns how many packets were lost. */
size_t uet_shm_write(struct uet_shm *shm, const struct uet_burst *burst);
/* Call after each burst, however it went: offers a ring, or moves to one that was accepted. */
void uet_shm_writer_advance(struct uet_shm *shm, const struct uet_burst *burst);
void uet_shm_sweep_writers(struct uet_shm *shm);

/* reader.c */
void uet_shm_admit_readers(struct uet_shm *shm);
/* Fills in shm->trains, and returns how many. Those of the last call are no longer valid. */
size_t uet_shm_read(struct uet_shm *shm);
/* Has every writer ring the bell at its next burst. Returns whether packets wait already. */
bool uet_shm_request_wake(struct uet_shm *shm);
void uet_shm_sweep_readers(struct uet_shm *shm);
void uet_shm_close_readers(struct uet_shm *shm);
