/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds and starts the process's DPDK device. All that we know of particular drivers is here. */
#pragma once

#include "common/iface.h"
#include "prov/net/backend.h"

#include <rte_ethdev.h>
#include <rte_flow.h>

/* A started port with one queue each way. */
struct uet_device {
	uint16_t id;
	struct rte_ether_addr mac;
	unsigned int ifindex; /* of the kernel interface on the same link; 0 if there is none */
	unsigned int mtu;
	unsigned int rx_slots; /* frames that can wait to be polled */
	uint64_t bits_per_s;   /* 0 if unknown */
	bool sums_udp;	       /* finishes the checksums of what it sends */
	bool isolated; /* gets only what is steered to it; the kernel keeps the rest, ARP too */
	struct rte_mempool *pool;
};

/* Opens the device that falls to this local rank, for frames as long as those of @iface. Call it at
 * most once. */
[[nodiscard]] int uet_device_open(struct uet_device *device, const struct uet_settings *settings,
				  const struct uet_iface *iface, struct uet_net_failure *failure);

/* Has an isolated device take what is sent to @addr. Returns NULL with rte_errno set. */
struct rte_flow *uet_device_steer(const struct uet_device *device, const struct uet_addr *addr);

/* Leaves the pool, since endpoints may still hold its buffers. */
void uet_device_close(struct uet_device *device);

bool uet_device_link_up(const struct uet_device *device);
