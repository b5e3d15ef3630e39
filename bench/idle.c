/* SPDX-License-Identifier: BSD-2-Clause */
/* Prints, as JSON, what an endpoint costs once it has carried a message and is left alone. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "test/system/client.h"

/* Enough to touch the buffers that an endpoint allocates and may never use. */
#define MESSAGE_BYTES (16 << 20)
#define SETTLE_SECONDS 1
#define IDLE_SECONDS 2

static long resident_bytes(void)
{
	FILE *statm = fopen("/proc/self/statm", "r");
	char line[128];

	if (!statm || !fgets(line, sizeof(line), statm) || fclose(statm))
		err(EXIT_FAILURE, "/proc/self/statm");
	/* The second field, in pages. */
	return strtol(line + strcspn(line, " "), nullptr, 10) * getpagesize();
}

int main(void)
{
	static char out[MESSAGE_BYTES], in[MESSAGE_BYTES];
	struct client client;
	long bytes_before;
	clock_t cpu_before;
	double cpu_seconds;

	client_find(&client, FI_ORDER_SAS);
	memset(out, 1, sizeof(out));
	memset(in, 1, sizeof(in));
	bytes_before = resident_bytes();
	client_open(&client);
	client_receive(&client, in, sizeof(in), 0);
	client_send(&client, out, sizeof(out), client_meet_self(&client), 0);
	client_wait(&client);
	client_wait(&client);

	sleep(SETTLE_SECONDS);
	cpu_before = clock();
	sleep(IDLE_SECONDS);
	cpu_seconds = (double)(clock() - cpu_before) / CLOCKS_PER_SEC;
	printf("{\"bytes\": %zu, \"resident_bytes\": %ld, \"cpu_share\": %.6f}\n", sizeof(out),
	       resident_bytes() - bytes_before, cpu_seconds / IDLE_SECONDS);
	client_close(&client);
	return 0;
}
