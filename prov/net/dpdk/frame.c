/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/dpdk/frame.h"

#include <rte_ip.h>

#define IPV6_VERSION_SHIFT 28
#define IPV6_TOS_SHIFT 20

#ifdef __x86_64__
#define WITH_WIDE_VECTORS [[gnu::target_clones("avx2", "default")]]
#else
#define WITH_WIDE_VECTORS
#endif

static uint16_t fold(uint64_t sum)
{
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return sum;
}

/*
 * The ones' complement sum may be taken in any width and byte order (RFC 1071). DPDK's own goes
 * two bytes at a time, which costs several times as much as copying the payload.
 */
WITH_WIDE_VECTORS static uint64_t sum_bytes(const uint8_t *bytes, size_t len)
{
	typedef uint64_t lanes [[gnu::vector_size(32)]];
	lanes whole = {}, high = {}, block[2], sum;
	constexpr size_t block_bytes = sizeof(block);

	for (; len >= block_bytes; len -= block_bytes, bytes += block_bytes) {
		memcpy(&block[0], bytes, sizeof(lanes));
		memcpy(&block[1], bytes + sizeof(lanes), sizeof(lanes));
		whole += block[0] + block[1];
		high += (block[0] >> 32) + (block[1] >> 32);
	}
	/* The wrapped sum of whole words, less that of their high halves, is that of the low. */
	sum = whole - (high << 32) + high;
	return sum[0] + sum[1] + sum[2] + sum[3] + rte_raw_cksum(bytes, len);
}

/* The prefix of a mapped address sums to zero, so one formula serves both families. */
static uint64_t sum_pseudo_header(const struct uet_ip_packet *packet)
{
	uint64_t sum = htons(packet->protocol) + htons(packet->payload_len);

	for (size_t i = 0; i < UET_ARRAY_SIZE(packet->from.s6_addr32); i++)
		sum += (uint64_t)packet->from.s6_addr32[i] + packet->to.s6_addr32[i];
	return sum;
}

uint16_t uet_ip_payload_checksum(const struct uet_ip_packet *packet)
{
	return ~fold(sum_pseudo_header(packet) + sum_bytes(packet->payload, packet->payload_len));
}

void *uet_frame_begin(struct rte_mbuf *frame, const struct rte_ether_addr *from, uint16_t type,
		      size_t payload_len)
{
	struct rte_ether_hdr *ethernet = uet_frame_ethernet(frame);

	ethernet->src_addr = *from;
	ethernet->ether_type = htons(type);
	frame->l2_len = sizeof(*ethernet);
	frame->pkt_len = frame->data_len = sizeof(*ethernet) + payload_len;
	assert(frame->data_off + frame->pkt_len <= frame->buf_len);
	return ethernet + 1;
}

static void write_v4(struct rte_ipv4_hdr *ip, const struct uet_ip_packet *packet)
{
	*ip = (struct rte_ipv4_hdr){ .version_ihl = RTE_IPV4_VHL_DEF,
				     .type_of_service = packet->tos,
				     .total_length = htons(sizeof(*ip) + packet->payload_len),
				     .fragment_offset = htons(RTE_IPV4_HDR_DF_FLAG),
				     .time_to_live = packet->hop_limit,
				     .next_proto_id = packet->protocol,
				     .src_addr = packet->from.s6_addr32[3],
				     .dst_addr = packet->to.s6_addr32[3] };
	ip->hdr_checksum = rte_ipv4_cksum(ip);
}

static void write_v6(struct rte_ipv6_hdr *ip, const struct uet_ip_packet *packet)
{
	ip->vtc_flow = htonl(6U << IPV6_VERSION_SHIFT | packet->tos << IPV6_TOS_SHIFT);
	ip->payload_len = htons(packet->payload_len);
	ip->proto = packet->protocol;
	ip->hop_limits = packet->hop_limit;
	memcpy(&ip->src_addr, &packet->from, sizeof(packet->from));
	memcpy(&ip->dst_addr, &packet->to, sizeof(packet->to));
}

void uet_frame_begin_ip(struct rte_mbuf *frame, const struct rte_ether_addr *from,
			struct uet_ip_packet *packet)
{
	bool v4 = uet_ip_is_v4(&packet->to);
	size_t header_len = v4 ? sizeof(struct rte_ipv4_hdr) : sizeof(struct rte_ipv6_hdr);
	void *header = uet_frame_begin(frame, from, v4 ? RTE_ETHER_TYPE_IPV4 : RTE_ETHER_TYPE_IPV6,
				       header_len + packet->payload_len);

	if (v4)
		write_v4(header, packet);
	else
		write_v6(header, packet);
	frame->l3_len = header_len;
	packet->payload = (uint8_t *)header + header_len;
}

void uet_frame_finish_udp(struct rte_mbuf *frame, const struct uet_ip_packet *packet,
			  uint16_t from_port, uint16_t to_port, bool offload)
{
	struct rte_udp_hdr *udp = uet_udp_header(packet);

	*udp = (struct rte_udp_hdr){ .src_port = htons(from_port),
				     .dst_port = htons(to_port),
				     .dgram_len = htons(packet->payload_len) };
	if (!offload) {
		udp->dgram_cksum = uet_ip_payload_checksum(packet) ?: UINT16_MAX; /* 0 means none */
		return;
	}
	udp->dgram_cksum = fold(sum_pseudo_header(packet));
	frame->ol_flags |= RTE_MBUF_F_TX_UDP_CKSUM |
			   (uet_ip_is_v4(&packet->to) ? RTE_MBUF_F_TX_IPV4 : RTE_MBUF_F_TX_IPV6);
}

static bool read_v4(struct rte_ipv4_hdr *ip, size_t len, struct uet_ip_packet *packet)
{
	size_t header_len = rte_ipv4_hdr_len(ip);

	if (ip->version_ihl >> 4 != 4 || header_len < sizeof(*ip) ||
	    MIN(len, ntohs(ip->total_length)) < header_len + sizeof(struct rte_udp_hdr) ||
	    ntohs(ip->fragment_offset) & (RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK) ||
	    rte_raw_cksum(ip, header_len) != UINT16_MAX)
		return false;
	*packet = (struct uet_ip_packet){ .from = uet_ip_from_v4((struct in_addr){ ip->src_addr }),
					  .to = uet_ip_from_v4((struct in_addr){ ip->dst_addr }),
					  .protocol = ip->next_proto_id,
					  .tos = ip->type_of_service,
					  .hop_limit = ip->time_to_live,
					  .payload_len = ntohs(ip->total_length) - header_len,
					  .payload = (uint8_t *)ip + header_len };
	return true;
}

static bool read_v6(struct rte_ipv6_hdr *ip, size_t len, struct uet_ip_packet *packet)
{
	if (len < sizeof(*ip) + sizeof(struct rte_udp_hdr) ||
	    ntohl(ip->vtc_flow) >> IPV6_VERSION_SHIFT != 6 ||
	    ntohs(ip->payload_len) < sizeof(struct rte_udp_hdr))
		return false;
	*packet = (struct uet_ip_packet){ .protocol = ip->proto,
					  .tos = (uint8_t)(ntohl(ip->vtc_flow) >> IPV6_TOS_SHIFT),
					  .hop_limit = ip->hop_limits,
					  .payload_len = ntohs(ip->payload_len),
					  .payload = (uint8_t *)(ip + 1) };
	memcpy(&packet->from, &ip->src_addr, sizeof(packet->from));
	memcpy(&packet->to, &ip->dst_addr, sizeof(packet->to));
	/* A mapped address in an IPv6 header would pass for an IPv4 one. */
	return !uet_ip_is_v4(&packet->from) && !uet_ip_is_v4(&packet->to);
}

bool uet_frame_read_ip(struct rte_mbuf *frame, struct uet_ip_packet *packet)
{
	struct rte_ether_hdr *ethernet = uet_frame_ethernet(frame);
	size_t len = uet_sub_or_zero(frame->data_len, sizeof(*ethernet));
	void *header = ethernet + 1;

	if (len < sizeof(struct rte_ipv4_hdr))
		return false;
	if (ethernet->ether_type == htons(RTE_ETHER_TYPE_IPV4))
		return read_v4(header, len, packet);
	return ethernet->ether_type == htons(RTE_ETHER_TYPE_IPV6) && read_v6(header, len, packet);
}

bool uet_frame_udp_intact(const struct rte_mbuf *frame, const struct uet_ip_packet *packet)
{
	const struct rte_udp_hdr *udp = uet_udp_header(packet);
	uint64_t verdict = frame->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK;

	/* "None" is a virtual device vouching for data that never crossed a wire. */
	return uet_frame_is_whole(frame, packet) && ntohs(udp->dgram_len) == packet->payload_len &&
	       udp->dgram_cksum &&
	       (verdict == RTE_MBUF_F_RX_L4_CKSUM_GOOD || verdict == RTE_MBUF_F_RX_L4_CKSUM_NONE ||
		!uet_ip_payload_checksum(packet));
}

bool uet_frame_udp_unfinished(const struct uet_ip_packet *packet)
{
	return uet_udp_header(packet)->dgram_cksum == fold(sum_pseudo_header(packet));
}
