/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One side of a job to watch: it sends for 200 us in every 20 ms, for some minutes.
 *
 *   burst OWN-ADDRESS-FILE PEER-ADDRESS-FILE
 */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base.h"
#include "test/system/client.h"

#define BURST_NS (200 * UET_US)
#define PAUSE_US 20000
#define BURSTS 15000
#define RECEIVES 256

static char out[4096], in[sizeof(out)];

static void reap(struct client *client)
{
	struct fi_cq_tagged_entry entry;

	while (fi_cq_read(client->cq, &entry, 1) == 1)
		if (entry.flags & FI_RECV)
			client_receive(client, in, sizeof(in), 0);
}

int main(int argc, char **argv)
{
	struct client client;
	fi_addr_t peer;

	if (argc != 3)
		errx(EXIT_FAILURE, "usage: burst OWN-ADDRESS-FILE PEER-ADDRESS-FILE");
	client_find(&client, 0);
	client_open(&client);
	client_publish(&client, argv[1]);
	peer = client_meet(&client, argv[2]);
	for (int i = 0; i < RECEIVES; i++)
		client_receive(&client, in, sizeof(in), 0);
	for (int i = 0; i < BURSTS; i++) {
		for (uint64_t end_ns = uet_monotonic_ns() + BURST_NS;
		     uet_monotonic_ns() < end_ns;) {
			client_send(&client, out, sizeof(out), peer, 0);
			reap(&client);
		}
		usleep(PAUSE_US);
		reap(&client);
	}
	client_close(&client);
	return 0;
}
