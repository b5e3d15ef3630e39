/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/dpdk/discovery.h"

#include <netinet/icmp6.h>
#include <rte_arp.h>

/* Proves that a message crossed no router. */
#define ND_HOP_LIMIT 255
#define ND_OPTION_UNIT 8

/* A solicitation or an advertisement. It lies in the frame at an odd multiple of 2 bytes. */
struct [[gnu::packed]] nd_message {
	uint8_t type, code;
	uint16_t checksum;
	uint32_t flags;
	struct in6_addr subject;
};

struct nd_link_option {
	uint8_t type, units;
	struct rte_ether_addr mac;
};

static bool read_arp(const struct rte_arp_hdr *arp, struct uet_discovery *message)
{
	*message = (struct uet_discovery){
		.is_question = arp->arp_opcode == htons(RTE_ARP_OP_REQUEST),
		.sender = uet_ip_from_v4((struct in_addr){ arp->arp_data.arp_sip }),
		.target = uet_ip_from_v4((struct in_addr){ arp->arp_data.arp_tip }),
		.sender_mac = arp->arp_data.arp_sha,
	};
	return arp->arp_hardware == htons(RTE_ARP_HRD_ETHER) &&
	       arp->arp_protocol == htons(RTE_ETHER_TYPE_IPV4) &&
	       arp->arp_hlen == RTE_ETHER_ADDR_LEN && arp->arp_plen == sizeof(struct in_addr);
}

static uint8_t link_option_type(const struct uet_discovery *message)
{
	return message->is_question ? ND_OPT_SOURCE_LINKADDR : ND_OPT_TARGET_LINKADDR;
}

static bool read_nd_options(const struct uet_ip_packet *packet, struct uet_discovery *message)
{
	size_t offset = sizeof(struct nd_message);

	while (offset + sizeof(struct nd_link_option) <= packet->payload_len) {
		const struct nd_link_option *option = (const void *)(packet->payload + offset);

		if (!option->units)
			return false;
		if (option->type == link_option_type(message))
			message->sender_mac = option->mac;
		offset += (size_t)option->units * ND_OPTION_UNIT;
	}
	return true;
}

static bool read_nd(struct rte_mbuf *frame, const struct uet_ip_packet *packet,
		    struct uet_discovery *message)
{
	const struct nd_message *nd = (const void *)packet->payload;

	if (packet->protocol != IPPROTO_ICMPV6 || packet->hop_limit != ND_HOP_LIMIT ||
	    packet->payload_len < sizeof(*nd) || !uet_frame_is_whole(frame, packet) ||
	    (nd->type != ND_NEIGHBOR_SOLICIT && nd->type != ND_NEIGHBOR_ADVERT) || nd->code ||
	    uet_ip_payload_checksum(packet))
		return false;
	message->is_question = nd->type == ND_NEIGHBOR_SOLICIT;
	message->sender = message->is_question ? packet->from : nd->subject;
	message->target = message->is_question ? nd->subject : packet->to;
	message->sender_mac = uet_frame_ethernet(frame)->src_addr;
	/* A host that has no address yet is checking for duplicates; the kernel's to answer. */
	return !IN6_IS_ADDR_UNSPECIFIED(&message->sender) && !uet_ip_is_v4(&packet->from) &&
	       !uet_ip_is_v4(&message->sender) && !uet_ip_is_v4(&message->target) &&
	       read_nd_options(packet, message);
}

bool uet_discovery_read(struct rte_mbuf *frame, struct uet_discovery *message)
{
	const struct rte_ether_hdr *ethernet = uet_frame_ethernet(frame);
	struct uet_ip_packet packet;

	if (frame->data_len < sizeof(*ethernet) + sizeof(struct rte_arp_hdr))
		return false;
	if (ethernet->ether_type == htons(RTE_ETHER_TYPE_ARP))
		return read_arp((const void *)(ethernet + 1), message);
	return uet_frame_read_ip(frame, &packet) && read_nd(frame, &packet, message);
}

static bool is_announcement(const struct uet_discovery *message)
{
	return uet_ip_equal(&message->sender, &message->target);
}

static void write_arp(struct rte_mbuf *frame, const struct uet_discovery *message)
{
	/* An announcement has the form of a question (RFC 5227). */
	bool to_all = message->is_question || is_announcement(message);
	struct rte_arp_hdr *arp =
		uet_frame_begin(frame, &message->sender_mac, RTE_ETHER_TYPE_ARP, sizeof(*arp));

	*arp = (struct rte_arp_hdr){
		.arp_hardware = htons(RTE_ARP_HRD_ETHER),
		.arp_protocol = htons(RTE_ETHER_TYPE_IPV4),
		.arp_hlen = RTE_ETHER_ADDR_LEN,
		.arp_plen = sizeof(struct in_addr),
		.arp_opcode = htons(to_all ? RTE_ARP_OP_REQUEST : RTE_ARP_OP_REPLY),
		.arp_data = { .arp_sha = message->sender_mac,
			      .arp_sip = message->sender.s6_addr32[3],
			      .arp_tha = message->target_mac,
			      .arp_tip = message->target.s6_addr32[3] },
	};
	if (to_all)
		memset(&uet_frame_ethernet(frame)->dst_addr, 0xff, RTE_ETHER_ADDR_LEN);
}

/* The multicast group that the owner of @ip listens to. */
static struct in6_addr solicited_node(const struct in6_addr *ip)
{
	return (struct in6_addr){ .s6_addr32 = { htonl(0xff020000), 0, htonl(1),
						 ip->s6_addr32[3] | htonl(0xff000000) } };
}

static struct in6_addr nd_destination(const struct uet_discovery *message)
{
	struct in6_addr all_nodes = { .s6_addr32 = { htonl(0xff020000), 0, 0, htonl(1) } };

	if (message->is_question)
		return solicited_node(&message->target);
	return is_announcement(message) ? all_nodes : message->target;
}

static void write_nd(struct rte_mbuf *frame, const struct uet_discovery *message)
{
	bool question = message->is_question;
	uint32_t solicited = is_announcement(message) ? 0 : ND_NA_FLAG_SOLICITED;
	struct uet_ip_packet packet = {
		.from = message->sender,
		.to = nd_destination(message),
		.protocol = IPPROTO_ICMPV6,
		.hop_limit = ND_HOP_LIMIT,
		.payload_len = sizeof(struct nd_message) + sizeof(struct nd_link_option),
	};
	const uint8_t *group = &packet.to.s6_addr[12];
	struct nd_message *nd;

	uet_frame_begin_ip(frame, &message->sender_mac, &packet);
	nd = (void *)packet.payload;
	*nd = (struct nd_message){ .type = question ? ND_NEIGHBOR_SOLICIT : ND_NEIGHBOR_ADVERT,
				   .flags = question ? 0 : solicited | ND_NA_FLAG_OVERRIDE,
				   .subject = question ? message->target : message->sender };
	*(struct nd_link_option *)(packet.payload + sizeof(*nd)) = (struct nd_link_option){
		.type = link_option_type(message), .units = 1, .mac = message->sender_mac
	};
	nd->checksum = uet_ip_payload_checksum(&packet);
	if (IN6_IS_ADDR_MULTICAST(&packet.to))
		uet_frame_ethernet(frame)->dst_addr =
			(struct rte_ether_addr){ { 0x33, 0x33, group[0], group[1], group[2],
						   group[3] } };
}

void uet_discovery_write(struct rte_mbuf *frame, const struct uet_discovery *message)
{
	uet_frame_ethernet(frame)->dst_addr = message->target_mac;
	if (uet_ip_is_v4(&message->sender))
		write_arp(frame, message);
	else
		write_nd(frame, message);
}
