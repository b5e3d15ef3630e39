/* SPDX-License-Identifier: BSD-2-Clause */
/* Prints, as JSON, how long gathered messages take when their sender goes off to compute. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base.h"
#include "test/system/client.h"

#define SAMPLES 1000
/* The first leaves at once, and the others wait for company. */
#define MESSAGES 3
/* Longer than the progress thread dozes, so that the sends catch it at every stage. */
#define LEAD_IN_MAX_US 7000
#define LEAD_IN_STRIDE_US 1237

/* Each has a domain, so calls on the receiver do nothing for the sender. */
static struct client sender, receiver;
static uint64_t out, in[MESSAGES];

/* The progress thread sleeps in one way beside a busy application, and in another when alone. */
static void lead_in(unsigned int duration_us, bool polling)
{
	uint64_t end_ns = uet_monotonic_ns() + duration_us * UET_US;

	if (!polling)
		usleep(duration_us);
	do
		fi_cq_read(sender.cq, nullptr, 0);
	while (uet_monotonic_ns() < end_ns);
}

static uint64_t time_delivery_ns(fi_addr_t to)
{
	uint64_t sent_ns, taken_ns;

	for (int i = 0; i < MESSAGES; i++)
		client_receive(&receiver, &in[i], sizeof(*in), 0);
	for (int i = 0; i < MESSAGES; i++)
		client_send(&sender, &out, sizeof(out), to, 0);
	sent_ns = uet_monotonic_ns();
	for (int i = 0; i < MESSAGES; i++)
		client_wait(&receiver);
	taken_ns = uet_monotonic_ns() - sent_ns;
	for (int i = 0; i < MESSAGES; i++)
		client_wait(&sender);
	return taken_ns;
}

static int compare_times(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static double percentile_us(const uint64_t *sorted_ns, int percent)
{
	int index = SAMPLES * percent / 100;

	return (double)sorted_ns[index] / UET_US;
}

int main(void)
{
	uint64_t samples_ns[SAMPLES];
	char address[FI_NAME_MAX];
	fi_addr_t to;

	client_find(&sender, FI_ORDER_SAS);
	client_find(&receiver, FI_ORDER_SAS);
	client_open(&sender);
	client_open(&receiver);
	client_name(&receiver, address);
	to = client_insert(&sender, address);
	for (int i = 0; i < SAMPLES; i++) {
		lead_in(i * LEAD_IN_STRIDE_US % LEAD_IN_MAX_US, i & 1);
		samples_ns[i] = time_delivery_ns(to);
	}
	qsort(samples_ns, SAMPLES, sizeof(*samples_ns), compare_times);
	printf("{\"bytes\": %zu, \"median_us\": %.1f, \"p99_us\": %.1f}\n", SAMPLES * sizeof(in),
	       percentile_us(samples_ns, 50), percentile_us(samples_ns, 99));
	client_close(&sender);
	client_close(&receiver);
	return 0;
}
