/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/verbs/greeting.h"

#include "common/report.h"

#include <stdatomic.h>
#include <sys/socket.h>

/* No UET packet starts with a zero byte. */
#define MAGIC 0x00756574
#define FIRST_PAUSE_NS (50 * UET_MS)
#define PAUSE_DOUBLINGS_MAX 10
/* A peer that was restarted on the same port has another queue pair. */
#define REFRESH_NS (2 * UET_SECOND)
#define UNANSWERED_MAX 5

enum purpose {
	ANSWER,
	QUESTION,
	PROBE, /* the only one that goes by RoCE */
	PROBE_ARRIVED,
};

/* In network order. Shorter than any packet, so that the kernel can only end a train with it. */
struct greeting {
	uint32_t magic;
	uint32_t qp;
	uint16_t mtu;
	uint16_t purpose;
};

static struct greeting compose(const struct uet_greeter *greeter, enum purpose purpose)
{
	return (struct greeting){ htonl(MAGIC), htonl(greeter->queues->pairs[0].qp->qp_num),
				  htons(greeter->queues->roce.mtu), htons(purpose) };
}

static void greet(const struct uet_greeter *greeter, const struct uet_addr *peer,
		  enum purpose purpose)
{
	struct greeting greeting = compose(greeter, purpose);
	union uet_sockaddr to;
	socklen_t len = uet_ip_to_sockaddr(&peer->ip, peer->port, &to);

	sendto(greeter->udp->wait_fd, &greeting, sizeof(greeting), 0, &to.any, len);
}

static void probe(const struct uet_greeter *greeter, struct uet_verbs_peer *peer)
{
	struct greeting greeting = compose(greeter, PROBE);
	struct uet_burst burst = { .route = &peer->udp_route,
				   .count = 1,
				   .packets = { { .len = sizeof(greeting), .piece_count = 1 } },
				   .pieces = &(struct iovec){ &greeting, sizeof(greeting) } };

	uet_queues_send(greeter->queues, &burst, peer->qp, &(int){});
}

static void report_silence(const struct uet_addr *peer)
{
	static atomic_bool reported;

	if (!atomic_exchange(&reported, true))
		uet_report("warning: %s does not answer as a verbs endpoint, so packets to it take "
			   "kernel UDP, which is slower; give every rank the same FI_UET_BACKEND",
			   uet_addr_format(peer).text);
}

static void report_lost_probes(const struct uet_addr *peer)
{
	static atomic_bool reported;

	if (!atomic_exchange(&reported, true))
		uet_report("warning: RoCE does not reach %s, so packets to it take kernel UDP, "
			   "which is slower; let UDP port 4791 through, and check that the address "
			   "is reached on the NIC that has it",
			   uet_addr_format(peer).text);
}

void uet_greeter_ask(struct uet_greeter *greeter, struct uet_verbs_peer *peer, uint64_t now_ns)
{
	if (peer->unanswered == UNANSWERED_MAX) {
		if (!peer->qp)
			report_silence(&peer->udp_route.to);
		peer->mtu = 0;
	}
	peer->ask_at_ns = now_ns + (FIRST_PAUSE_NS << MIN(peer->unanswered, PAUSE_DOUBLINGS_MAX));
	peer->unanswered++;
	/* Only to a peer that lives: a new handle for a dead host would block for seconds. */
	if (peer->heard_since_probe) {
		if (peer->lost_probes++ == UNANSWERED_MAX)
			report_lost_probes(&peer->udp_route.to);
		peer->heard_since_probe = false;
		probe(greeter, peer);
	}
	greet(greeter, &peer->udp_route.to, QUESTION);
}

static void learn(struct uet_greeter *greeter, struct uet_verbs_peer *peer,
		  const struct greeting *greeting, uint64_t now_ns)
{
	if (peer->qp != ntohl(greeting->qp)) {
		peer->qp = ntohl(greeting->qp);
		peer->mtu = 0;
		peer->unanswered = 0;
		peer->ask_at_ns = 0;
	}
	peer->heard_since_probe = true;
	if (ntohs(greeting->purpose) == PROBE_ARRIVED) {
		peer->mtu = MIN(ntohs(greeting->mtu), greeter->queues->roce.mtu);
		peer->unanswered = peer->lost_probes = 0;
		peer->ask_at_ns = now_ns + REFRESH_NS;
	}
}

static void heed(struct uet_greeter *greeter, const struct uet_addr *from,
		 const struct greeting *greeting, uint64_t now_ns)
{
	uet_hash_for_each_match (peer, &greeter->peers, uet_addr_hash(from), struct uet_verbs_peer,
				 node)
		if (uet_addr_same_port(&peer->udp_route.to, from))
			learn(greeter, peer, greeting, now_ns);
	if (ntohs(greeting->purpose) == QUESTION)
		greet(greeter, from, ANSWER);
	else if (ntohs(greeting->purpose) == PROBE)
		greet(greeter, from, PROBE_ARRIVED);
}

static void cut_greetings(struct uet_greeter *greeter, struct uet_rx_train *train, uint64_t now_ns)
{
	struct uet_addr from = { .ip = train->from, .port = train->from_port };
	struct greeting greeting;

	while (train->len && (train->len - 1) % train->packet_len + 1 == sizeof(greeting)) {
		memcpy(&greeting, train->data + train->len - sizeof(greeting), sizeof(greeting));
		if (greeting.magic != htonl(MAGIC))
			return;
		heed(greeter, &from, &greeting, now_ns);
		train->len -= sizeof(greeting);
	}
}

size_t uet_greeter_hear(struct uet_greeter *greeter, struct uet_rx_train *trains, size_t count,
			uint64_t now_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		cut_greetings(greeter, &trains[i], now_ns);
		if (trains[i].len)
			trains[kept++] = trains[i];
	}
	return kept;
}
