/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The promise of messages, on links that lose, reorder, duplicate and delay: each arrives exactly
 * once and intact, and on ROD is matched in the order of sending. PSNs start just short of their
 * wrap, and receives are posted early, late and too short.
 */
#include "test/sim/app.h"
#include "test/sim/keys.h"

#define HOSTS 3
#define MESSAGES 300
#define SEEDS 100
#define GUARD_SEED 0

struct message {
	struct sim_host *from, *to;
	size_t len, room;
	uint8_t *sent, *received;
	bool send_done, recv_done;
};

struct run {
	struct sim *sim;
	bool ordered;
	struct message messages[MESSAGES];
	size_t sends_posted, recvs_posted, completions;
};

static size_t random_len(struct uet_random *random)
{
	static const uint32_t bounds[] = { 1, 65, 65, 2000, 2000, 20000, 20000, 100000 };

	if (!uet_random_below(random, 30))
		return 200000 + uet_random_below(random, 600000);
	return uet_random_below(random, bounds[uet_random_below(random, UET_ARRAY_SIZE(bounds))]);
}

static size_t split(struct uet_random *random, uint8_t *bytes, size_t len, struct iovec *pieces)
{
	size_t count = 1 + uet_random_below(random, UET_IOV_MAX);

	for (size_t i = 0; i < count; i++) {
		size_t taken = i + 1 < count ? uet_random_below(random, len + 1) : len;

		pieces[i] = (struct iovec){ bytes, taken };
		bytes += taken;
		len -= taken;
	}
	return count;
}

static void post_send(struct run *run)
{
	static const uint64_t levels[] = { 0, 0, FI_TRANSMIT_COMPLETE, FI_MATCH_COMPLETE, FI_MORE };
	struct uet_random *random = &run->sim->random;
	size_t index = run->sends_posted++;
	struct message *message = &run->messages[index];
	struct iovec pieces[UET_IOV_MAX];
	struct uet_tx_op op = { .kind = UET_OP_TSEND,
				.to = &message->to->addr,
				.iov = pieces,
				.flags = FI_COMPLETION | FI_REMOTE_CQ_DATA,
				.tag = index,
				.data = ~index,
				.context = message };

	message->sent = pattern_create(index + 1, message->len);
	op.iov_count = split(random, message->sent, message->len, pieces);
	op.flags |= levels[uet_random_below(random, UET_ARRAY_SIZE(levels))];
	if (message->len <= UET_INJECT_MAX && sim_chance(run->sim, 0.3))
		op.flags |= FI_INJECT;
	assert_int_equal(uet_engine_post_tx(message->from->engine, &op), 0);
	if (op.flags & FI_INJECT)
		memset(message->sent, 0, message->len);
}

/* On ROD a receive names only its source, so it gets its own message only if order is kept. */
static void post_recv(struct run *run)
{
	size_t index = run->recvs_posted++;
	struct message *message = &run->messages[index];
	struct iovec pieces[UET_IOV_MAX];
	struct uet_rx_op op = { .tagged = true,
				.from = run->ordered || index % 2 ? &message->from->addr : nullptr,
				.iov = pieces,
				.flags = FI_COMPLETION,
				.tag = index,
				.ignore = run->ordered ? UINT64_MAX : 0,
				.context = message };

	message->received = pattern_create(GUARD_SEED, message->room);
	op.iov_count = split(&run->sim->random, message->received, message->room, pieces);
	assert_int_equal(uet_engine_post_rx(message->to->engine, &op), 0);
}

/* Buffers are freed on completion, so that the sanitizer sees any later touch. */
static void on_sent(const struct uet_completion *completion)
{
	struct message *message = completion->entry.op_context;

	assert_int_equal(completion->err, 0);
	assert_false(message->send_done);
	message->send_done = true;
	memset(message->sent, 0, message->len);
	free(message->sent);
}

static void on_received(struct run *run, const struct uet_completion *completion)
{
	struct message *message = completion->entry.op_context;
	size_t index = message - run->messages, len = MIN(message->len, message->room);
	uint8_t *expected = pattern_create(GUARD_SEED, message->room);

	assert_false(message->recv_done);
	message->recv_done = true;
	assert_int_equal(completion->err, len < message->len ? FI_ETRUNC : 0);
	assert_int_equal(completion->entry.tag, index);
	assert_int_equal(completion->entry.data, ~index);
	assert_int_equal(completion->entry.len, len);
	assert_int_equal(completion->olen, message->len - len);
	assert_true(uet_addr_names(&message->from->addr, &completion->peer));
	pattern_fill(index + 1, expected, len);
	assert_true(!memcmp(message->received, expected, message->room));
	free(expected);
	free(message->received);
}

static void reap(struct run *run)
{
	for (size_t i = 0; i < HOSTS; i++) {
		struct sim_host *host = &run->sim->hosts[i];

		for (; host->tx.count; uet_completions_pop(&host->tx), run->completions++)
			on_sent(uet_completions_peek(&host->tx));
		for (; host->rx.count; uet_completions_pop(&host->rx), run->completions++)
			on_received(run, uet_completions_peek(&host->rx));
	}
}

static void plan(struct run *run)
{
	struct uet_random *random = &run->sim->random;

	for (size_t i = 0; i < MESSAGES; i++) {
		struct message *message = &run->messages[i];

		message->from = &run->sim->hosts[uet_random_below(random, 2)];
		message->to = &run->sim->hosts[uet_random_below(random, HOSTS)];
		message->len = random_len(random);
		message->room = sim_chance(run->sim, 0.1)
					? uet_random_below(random, message->len + 1)
					: message->len + uet_random_below(random, 9);
	}
}

static void pause_somehow(struct run *run)
{
	struct sim *sim = run->sim;
	struct sim_host *host = &sim->hosts[uet_random_below(&sim->random, HOSTS)];

	host->stopped = sim_chance(sim, 0.2);
	/* The long pause lets idle PDCs close, with messages deferred across it. */
	sim_run_for(sim, sim_chance(sim, 0.02) ? 30 * UET_SECOND
					       : uet_random_below(&sim->random, 300 * UET_US));
	host->stopped = false;
}

static void exchange(uint64_t seed, bool ordered)
{
	struct uet_random random = { seed };
	struct sim_link link = random_link(&random);
	struct run *run = calloc(1, sizeof(*run));
	double send_first = 0.1 + 0.2 * uet_random_below(&random, 5);
	uint64_t limit_ns, in_mode = 0, in_other_mode = 0;

	require(run);
	run->sim = sim_create(seed, &link);
	run->ordered = ordered;
	for (size_t i = 0; i < HOSTS; i++) {
		struct sim_host *host = sim_add_host(run->sim);

		if (seed % 5 == 0)
			sim_set_keys(host, SIM_KEY_A);
		host->settings.crc = seed % 7 == 0;
		sim_open(host,
			 &(struct sim_endpoint){ .msg_order = ordered ? FI_ORDER_SAS : 0,
						 .first_psn = ~uet_random_below(&random, 200) });
	}
	plan(run);
	while (run->sends_posted < MESSAGES || run->recvs_posted < MESSAGES) {
		if (run->sends_posted < MESSAGES &&
		    (run->recvs_posted == MESSAGES || sim_chance(run->sim, send_first)))
			post_send(run);
		else
			post_recv(run);
		if (sim_chance(run->sim, 0.1))
			pause_somehow(run);
		reap(run);
	}
	for (limit_ns = run->sim->now_ns + 600 * UET_SECOND; sim_step(run->sim, limit_ns);)
		reap(run);

	assert_int_equal(run->completions, 2 * MESSAGES);
	for (size_t i = 0; i < HOSTS; i++) {
		const struct sim_host *host = &run->sim->hosts[i];

		in_mode +=
			ordered ? host->counters->tx_rod_packets : host->counters->tx_rud_packets;
		in_other_mode += ordered ? 0 : host->counters->tx_rod_packets;
		assert_int_equal(host->counters->rx_malformed + host->counters->rx_foreign, 0);
		assert_int_equal(host->counters->pdcs_opened, host->counters->pdcs_closed);
		assert_true(uet_engine_deadline_ns(host->engine) == UET_NEVER);
	}
	assert_true(in_mode >= MESSAGES);
	assert_int_equal(in_other_mode, 0);
	sim_destroy(run->sim);
	free(run);
}

static void exchange_ordered(uint64_t seed)
{
	exchange(seed, true);
}

static void exchange_unordered(uint64_t seed)
{
	exchange(seed, false);
}

static void rod__exactly_once_intact_and_in_order(void **state)
{
	for_each_seed(SEEDS, exchange_ordered);
}

static void rud__exactly_once_and_intact(void **state)
{
	for_each_seed(SEEDS, exchange_unordered);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rod__exactly_once_intact_and_in_order),
		cmocka_unit_test(rud__exactly_once_and_intact),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
