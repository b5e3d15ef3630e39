/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A checked transfer, during which the sender also floods the receiver with a million packets: half
 * junk, and half SYN packets that begin PDCs and never go on. They have the receiver's token, and
 * any key. At the end, a new peer must still get through. The receiver prints how far its memory
 * grew, in KiB.
 *
 *   flood send|receive OWN-ADDRESS-FILE PEER-ADDRESS-FILE
 */
#include <err.h>
#include <netinet/udp.h>
#include <rdma/fi_domain.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/random.h"
#include "prov/tss/tss.h"
#include "test/system/client.h"
#include "test/system/pattern.h"

#define ROUNDS 8192
/* A round's two trains fit a receive buffer of the default size, so they really arrive. */
#define TRAIN_PACKETS 62
#define MESSAGE_BYTES 20000
#define SYN_PAYLOAD_BYTES 128
/* For these last rounds every SYN packet claims to be from another peer, which costs the most. */
#define MANY_PEER_ROUNDS 300

struct flood {
	int fd;
	struct uet_addr from, to;
	struct uet_tss *tss; /* NULL without a key */
	struct uet_random random;
	uint8_t train[TRAIN_PACKETS * 256];
};

static void flood_open(struct flood *flood, struct client *client, fi_addr_t peer)
{
	const char *key_file = getenv("FI_UET_KEY_FILE");
	union uet_sockaddr name;
	size_t len = sizeof(name);
	socklen_t own_len = sizeof(name);
	struct uet_key_fault fault;
	struct uet_keys keys;

	if (fi_av_lookup(client->av, peer, &name, &len) ||
	    !uet_addr_from_sockaddr(&flood->to, &name, len))
		errx(EXIT_FAILURE, "the peer has no address");
	flood->fd = socket(name.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (flood->fd < 0 || connect(flood->fd, &name.any, len) ||
	    getsockname(flood->fd, &name.any, &own_len) ||
	    !uet_addr_from_sockaddr(&flood->from, &name, own_len))
		err(EXIT_FAILURE, "socket");
	if (!key_file)
		return;
	flood->tss = uet_tss_create(getentropy);
	if (!flood->tss || !uet_keys_read(key_file, &keys, &fault))
		errx(EXIT_FAILURE, "cannot use %s", key_file);
	uet_tss_set_keys(flood->tss, &keys);
}

static void send_train(struct flood *flood, int packet_len)
{
	if (setsockopt(flood->fd, SOL_UDP, UDP_SEGMENT, &packet_len, sizeof(packet_len)) ||
	    send(flood->fd, flood->train, (size_t)packet_len * TRAIN_PACKETS, 0) < 0)
		err(EXIT_FAILURE, "send");
}

static void send_junk(struct flood *flood)
{
	size_t len = 1 + uet_random_below(&flood->random, 200);

	pattern_fill((char *)flood->train, len * TRAIN_PACKETS, uet_random_next(&flood->random));
	/* Some look sealed, by a sender whose key has yet to be derived. */
	for (size_t i = 0; len > UET_TSS_HEADER_BYTES && i < TRAIN_PACKETS; i += 8)
		uet_wire_encode_tss(
			&(struct uet_tss_header){ .sdi = 1, .ssi = flood->random.state + i },
			&flood->train[i * len]);
	send_train(flood, (int)len);
}

/* The second packet of a PDC whose first never comes, so that it is held. */
static size_t write_syn(struct flood *flood, uint16_t incarnation, uint8_t *out)
{
	struct uet_outer_headers outer = uet_wire_outer_headers(&flood->from.ip, &flood->to);
	uint32_t psn = uet_random_next(&flood->random);
	struct uet_packet packet = {
		.type = UET_PDS_ROD_REQ,
		.next_hdr = UET_HDR_REQUEST,
		.request = { .psn = psn + 1,
			     .clear_psn = psn - 1,
			     .start_psn = psn,
			     .spdcid = 1,
			     .syn = true },
		.ses = { .opcode = UET_OPCODE_DEFERRABLE_TSEND,
			 .som = true,
			 .message_id = psn + 1,
			 .token = flood->to.token,
			 .initiator = uet_initiator_make(flood->from.port, incarnation),
			 .request_length = MESSAGE_BYTES },
	};
	uint8_t *text = out + UET_TSS_HEADER_BYTES;
	size_t len;

	if (!flood->tss)
		return uet_wire_encode(&packet, out) + SYN_PAYLOAD_BYTES;
	uet_wire_encode_stamp(uet_random_next(&flood->random), text);
	len = UET_STAMP_BYTES + uet_wire_encode(&packet, text + UET_STAMP_BYTES) +
	      SYN_PAYLOAD_BYTES;
	if (!uet_tss_seal(flood->tss, &outer, &(struct iovec){ text, len }, 1, out))
		errx(EXIT_FAILURE, "cannot seal");
	return len + UET_TSS_OVERHEAD;
}

static void send_syns(struct flood *flood, size_t round)
{
	size_t len = 0;

	for (size_t i = 0; i < TRAIN_PACKETS; i++) {
		size_t peer = ROUNDS - round <= MANY_PEER_ROUNDS ? round * TRAIN_PACKETS + i : 0;

		len = write_syn(flood, 1 + peer % UINT16_MAX, &flood->train[i * len]);
	}
	send_train(flood, (int)len);
}

/* Sleeps rather than spin, since the test shares its CPUs. */
static void await(struct client *client)
{
	struct fi_cq_tagged_entry entry;
	ssize_t ret;

	while ((ret = fi_cq_read(client->cq, &entry, 1)) == -FI_EAGAIN)
		usleep(20);
	if (ret != 1)
		errx(EXIT_FAILURE, "an operation failed");
}

static void run_sender(struct client *client, const char *peer_file)
{
	static char message[MESSAGE_BYTES];
	static struct flood flood;
	fi_addr_t peer = client_meet(client, peer_file);
	struct client newcomer = {};

	flood_open(&flood, client, peer);
	for (size_t round = 0; round < ROUNDS; round++) {
		pattern_fill(message, sizeof(message), round);
		client_receive(client, nullptr, 0, round);
		send_junk(&flood);
		send_syns(&flood, round);
		client_send(client, message, sizeof(message), peer, round);
		await(client);
		await(client);
	}
	client_find(&newcomer, FI_ORDER_SAS);
	client_open(&newcomer);
	client_send(&newcomer, nullptr, 0, client_meet(&newcomer, peer_file), ROUNDS);
	await(&newcomer);
	client_close(&newcomer);
}

static long peak_kib(void)
{
	struct rusage usage;

	if (getrusage(RUSAGE_SELF, &usage))
		err(EXIT_FAILURE, "getrusage");
	return usage.ru_maxrss;
}

static void run_receiver(struct client *client, const char *peer_file)
{
	static char message[MESSAGE_BYTES];
	long before_kib = peak_kib();
	fi_addr_t peer = client_meet(client, peer_file);

	for (size_t round = 0; round < ROUNDS; round++) {
		client_receive(client, message, sizeof(message), round);
		await(client);
		if (!pattern_matches(message, sizeof(message), round))
			errx(EXIT_FAILURE, "message %zu is wrong", round);
		client_send(client, nullptr, 0, peer, round);
		await(client);
	}
	client_receive(client, nullptr, 0, ROUNDS);
	await(client);
	printf("%ld\n", peak_kib() - before_kib);
}

int main(int argc, char **argv)
{
	struct client client = {};

	if (argc != 4)
		errx(EXIT_FAILURE, "needs send or receive, its own address file and its peer's");
	client_find(&client, FI_ORDER_SAS);
	client_open(&client);
	client_publish(&client, argv[2]);
	(strcmp(argv[1], "send") ? run_receiver : run_sender)(&client, argv[3]);
	client_close(&client);
	return 0;
}
