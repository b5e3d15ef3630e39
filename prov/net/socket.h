/* SPDX-License-Identifier: BSD-2-Clause */
/* Kernel UDP sockets, and the use of the port range by every back end. */
#pragma once

#include "prov/net/backend.h"

#include <sys/socket.h>

/* A non-blocking, adopted UDP socket of the family of @ip, or a negative errno. */
[[nodiscard]] int uet_socket_open(const struct in6_addr *ip);

/* Returns 0 or a negative errno. */
[[nodiscard]] int uet_socket_bind(int fd, const struct in6_addr *ip, uint16_t port);

/*
 * Opens the socket that owns an endpoint's port. If local->port is 0, takes one that @settings
 * allow and stores it there. Returns the descriptor, or a negative errno with @failure filled in.
 */
[[nodiscard]] int uet_socket_claim(const struct uet_settings *settings, struct uet_addr *local,
				   struct uet_net_failure *failure);

static inline bool uet_socket_set(int fd, int level, int option, int value)
{
	return !setsockopt(fd, level, option, &value, sizeof(value));
}

/*
 * How many source ports an endpoint may use besides its own. Endpoints fill a port range from the
 * bottom. Entropy takes at most its upper half, and every process shares those same ports.
 */
static inline unsigned int uet_entropy_port_count(const struct uet_settings *settings)
{
	unsigned int half_range = (settings->last_port - settings->first_port + 1U) / 2;

	return settings->first_port ? MIN(settings->paths - 1, half_range) : settings->paths - 1;
}

/* The source port of entropy value @index, from 1 to that count, in a range. */
static inline uint16_t uet_entropy_port_in_range(uint16_t last_port, unsigned int index)
{
	return last_port + 1 - index;
}
