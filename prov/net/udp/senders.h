/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Send-only sockets, one for each entropy value but 0. They open on first use, and all of a
 * process's endpoints at one IP address share them. Thread-safe.
 */
#pragma once

#include "common/list.h"
#include "prov/net/net.h"

#include <stdatomic.h>

/* What every socket sends unless a message says otherwise. */
#define UET_UDP_SOCKET_TOS UET_ECN_ECT0

enum {
	UET_UDP_SENDER_UNOPENED = -1,
	UET_UDP_SENDER_NONE = -2,
};

struct uet_udp_senders {
	struct uet_list link;
	unsigned int users;
	unsigned int fork_generation;
	struct in6_addr ip;
	uint16_t last_port;  /* of the range; 0 for ephemeral ports */
	unsigned int count;  /* entropy values wrap at this */
	atomic_bool claimed; /* by the one endpoint that may connect them */
	atomic_int fds[UET_PATHS_MAX];
};

/* NULL without memory. */
struct uet_udp_senders *uet_udp_senders_get(const struct uet_settings *settings,
					    const struct in6_addr *ip);
void uet_udp_senders_put(struct uet_udp_senders *senders);

/* Sets the options of any socket that sends. */
void uet_udp_prepare_sender(int fd, const struct in6_addr *ip);

[[gnu::cold]] int uet_udp_senders_open(struct uet_udp_senders *senders, unsigned int index);

/* The socket for @entropy, or @own_fd where it has none. */
static inline int uet_udp_senders_fd(struct uet_udp_senders *senders, unsigned int entropy,
				     int own_fd)
{
	unsigned int index = entropy < senders->count ? entropy : entropy % senders->count;
	int fd = atomic_load_explicit(&senders->fds[index], memory_order_acquire);

	if (uet_unlikely(fd == UET_UDP_SENDER_UNOPENED))
		fd = uet_udp_senders_open(senders, index);
	return fd < 0 ? own_fd : fd;
}
