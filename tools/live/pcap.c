/* SPDX-License-Identifier: BSD-2-Clause */
/* A recording as a packet capture: UET's headers, behind IP and UDP headers that are made up. */
#include "tools/live/recording.h"
#include "tools/output.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <stdlib.h>

#define MAGIC_NANOSECONDS 0xa1b23c4d
#define LINKTYPE_RAW 101
#define IPV6_VERSION (6U << 28)

struct file_header {
	uint32_t magic;
	uint16_t major, minor;
	uint32_t unused[2], snap_len, link_type;
};

struct packet_header {
	uint32_t seconds, ns, kept_len, len;
};

union ip_header {
	struct iphdr v4;
	struct ip6_hdr v6;
	uint16_t words[sizeof(struct iphdr) / sizeof(uint16_t)];
};

/* @label goes in IPv4's identification or IPv6's flow label. Returns the length. */
static size_t make_ip_header(union ip_header *header, const struct in6_addr *from,
			     const struct in6_addr *to, size_t udp_len, uint16_t label)
{
	uint32_t sum = 0;

	if (!uet_ip_is_v4(from)) {
		header->v6 = (struct ip6_hdr){ .ip6_src = *from, .ip6_dst = *to };
		header->v6.ip6_flow = htonl(IPV6_VERSION | label);
		header->v6.ip6_plen = htons(udp_len);
		header->v6.ip6_nxt = IPPROTO_UDP;
		header->v6.ip6_hlim = IPDEFTTL;
		return sizeof(header->v6);
	}
	header->v4 = (struct iphdr){ .version = IPVERSION,
				     .ihl = sizeof(header->v4) / sizeof(uint32_t),
				     .tot_len = htons(sizeof(header->v4) + udp_len),
				     .id = htons(label),
				     .ttl = IPDEFTTL,
				     .protocol = IPPROTO_UDP,
				     .saddr = from->s6_addr32[3],
				     .daddr = to->s6_addr32[3] };
	for (size_t i = 0; i < UET_ARRAY_SIZE(header->words); i++)
		sum += header->words[i];
	sum = (sum & UINT16_MAX) + (sum >> 16);
	header->v4.check = ~(sum + (sum >> 16));
	return sizeof(header->v4);
}

static void put_packet(FILE *out, const struct uet_recording *recording,
		       const struct uet_record *record, uint64_t real_less_monotonic_ns)
{
	const struct uet_event *event = &record->event;
	const struct uet_addr *self = &recording->sources->all[record->source].head.self;
	const struct uet_addr *peer = &recording->peers[record->source][event->peer];
	bool sent = event->flags & UET_EVENT_SENT;
	const struct uet_addr *from = sent ? self : peer, *to = sent ? peer : self;
	size_t udp_len = sizeof(struct udphdr) + event->header_len + event->payload_len;
	size_t kept = MIN(event->header_len, UET_LIVE_HEADER_BYTES);
	uint64_t time_ns = event->time_ns + real_less_monotonic_ns;
	struct udphdr udp = { .uh_sport = htons(sent ? self->port : event->path),
			      .uh_dport = htons(to->port),
			      .uh_ulen = htons(udp_len) };
	union ip_header ip;
	size_t ip_len = make_ip_header(&ip, &from->ip, &to->ip, udp_len, sent ? event->path : 0);

	fwrite(&(struct packet_header){ time_ns / UET_SECOND, time_ns % UET_SECOND,
					ip_len + sizeof(udp) + kept, ip_len + udp_len },
	       sizeof(struct packet_header), 1, out);
	fwrite(&ip, ip_len, 1, out);
	fwrite(&udp, sizeof(udp), 1, out);
	fwrite(recording->headers[record->order], 1, kept, out);
}

void uet_write_pcap(const char *path, struct uet_recording *recording)
{
	const struct file_header header = {
		.magic = MAGIC_NANOSECONDS,
		.major = 2,
		.minor = 4,
		.snap_len = sizeof(union ip_header) + sizeof(struct udphdr) + UET_LIVE_HEADER_BYTES,
		.link_type = LINKTYPE_RAW,
	};
	/* Headers hold the tokens and memory keys that let a sender into a job. */
	struct uet_file file = uet_file_create_private(path);
	struct timespec real;
	uint64_t offset_ns;

	clock_gettime(CLOCK_REALTIME, &real);
	offset_ns = real.tv_sec * UET_SECOND + real.tv_nsec - uet_monotonic_ns();
	qsort(recording->records, recording->count, sizeof(*recording->records),
	      uet_record_by_time);
	fwrite(&header, sizeof(header), 1, file.stream);
	for (size_t i = 0; i < recording->count; i++)
		put_packet(file.stream, recording, &recording->records[i], offset_ns);
	uet_file_commit(&file);
}
