/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How endpoints of one host find each other, hand rings over, and wake each other. A door is two
 * abstract sockets named after an endpoint's address. Such names belong to the network
 * namespace and vanish with the process. No descriptor is kept for a peer.
 */
#pragma once

#include "prov/net/shm/ring.h"

/* Visitors who have connected, but whose ring has yet to follow. */
#define UET_DOOR_VISITORS 16

struct uet_door {
	struct uet_addr self;
	int listener, bell;
	int wait_fd; /* readable once a visitor has come, or the bell has rung */
	int visitors[UET_DOOR_VISITORS];
	size_t visitor_count;
};

[[nodiscard]] bool uet_door_open(struct uet_door *door, const struct uet_addr *self);
void uet_door_close(struct uet_door *door);

/* Whether @peer has a door on this host. */
bool uet_door_exists(const struct uet_addr *peer);

/* Makes a ring of @size and offers it to @peer, if that is our own user's. */
void uet_door_offer(const struct uet_door *door, const struct uet_addr *peer, uint32_t size,
		    struct uet_ring *ring);

/* Whether wait_fd was readable. If so, admit until there is none. */
bool uet_door_needs_answer(const struct uet_door *door);
/* Accepts one ring that our own user has offered; false if there is none. */
[[nodiscard]] bool uet_door_admit(struct uet_door *door, struct uet_ring *ring,
				  struct uet_addr *peer);
/* Only for the thread that sleeps on wait_fd, which would otherwise miss the bell. */
void uet_door_silence_bell(const struct uet_door *door);

void uet_door_ring_bell(const struct uet_addr *peer);
