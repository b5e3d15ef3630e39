/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A connected socket keeps its route, which spares each send the look-up. So after many sends in a
 * row to one peer, the entropy sockets are connected to it, and still serve the others.
 */
#pragma once

#include "prov/net/net.h"

struct uet_udp_shortcuts {
	bool allowed;	 /* to only one of the endpoints that share the sockets */
	uint64_t streak; /* of sends to the latest peer that had no shortcut */
	struct uet_addr latest;
	struct uet_addr connected[UET_PATHS_MAX]; /* by the socket's index; port 0 for none */
};

/* Call for each send by socket @index, which is @fd. Returns whether it need not name @to. */
bool uet_udp_shortcut_take(struct uet_udp_shortcuts *shortcuts, const struct uet_addr *to,
			   unsigned int index, int fd);
