/* SPDX-License-Identifier: BSD-2-Clause */
/* How a back end is opened, whether it is built in or a module. */
#pragma once

#include "prov/net/net.h"

/* What a link that reports no speed is taken to carry. */
#define UET_GUESSED_BITS_PER_S UINT64_C(10000000000)
#define UET_HOST_JITTER_NS (100 * UET_US)

/* Why a back end did not open, and the cure. Only the caller knows whether another will. */
struct uet_net_failure {
	char text[512];
};

/* Fills in @failure and returns @error. */
[[gnu::format(printf, 3, 4), gnu::cold]] int uet_net_fail(struct uet_net_failure *failure,
							  int error, const char *format, ...);

/* Returns 0, or a negative errno with @failure filled in. */
typedef int uet_backend_open_fn(const struct uet_settings *settings, const struct uet_addr *local,
				struct uet_net **net, struct uet_net_failure *failure);

uet_backend_open_fn uet_udp_open;

/* The one symbol that a module exports. */
struct uet_module {
	const char *version; /* a module shares our structures, so it must be of our release */
	uet_backend_open_fn *open;
};

[[gnu::visibility("default")]] extern const struct uet_module uet_module;

/* The now_ns() of every back end that runs in real time. */
uint64_t uet_net_monotonic_ns(struct uet_net *net);

/* The longest UDP payload that we send to @ip over a link of @mtu. */
uint32_t uet_net_max_packet(const struct in6_addr *ip, unsigned int mtu);
