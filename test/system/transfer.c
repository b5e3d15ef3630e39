/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One side of a checked transfer: each sends the other messages of many sizes, and prints how many
 * bytes it verified.
 *
 *   transfer [--unordered] [--pause SECONDS] OWN-ADDRESS-FILE PEER-ADDRESS-FILE
 */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "test/system/client.h"
#include "test/system/pattern.h"

/* Around each size at which packets or protocols may change. */
static const size_t sizes[] = { 0,    1,    7,	  1023,	 1024,	1025,	 4096,	 8191,
				8192, 8193, 9000, 49152, 65537, 1048579, 4194304 };

#define MESSAGES (6 * UET_ARRAY_SIZE(sizes))

struct transfer {
	struct client client;
	bool ordered;
	unsigned int pause_seconds;
	char *out[MESSAGES], *in[MESSAGES];
};

static size_t size_of(size_t message)
{
	return sizes[message % UET_ARRAY_SIZE(sizes)];
}

/* With one tag for all, only their order brings messages to the right buffers. */
static uint64_t tag_of(const struct transfer *transfer, size_t message)
{
	return transfer->ordered ? 0 : message;
}

static char *allocate(size_t message)
{
	char *buffer = calloc(1, size_of(message) + 1);

	if (!buffer)
		err(EXIT_FAILURE, "calloc");
	return buffer;
}

static void post_receives(struct transfer *transfer, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		transfer->in[i] = allocate(i);
		client_receive(&transfer->client, transfer->in[i], size_of(i), tag_of(transfer, i));
	}
}

static void post_sends(struct transfer *transfer, fi_addr_t peer)
{
	for (size_t i = 0; i < MESSAGES; i++) {
		transfer->out[i] = allocate(i);
		pattern_fill(transfer->out[i], size_of(i), i);
		client_send(&transfer->client, transfer->out[i], size_of(i), peer,
			    tag_of(transfer, i));
	}
}

static size_t verify_and_free(struct transfer *transfer)
{
	size_t bytes = 0;

	for (size_t i = 0; i < MESSAGES; i++) {
		if (!pattern_matches(transfer->in[i], size_of(i), i))
			errx(EXIT_FAILURE, "message %zu, of %zu bytes, is wrong", i, size_of(i));
		bytes += size_of(i);
		free(transfer->in[i]);
		free(transfer->out[i]);
	}
	return bytes;
}

static void parse_options(struct transfer *transfer, int argc, char **argv)
{
	static const struct option options[] = {
		{ "unordered", no_argument, nullptr, 'u' },
		{ "pause", required_argument, nullptr, 'p' },
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, "", options, nullptr)) != -1) {
		if (option == 'u')
			transfer->ordered = false;
		else if (option == 'p')
			transfer->pause_seconds = strtoul(optarg, nullptr, 10);
		else
			exit(EXIT_FAILURE);
	}
	if (argc - optind != 2)
		errx(EXIT_FAILURE, "needs its own address file and its peer's");
}

int main(int argc, char **argv)
{
	struct transfer transfer = { .ordered = true };
	struct client *client = &transfer.client;

	parse_options(&transfer, argc, argv);
	client_find(client, transfer.ordered ? FI_ORDER_SAS : 0);
	client_open(client);

	/* Half the messages are expected; the rest may come before their receives. */
	post_receives(&transfer, 0, MESSAGES / 2);
	client_publish(client, argv[optind]);
	post_sends(&transfer, client_meet(client, argv[optind + 1]));
	sleep(transfer.pause_seconds);
	post_receives(&transfer, MESSAGES / 2, MESSAGES);
	for (size_t i = 0; i < 2 * MESSAGES; i++)
		client_wait(client);

	printf("%zu\n", verify_and_free(&transfer));
	client_close(client);
	return 0;
}
