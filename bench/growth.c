/* SPDX-License-Identifier: BSD-2-Clause */
/* Prints, as JSON, how one cost grows with the number of tags, addresses or peers. */
#include <err.h>
#include <malloc.h>
#include <netinet/in.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_ext_uet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "common/base.h"
#include "test/system/client.h"

/* Each time is the median of so many, which leaves out what else the machine did. */
#define SAMPLES 1001

#define FEW_TAGS 100
#define MANY_TAGS 100000
#define TAGS_PER_SAMPLE 64
/* Shares no factor with either count, so it visits every tag, far from the order of age. */
#define TAG_STRIDE 37813
#define MARKER_TAG UINT64_MAX

#define ADDRESSES 100000

#define FEW_PEERS 10
#define MANY_PEERS 10000
#define PEERS_PER_PROCESS 50
#define POLLS_PER_SAMPLE 200
/* Until then, a peer on this host keeps a ring in shared memory, which each poll looks at. */
#define IDLE_AFTER_SECONDS 3

/* An endpoint with a standing number of tags or peers. */
struct subject {
	struct client client;
	size_t size;
	fi_addr_t self;
	uint64_t tag;
	size_t owed; /* completions */
	bool unexpected;
	uint64_t samples_ns[SAMPLES];
};

static struct subject few, many;
static size_t carried_bytes;

static int compare_times(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static double median_ns(struct subject *subject)
{
	qsort(subject->samples_ns, SAMPLES, sizeof(uint64_t), compare_times);
	return (double)subject->samples_ns[SAMPLES >> 1];
}

/* Peers share our CPUs, and their time must not count. */
static uint64_t thread_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * UET_SECOND + time.tv_nsec;
}

/* The two take turns, since a machine's speed drifts. */
static void report_growth(void (*work)(struct subject *), int operations)
{
	for (int i = 0; i < 2 * SAMPLES; i++) {
		struct subject *subject = i & 1 ? &many : &few;
		uint64_t began_ns = thread_ns();

		work(subject);
		subject->samples_ns[i >> 1] = thread_ns() - began_ns;
	}
	printf("{\"bytes\": %zu, \"few_ns\": %.1f, \"many_ns\": %.1f, \"growth\": %.3f}\n",
	       carried_bytes, median_ns(&few) / operations, median_ns(&many) / operations,
	       median_ns(&many) / median_ns(&few));
}

static void open_subject(struct subject *subject, size_t size)
{
	client_find(&subject->client, FI_ORDER_SAS);
	client_open(&subject->client);
	subject->self = client_meet_self(&subject->client);
	subject->size = size;
}

static void post_tag(struct subject *subject, uint64_t tag, bool send)
{
	static uint64_t out, in;

	if (send)
		client_send(&subject->client, &out, sizeof(out), subject->self, tag);
	else
		client_receive(&subject->client, &in, sizeof(in), tag);
	subject->owed += send;
}

static void match_tag(struct subject *subject, uint64_t tag)
{
	post_tag(subject, tag, !subject->unexpected);
	subject->owed++;
	carried_bytes += sizeof(uint64_t);
}

/* Messages are ordered, so all have arrived once the marker has. */
static void settle(struct subject *subject)
{
	post_tag(subject, MARKER_TAG, subject->unexpected);
	match_tag(subject, MARKER_TAG);
	for (; subject->owed; subject->owed--)
		client_wait(&subject->client);
}

static void match_and_replace(struct subject *subject)
{
	for (int i = 0; i < TAGS_PER_SAMPLE; i++) {
		subject->tag = (subject->tag + TAG_STRIDE) % subject->size;
		match_tag(subject, subject->tag);
		post_tag(subject, subject->tag, subject->unexpected);
	}
	settle(subject);
}

static void open_with_tags(struct subject *subject, size_t tags, bool unexpected)
{
	open_subject(subject, tags);
	subject->unexpected = unexpected;
	for (size_t tag = 0; tag < tags; tag++)
		post_tag(subject, tag, unexpected);
	settle(subject);
}

static void measure_matching(bool unexpected)
{
	open_with_tags(&few, FEW_TAGS, unexpected);
	open_with_tags(&many, MANY_TAGS, unexpected);
	report_growth(match_and_replace, TAGS_PER_SAMPLE);
}

static size_t heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

/* One at a time, as MPI inserts them. Nothing is sent to any. */
static void measure_addresses(void)
{
	struct sockaddr_in name = { .sin_family = AF_INET };
	uint64_t began_ns;
	size_t before;

	open_with_tags(&few, 0, false);
	before = heap_bytes();
	began_ns = uet_monotonic_ns();
	for (uint32_t i = 0; i < ADDRESSES; i++) {
		name.sin_addr.s_addr = htonl(INADDR_LOOPBACK + i / 64);
		name.sin_port = htons(IPPORT_USERRESERVED + i % 64);
		client_insert(&few.client, &name);
	}
	printf("{\"bytes\": %zu, \"seconds\": %.4f, \"bytes_each\": %.1f}\n", carried_bytes,
	       (double)(uet_monotonic_ns() - began_ns) / 1e9,
	       (double)(heap_bytes() - before) / ADDRESSES);
}

/* Opens @count endpoints, each of which sends @host its name and takes a reply, and then sleeps. */
static void be_peers(struct client client, const void *host_name, size_t count)
{
	static char names[PEERS_PER_PROCESS][FI_NAME_MAX];
	fi_addr_t host;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	client_open(&client);
	host = client_insert(&client, host_name);
	for (size_t i = 0; i < count; i++) {
		if (i)
			client_add_endpoint(&client);
		client_name(&client, names[i]);
		client_receive(&client, nullptr, 0, 0);
		client_send(&client, names[i], FI_NAME_MAX, host, 0);
	}
	for (;;)
		pause();
}

static void open_with_peers(struct subject *subject, size_t peers)
{
	char own_name[FI_NAME_MAX], name[FI_NAME_MAX];
	struct client *client = &subject->client;

	open_subject(subject, peers);
	client_name(client, own_name);
	for (size_t met = 0; met < peers; met++) {
		pid_t child = met % PEERS_PER_PROCESS ? 1 : fork();

		if (child < 0)
			err(EXIT_FAILURE, "fork");
		if (!child)
			be_peers(*client, own_name, MIN(peers - met, PEERS_PER_PROCESS));
		client_receive(client, name, sizeof(name), 0);
		carried_bytes += client_wait(client).len;
		client_send(client, nullptr, 0, client_insert(client, name), 0);
		client_wait(client);
	}
}

static void poll_idly(struct subject *subject)
{
	for (int i = 0; i < POLLS_PER_SAMPLE; i++)
		fi_cq_read(subject->client.cq, nullptr, 0);
}

/* On a slow machine, peers go on asking for acknowledgements long after the last has met us. */
static void await_silence(struct subject *subject)
{
	uint64_t earlier, packets = 0;
	struct fi_uet_counter_ops *ops;

	if (fi_open_ops(&subject->client.ep->fid, FI_UET_COUNTER_OPS, 0, (void **)&ops, nullptr))
		errx(EXIT_FAILURE, "the provider has no counters");
	do {
		earlier = packets;
		sleep(IDLE_AFTER_SECONDS);
	} while (!ops->read(subject->client.ep, "rx_packets", &packets) && packets != earlier);
}

static void measure_polls(void)
{
	open_with_peers(&few, FEW_PEERS);
	open_with_peers(&many, MANY_PEERS);
	await_silence(&many);
	report_growth(poll_idly, POLLS_PER_SAMPLE);
}

int main(int argc, char **argv)
{
	const char *cost = argc == 2 ? argv[1] : "";

	if (!strcmp(cost, "posted") || !strcmp(cost, "unexpected"))
		measure_matching(!strcmp(cost, "unexpected"));
	else if (!strcmp(cost, "addresses"))
		measure_addresses();
	else if (!strcmp(cost, "peers"))
		measure_polls();
	else
		errx(EXIT_FAILURE, "usage: growth posted|unexpected|addresses|peers");
	return 0;
}
