/* SPDX-License-Identifier: BSD-2-Clause */
/* Ethernet, IP and UDP headers, and their checksums. */
#pragma once

#include "common/addr.h"

#include <rte_ether.h>
#include <rte_mbuf.h>
#include <rte_udp.h>

/* What we use of an IPv4 or IPv6 header. */
struct uet_ip_packet {
	struct in6_addr from, to;
	uint8_t protocol;
	uint8_t tos;
	uint8_t hop_limit;
	uint16_t payload_len;
	uint8_t *payload;
};

/* Writes the Ethernet header of an empty @frame, but for its destination; returns the payload. */
void *uet_frame_begin(struct rte_mbuf *frame, const struct rte_ether_addr *from, uint16_t type,
		      size_t payload_len);

/* The same with an IP header. Sets packet->payload, for the caller to fill. */
void uet_frame_begin_ip(struct rte_mbuf *frame, const struct rte_ether_addr *from,
			struct uet_ip_packet *packet);

/* Writes the UDP header, once the rest of the payload is in place. */
void uet_frame_finish_udp(struct rte_mbuf *frame, const struct uet_ip_packet *packet,
			  uint16_t from_port, uint16_t to_port, bool offload);

/*
 * False unless @frame holds a sound IP header, of no fragment, and 8 bytes after it. The rest of
 * the payload may be missing: see uet_frame_is_whole().
 */
[[nodiscard]] bool uet_frame_read_ip(struct rte_mbuf *frame, struct uet_ip_packet *packet);

static inline bool uet_frame_is_whole(const struct rte_mbuf *frame,
				      const struct uet_ip_packet *packet)
{
	return packet->payload_len <=
	       rte_pktmbuf_mtod(frame, uint8_t *) + frame->data_len - packet->payload;
}

/* Whether the frame holds a whole UDP datagram whose checksum is there and right. */
bool uet_frame_udp_intact(const struct rte_mbuf *frame, const struct uet_ip_packet *packet);

/* Whether the sender left the UDP checksum for a device to finish, and none did. */
bool uet_frame_udp_unfinished(const struct uet_ip_packet *packet);

/* The checksum of a payload and its pseudo-header; 0 if the payload holds a right one. */
uint16_t uet_ip_payload_checksum(const struct uet_ip_packet *packet);

static inline struct rte_ether_hdr *uet_frame_ethernet(struct rte_mbuf *frame)
{
	return rte_pktmbuf_mtod(frame, struct rte_ether_hdr *);
}

static inline struct rte_udp_hdr *uet_udp_header(const struct uet_ip_packet *packet)
{
	return (struct rte_udp_hdr *)packet->payload;
}
