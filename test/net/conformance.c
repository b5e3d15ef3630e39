/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What every back end must do. Usage: conformance [BACKEND IP NETNS BACKEND IP NETNS], for the
 * sending and the receiving side; NETNS is a path, or "-". The default is udp on loopback.
 * With only BACKEND IP, it opens one endpoint and ends with 1 if it cannot.
 */
#include "common/random.h"
#include "test/net/station.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

#define SHORT_PACKET ((struct uet_tx_packet){ .len = 45 })

struct side {
	const char *backend, *ip, *netns;
};

static struct side sides[2] = { { "udp", "127.0.0.1", nullptr }, { "udp", "127.0.0.1", nullptr } };
static struct station sender, receiver;

static void open_on(struct station *station, const struct side *side)
{
	station_init(station, side->backend, side->netns);
	require(!station_open(station, side->ip, 0));
	assert_string_equal(station->net->name,
			    strcmp(side->backend, "shm") ? side->backend : "udp");
}

/* Packets take UDP until the greetings are done. Only verbs gives an entropy these ports. */
static void await_verbs(void)
{
	uint16_t entropy = 1;

	for (int tries = 0; entropy < 4; tries++) {
		struct uet_tx_packet packet = { .len = 45, .entropy = entropy };
		uint16_t port = station_pass(&sender, &receiver, packet, 0).train.from_port;

		entropy = port == (uint16_t)(sender.net->local.port + entropy) ? entropy + 1 : 1;
		station_poll(&sender, nullptr, 0);
		require(tries < 1000);
	}
}

static int set_up(void **state)
{
	open_on(&sender, &sides[0]);
	open_on(&receiver, &sides[1]);
	station_aim(&sender, &receiver.net->local);
	if (sender.net->shm)
		station_open_ring(&sender, &receiver, UET_PACKET_MAX);
	if (!strcmp(sides[0].backend, "verbs") && !strcmp(sides[1].backend, "verbs"))
		await_verbs();
	return 0;
}

static int tear_down(void **state)
{
	station_close(&sender);
	station_close(&receiver);
	return 0;
}

/* Bursts may be dropped while a neighbour is unknown. */
static void meet(void)
{
	station_pass(&sender, &receiver, SHORT_PACKET, UET_ECN_ECT0);
}

static size_t capacity(void)
{
	return sender.route.reserved_bytes ?: receiver.net->rx_capacity;
}

static void send__first_packet_arrives_from_our_own_address(void **state)
{
	struct arrival arrival = station_pass(&sender, &receiver, SHORT_PACKET, UET_ECN_ECT0);

	assert_true(uet_ip_equal(&arrival.train.from, &sender.net->local.ip));
	assert_int_equal(arrival.train.from_port, sender.net->local.port);
}

static void send__tos_arrives(void **state)
{
	static const uint8_t values[] = { UET_ECN_ECT0, 0, UET_ECN_CE, 46 << 2 | UET_ECN_ECT0 };
	struct uet_tx_packet pair[] = { { .len = 100, .entropy = 1 },
					{ .len = 100, .entropy = 1 } };
	struct arrival arrivals[2];

	for (size_t i = 0; i < UET_ARRAY_SIZE(values); i++) {
		assert_int_equal(
			station_pass(&sender, &receiver, SHORT_PACKET, values[i]).train.tos,
			values[i]);
		assert_int_equal(station_send(&sender, pair, 2, values[i]), 0);
		station_expect(&receiver, &sender, arrivals, 2);
		assert_int_equal(arrivals[0].train.tos, values[i]);
		assert_int_equal(arrivals[1].train.tos, values[i]);
	}
}

static void send__each_entropy_keeps_a_port_of_its_own(void **state)
{
	uint16_t ports[UET_PATHS_MAX] = {};

	for (unsigned int i = 0; i < 2 * sender.settings.paths; i++) {
		struct uet_tx_packet packet = { .len = 64, .entropy = i % sender.settings.paths };
		uint16_t port = station_pass(&sender, &receiver, packet, 0).train.from_port;

		if (i == packet.entropy)
			ports[i] = port;
		for (unsigned int other = 0; other <= MIN(i, sender.settings.paths - 1); other++)
			assert_int_equal(ports[other] == port, other == packet.entropy);
	}
}

static void send__packets_of_any_shape_arrive_whole(void **state)
{
	uint32_t longest = sender.route.max_packet;
	struct uet_random random = { 1 };

	meet();
	for (int round = 0; round < 300; round++) {
		size_t count = 1 + uet_random_below(&random, UET_BURST_PACKETS);
		struct uet_tx_packet packets[UET_BURST_PACKETS], next = { .len = longest };
		struct arrival arrivals[UET_BURST_PACKETS];
		uint32_t first = sender.sent;
		uint64_t seen = 0;

		count = MIN(count, capacity() / longest);
		for (size_t i = 0; i < count; i++) {
			uint32_t bound = uet_random_below(&random, 2) ? longest - PACKET_MIN : 100;

			if (!uet_random_below(&random, 8))
				next.len = PACKET_MIN + uet_random_below(&random, bound);
			if (!uet_random_below(&random, 12))
				next.entropy = uet_random_below(&random, sender.settings.paths);
			packets[i] = next;
		}
		assert_int_equal(station_send(&sender, packets, count, UET_ECN_ECT0), 0);
		station_expect(&receiver, &sender, arrivals, count);
		for (size_t i = 0; i < count; i++) {
			uint32_t index = arrivals[i].number - first;

			require(index < count && !(seen >> index & 1));
			seen |= UINT64_C(1) << index;
			assert_int_equal(arrivals[i].len, packets[index].len);
			assert_int_equal(arrivals[i].train.from_port == sender.net->local.port,
					 !packets[index].entropy);
		}
	}
	assert_int_equal(receiver.net->rx_discarded, 0);
}

/* Where the route would carry it, the receiver drops it instead. */
static void send__overlong_packet_is_lost_alone(void **state)
{
	struct uet_tx_packet packets[] = { { .len = 200 },
					   { .len = UET_PACKET_MAX + 100 },
					   { .len = 200, .entropy = 1 } };
	struct arrival arrivals[2];
	size_t lost;

	meet();
	lost = station_send(&sender, packets, 3, UET_ECN_ECT0);
	station_expect(&receiver, &sender, arrivals, 2);
	assert_int_equal(arrivals[0].len + arrivals[1].len, 400);
	assert_int_equal(lost + receiver.net->rx_discarded, 1);
	assert_int_equal(sender.net->last_send_errno, lost ? EMSGSIZE : 0);
}

static void send__endpoint_reaches_itself(void **state)
{
	station_aim(&sender, &sender.net->local);
	station_pass(&sender, &sender, (struct uet_tx_packet){ .len = 1000, .entropy = 5 }, 0);
}

static void receive__endpoints_of_one_process_get_only_their_own(void **state)
{
	struct station second;
	struct arrival arrival;

	meet();
	open_on(&second, &sides[1]);
	assert_int_equal(station_send(&sender, &SHORT_PACKET, 1, 0), 0);
	station_aim(&sender, &second.net->local);
	station_pass(&sender, &second, (struct uet_tx_packet){ .len = 77 }, 0);
	station_close(&second);
	station_expect(&receiver, &sender, &arrival, 1);
	assert_int_equal(arrival.len, SHORT_PACKET.len);
}

static void receive__stamp_lies_between_send_and_now(void **state)
{
	uint64_t before_ns = sender.net->ops->now_ns(sender.net);
	struct arrival arrival = station_pass(&sender, &receiver, SHORT_PACKET, 0);

	if (arrival.train.arrival_ns != UET_NEVER)
		assert_in_range(arrival.train.arrival_ns, before_ns,
				receiver.net->ops->now_ns(receiver.net));
}

static void prepare_sleep__wakes_for_packets_and_not_without(void **state)
{
	struct arrival arrival;

	meet();
	for (int round = 0; round < 3; round++) {
		struct sleeper sleeper;

		station_prepare_sleep(&receiver, &sleeper);
		assert_false(sleeper_wakes(&sleeper, 0));
		assert_int_equal(station_send(&sender, &SHORT_PACKET, 1, 0), 0);
		if (receiver.net->wait_fd >= 0) {
			assert_true(sleeper_wakes(&sleeper, 20000));
			/* Nor does it sleep through a packet that came first. */
			station_prepare_sleep(&receiver, &sleeper);
			assert_true(sleeper_wakes(&sleeper, 0));
		}
		station_expect(&receiver, &sender, &arrival, 1);
	}
}

/* Lone packets, which cost a socket the most. */
static void fill_to_capacity(uint16_t len)
{
	size_t count = capacity() / len;
	struct arrival *arrivals = calloc(count, sizeof(*arrivals));

	require(arrivals && count >= 16);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(station_send(&sender, &(struct uet_tx_packet){ .len = len }, 1, 0),
				 0);
	station_expect(&receiver, &sender, arrivals, count);
	assert_int_equal(receiver.net->rx_backlog, 0);
	free(arrivals);
}

static void receive__capacity_really_fits(void **state)
{
	static const uint16_t just_over_powers_of_two[] = { 1024 + 56, 4096 + 56, 8192 + 56 };

	meet();
	fill_to_capacity(sender.route.max_packet);
	/* A socket's limit is in bytes, so it must hold for a peer with a smaller MTU too. */
	for (size_t i = 0; !strcmp(receiver.net->name, "udp") && i < 3; i++)
		fill_to_capacity(MIN(just_over_powers_of_two[i], sender.route.max_packet));
}

static void open__taken_port_is_refused_until_closed(void **state)
{
	uint16_t port = receiver.net->local.port;
	struct station second;

	station_init(&second, sides[1].backend, sides[1].netns);
	assert_int_equal(station_open(&second, sides[1].ip, port), -EADDRINUSE);
	station_close(&receiver);
	require(!station_open(&second, sides[1].ip, port));
	station_aim(&sender, &second.net->local);
	station_pass(&sender, &second, SHORT_PACKET, 0);
	station_close(&second);
}

static cpu_set_t first_cpus;

static void open__leaves_the_cpu_mask_alone(void **state)
{
	cpu_set_t cpus;

	require(!sched_getaffinity(0, sizeof(cpus), &cpus));
	assert_true(CPU_EQUAL(&cpus, &first_cpus));
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static int try_to_open(const char *backend, const char *ip)
{
	int error;

	station_init(&sender, backend, nullptr);
	error = station_open(&sender, ip, 0);
	station_close(&sender);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		CASE(send__first_packet_arrives_from_our_own_address),
		CASE(send__tos_arrives),
		CASE(send__each_entropy_keeps_a_port_of_its_own),
		CASE(send__packets_of_any_shape_arrive_whole),
		CASE(send__overlong_packet_is_lost_alone),
		CASE(send__endpoint_reaches_itself),
		CASE(receive__endpoints_of_one_process_get_only_their_own),
		CASE(receive__stamp_lies_between_send_and_now),
		CASE(prepare_sleep__wakes_for_packets_and_not_without),
		CASE(receive__capacity_really_fits),
		CASE(open__taken_port_is_refused_until_closed),
		CASE(open__leaves_the_cpu_mask_alone),
	};
	int failures;

	if (argc == 3)
		return try_to_open(argv[1], argv[2]);
	if ((argc != 1 && argc != 7) || sched_getaffinity(0, sizeof(first_cpus), &first_cpus))
		return EXIT_FAILURE;
	for (char **words = argv + 1; *words; words += 3)
		sides[(words - argv) / 3] =
			(struct side){ words[0], words[1],
				       strcmp(words[2], "-") != 0 ? words[2] : nullptr };
	failures = cmocka_run_group_tests(tests, nullptr, nullptr);
	/* A port is closed at exit, and its driver then looks for the interface where we are. */
	enter_netns(sides[!strcmp(sides[1].backend, "dpdk")].netns);
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
