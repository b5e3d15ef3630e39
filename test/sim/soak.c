/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Endless checked traffic under random faults: loss bursts, flapping links and spines, MTU black
 * holes, stopped processes, and peers that are killed and restarted. UET_SOAK names a real time to
 * run for, such as 20m; without it the run is short and the same each time.
 */
#include "common/parse.h"
#include "test/sim/app.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>

#define LEAVES 3
#define HOSTS_PER_LEAF 2
#define HOSTS (LEAVES * HOSTS_PER_LEAF)
#define SPINES 4
#define OPEN_MAX 32
#define STEPS_PER_EPOCH 400
#define SHORT_EPOCHS 12
/* Pools keep spares and peers' contacts stay a while, all within bounds; a leak has none. */
#define WARM_UP_EPOCHS 4
#define HEAP_SLACK_BYTES (HOSTS * (8 * UET_MIB))

struct operation {
	struct message *message;
	uint8_t *bytes; /* NULL unless it is outstanding */
	bool posted;
};

struct message {
	struct sim_host *from, *to; /* NULL while the slot is free */
	uint64_t serial;
	size_t len;
	bool doomed; /* one of its ends was killed, so it may fail */
	struct operation send, recv;
};

struct soak {
	struct sim *sim;
	struct message messages[OPEN_MAX];
	uint64_t serial, delivered, delivered_bytes, failed, faults, kills, retransmits;
};

static uint32_t below(struct soak *soak, uint32_t bound)
{
	return uet_random_below(&soak->sim->random, bound);
}

static struct sim_host *any_host(struct soak *soak)
{
	return &soak->sim->hosts[below(soak, HOSTS)];
}

static bool is_ordered(const struct sim_host *host)
{
	return host->index % 2;
}

static void start(struct soak *soak, struct sim_host *host)
{
	static const uint8_t classes[] = { SIM_DSCP_TRIMMABLE, SIM_DSCP_CONTROL, SIM_DSCP_TRIMMED,
					   SIM_DSCP_TRIMMED_LAST_HOP };

	host->settings.cc = below(soak, UET_CC_COUNT);
	memcpy(host->settings.dscp, classes, sizeof(classes));
	/* PSNs start at random, which is what keeps a dead process's answers from its heir. */
	sim_open(host, &(struct sim_endpoint){ .msg_order = is_ordered(host) ? FI_ORDER_SAS : 0 });
}

/* From an ordered sender a receive takes any tag, so it gets its own only if order is kept. */
static void post_recv(struct message *message)
{
	struct uet_rx_op op = { .tagged = true,
				.from = &message->from->addr,
				.iov = &(struct iovec){ pattern_create(0, message->len),
							message->len },
				.iov_count = 1,
				.flags = FI_COMPLETION,
				.tag = message->serial,
				.ignore = is_ordered(message->from) ? UINT64_MAX : 0,
				.context = &message->recv };

	message->recv = (struct operation){ message, op.iov->iov_base, true };
	assert_int_equal(uet_engine_post_rx(message->to->engine, &op), 0);
}

/* Returns whether there was one. */
static bool post_oldest_recv(struct soak *soak)
{
	struct message *oldest = nullptr;

	for (struct message *it = soak->messages; it < soak->messages + OPEN_MAX; it++)
		if (it->from && !it->recv.posted && (!oldest || it->serial < oldest->serial))
			oldest = it;
	if (oldest)
		post_recv(oldest);
	return oldest;
}

static void post_send(struct soak *soak, struct message *message)
{
	static const uint32_t bounds[] = { 65, 65, 3000, 20000, 100000, 600000 };
	struct iovec piece;
	struct uet_tx_op op = { .kind = UET_OP_TSEND,
				.iov = &piece,
				.iov_count = 1,
				.flags =
					FI_COMPLETION | (below(soak, 2) ? FI_TRANSMIT_COMPLETE : 0),
				.tag = ++soak->serial,
				.context = &message->send };

	*message = (struct message){ .from = any_host(soak), .serial = soak->serial };
	/* Half of the traffic is an incast. */
	message->to = below(soak, 2) ? any_host(soak) : soak->sim->hosts;
	message->len = below(soak, bounds[below(soak, UET_ARRAY_SIZE(bounds))]);
	piece = (struct iovec){ pattern_create(message->serial, message->len), message->len };
	message->send = (struct operation){ message, piece.iov_base, true };
	op.to = &message->to->addr;
	assert_int_equal(uet_engine_post_tx(message->from->engine, &op), 0);
}

/* The buffer goes at once, so that a sanitizer sees any later touch. */
static void end(struct operation *operation)
{
	struct message *message = operation->message;

	free(operation->bytes);
	operation->bytes = nullptr;
	if (message->recv.posted && !message->recv.bytes && !message->send.bytes)
		message->from = message->to = nullptr;
}

static void complete(struct soak *soak, const struct uet_completion *completion)
{
	struct operation *operation = completion->entry.op_context;
	struct message *message;

	/* This reports the loss of a small send that had completed once it was copied. */
	if (!operation) {
		assert_true(completion->err && soak->kills);
		return;
	}
	message = operation->message;
	require(operation->bytes);
	if (completion->err) {
		assert_true(message->doomed);
		soak->failed++;
	} else if (operation == &message->recv) {
		assert_int_equal(completion->entry.tag, message->serial);
		assert_int_equal(completion->entry.len, message->len);
		assert_pattern(message->serial, operation->bytes, message->len);
		soak->delivered++;
		soak->delivered_bytes += message->len;
	}
	end(operation);
}

static void run_for(struct soak *soak, uint64_t duration_ns)
{
	sim_run_for(soak->sim, duration_ns);
	for (struct sim_host *host = soak->sim->hosts; host < soak->sim->hosts + HOSTS; host++) {
		for (; host->tx.count; uet_completions_pop(&host->tx))
			complete(soak, uet_completions_peek(&host->tx));
		for (; host->rx.count; uet_completions_pop(&host->rx))
			complete(soak, uet_completions_peek(&host->rx));
	}
}

static void restart(struct soak *soak, struct sim_host *host)
{
	while (post_oldest_recv(soak))
		continue;
	run_for(soak, 0);
	soak->retransmits += host->counters->retransmits;
	sim_kill(host);
	for (struct message *it = soak->messages; it < soak->messages + OPEN_MAX; it++) {
		it->doomed |= it->from == host || it->to == host;
		if (it->from == host && it->send.bytes)
			end(&it->send);
		if (it->to == host && it->recv.bytes)
			end(&it->recv);
	}
	start(soak, host);
	soak->kills++;
}

static void heal(struct sim *sim)
{
	sim->link.loss = sim->link.duplication = 0;
	sim->link.path_mtu = 0;
	for (size_t i = 0; i < (size_t)LEAVES * SPINES; i++) {
		sim->trunks[i].up.dead = false;
		sim->trunks[i].up.mbits_per_s = 0;
	}
	for (struct sim_host *host = sim->hosts; host < sim->hosts + HOSTS; host++)
		host->stopped = host->uplink.dead = host->downlink.dead = false;
}

static void break_something(struct soak *soak)
{
	struct sim *sim = soak->sim;
	struct sim_trunk *trunk = sim_trunk(sim, below(soak, LEAVES), below(soak, SPINES));
	struct sim_host *host = any_host(soak);
	uint32_t choice = below(soak, 32);

	if (choice < 5)
		sim->link.loss = below(soak, 50) / 100.0;
	else if (choice < 7)
		sim->link.duplication = 0.1;
	else if (choice < 12)
		trunk->up.dead = true;
	else if (choice < 14)
		trunk->up.mbits_per_s = sim->link.mbits_per_s / 10;
	else if (choice < 16)
		host->uplink.dead = host->downlink.dead = true;
	else if (choice < 19)
		host->stopped = true;
	else if (choice < 21)
		sim->link.path_mtu = 1280 + below(soak, 4000);
	else if (choice < 22)
		restart(soak, host);
	else
		heal(sim);
	soak->faults += choice < 22;
}

/* Ends with the fabric whole and every operation complete. */
static void run_epoch(struct soak *soak)
{
	struct sim *sim = soak->sim;

	sim->link.trims = below(soak, 2);
	sim->link.mark_after_ns = below(soak, 2) * 20 * UET_US;
	for (size_t step = 0; step < STEPS_PER_EPOCH; step++) {
		struct message *message = &soak->messages[below(soak, OPEN_MAX)];

		if (!message->from)
			post_send(soak, message);
		if (below(soak, 4))
			post_oldest_recv(soak);
		if (!below(soak, 10))
			break_something(soak);
		if (!below(soak, 4))
			run_for(soak, below(soak, below(soak, 10) ? 200 * UET_US : 50 * UET_MS));
	}
	heal(sim);
	while (post_oldest_recv(soak))
		continue;
	run_for(soak, 2 * sim->hosts->settings.timeout_ns);
	for (size_t i = 0; i < OPEN_MAX; i++)
		assert_null(soak->messages[i].from);
}

static size_t heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static void show(const struct soak *soak, uint64_t epoch)
{
	printf("# epoch %" PRIu64 ": %" PRIu64 " messages, %" PRIu64 " MiB, %" PRIu64
	       " faults, %" PRIu64 " kills, %" PRIu64 " operations failed by them, heap %" PRIu64
	       " KiB\n",
	       epoch, soak->delivered, soak->delivered_bytes / UET_MIB, soak->faults, soak->kills,
	       soak->failed, heap_bytes() / UET_KIB);
	fflush(stdout);
}

static void soak_with(uint64_t seed)
{
	struct sim_link link = { .mbits_per_s = 25000,
				 .hop_ns = UET_US,
				 .drop_after_ns = 40 * UET_US,
				 .mtu = 9000,
				 .leaves = LEAVES,
				 .hosts_per_leaf = HOSTS_PER_LEAF,
				 .spines = SPINES,
				 .train_bytes = seed % 2 ? 65000 : 0,
				 .host_jitter_ns = seed % 2 ? 100 * UET_US : 0 };
	struct soak soak = { .sim = sim_create(seed, &link) };
	uint64_t duration_ns = 0, start_ns = uet_monotonic_ns(), epoch = 0;
	size_t warm_bytes = 0;

	require(uet_parse_ns(getenv("UET_SOAK") ?: "0", &duration_ns));
	for (size_t i = 0; i < (size_t)HOSTS; i++) {
		struct sim_host *host = sim_add_host(soak.sim);

		host->settings.timeout_ns = 8 * UET_SECOND;
		start(&soak, host);
	}
	while (++epoch <= SHORT_EPOCHS || uet_monotonic_ns() - start_ns < duration_ns) {
		run_epoch(&soak);
		if (epoch <= WARM_UP_EPOCHS)
			warm_bytes = MAX(warm_bytes, heap_bytes());
		assert_in_range(heap_bytes(), 0, warm_bytes + HEAP_SLACK_BYTES);
		if (epoch % 100 == 0)
			show(&soak, epoch);
	}
	show(&soak, epoch - 1);
	assert_true(soak.delivered && soak.kills && soak.retransmits);
	sim_destroy(soak.sim);
}

static void random_faults__break_no_promise(void **state)
{
	for_each_seed(2, soak_with);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_faults__break_no_promise),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
