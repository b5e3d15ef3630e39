/* SPDX-License-Identifier: BSD-2-Clause */
/* The RoCE port that has an endpoint's address, and the address handles made on it. */
#pragma once

#include "prov/net/backend.h"

#include <infiniband/verbs.h>

#define UET_ROCE_MTU_MAX 4096

struct uet_roce {
	struct ibv_context *context;
	struct ibv_pd *pd;
	uint8_t port, gid_index;
	uint16_t mtu;	       /* the longest packet of ours that it carries */
	uint16_t label_seed;   /* so that a host's endpoints use different flow labels */
	struct uet_hash paths; /* address handles, kept until the close */
};

/* Call uet_roce_close() whatever the result. */
[[nodiscard]] int uet_roce_open(struct uet_roce *roce, const struct uet_addr *local,
				struct uet_net_failure *failure);
void uet_roce_close(struct uet_roce *roce);

/*
 * Finds or makes the handle for packets to @host with @tos. A NIC that picks the UDP source port
 * by flow label takes that from @entropy. Returns NULL with errno set.
 */
struct ibv_ah *uet_roce_path(struct uet_roce *roce, const struct in6_addr *host, uint16_t entropy,
			     uint8_t tos);
