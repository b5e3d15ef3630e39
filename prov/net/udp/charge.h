/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How many bytes of packets fit in a socket. The kernel charges it for whole buffers, whose sizes
 * are powers of two. Our packets are just over one, so a packet that arrives alone costs a little
 * more than twice its length. Those of a long train usually share their buffers, but that is up to
 * the driver, and an overflow ends our trust in it for a while.
 */
#pragma once

#include "common/base.h"

#define UET_UDP_LONG_TRAIN_BYTES (16 * UET_KIB)
#define UET_UDP_DOUBT_BYTES UET_MIB
#define UET_UDP_DOUBT_PER_LONE_BYTE 8
#define UET_UDP_OVERFLOW_DOUBT_BYTES UET_GIB

struct uet_udp_charge {
	uint64_t doubt_bytes; /* paid off by long trains */
	uint32_t drops;	      /* the socket's count, as last seen */
};

static inline void uet_udp_charge_init(struct uet_udp_charge *charge)
{
	*charge = (struct uet_udp_charge){ .doubt_bytes = UET_UDP_DOUBT_BYTES };
}

static inline void uet_udp_charge_on_read(struct uet_udp_charge *charge, uint64_t len)
{
	if (len >= UET_UDP_LONG_TRAIN_BYTES)
		charge->doubt_bytes = uet_sub_or_zero(charge->doubt_bytes, len);
	else if (charge->doubt_bytes < UET_UDP_DOUBT_BYTES)
		charge->doubt_bytes += UET_UDP_DOUBT_PER_LONE_BYTE * len;
}

static inline void uet_udp_charge_on_drops(struct uet_udp_charge *charge, uint32_t drops)
{
	if (drops != charge->drops)
		*charge = (struct uet_udp_charge){ UET_UDP_OVERFLOW_DOUBT_BYTES, drops };
}

static inline size_t uet_udp_charge_packet_bytes(const struct uet_udp_charge *charge,
						 size_t charged_bytes)
{
	return charged_bytes / 16 * (charge->doubt_bytes < UET_UDP_DOUBT_BYTES / 2 ? 11 : 7);
}
