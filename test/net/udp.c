/* SPDX-License-Identifier: BSD-2-Clause */
/* What is particular to kernel sockets: the port range, descriptors and the socket's backlog. */
#include "test/net/station.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#define LOOPBACK "127.0.0.1"
#define FIRST_PORT 24790
#define LAST_PORT 24797

static struct station sender, receiver;

static int set_up(void **state)
{
	station_init(&sender, "udp", nullptr);
	station_init(&receiver, "udp", nullptr);
	require(!station_open(&sender, LOOPBACK, 0) && !station_open(&receiver, LOOPBACK, 0));
	station_aim(&sender, &receiver.net->local);
	return 0;
}

static int tear_down(void **state)
{
	station_close(&sender);
	station_close(&receiver);
	return 0;
}

static uint16_t port_of(struct station *station, uint16_t entropy)
{
	struct uet_tx_packet packet = { .len = 64, .entropy = entropy };

	return station_pass(station, &receiver, packet, 0).train.from_port;
}

/* An address of our own keeps other tests out of the range. */
static int open_in_range(struct station *station)
{
	struct in_addr ip = { htonl(0x7f400000 + getpid()) };

	station_init(station, "udp", nullptr);
	station->settings.first_port = FIRST_PORT;
	station->settings.last_port = LAST_PORT;
	return station_open(station, inet_ntoa(ip), 0);
}

static void open__spraying_leaves_half_of_the_range_to_endpoints(void **state)
{
	struct station stations[5];
	unsigned int used = 0;

	for (size_t i = 0; i < 4; i++) {
		require(!open_in_range(&stations[i]));
		station_aim(&stations[i], &receiver.net->local);
		for (unsigned int entropy = 0; entropy < stations[i].settings.paths; entropy++) {
			uint16_t port = port_of(&stations[i], entropy);

			require(port >= FIRST_PORT && port <= LAST_PORT);
			used |= 1U << (port - FIRST_PORT);
		}
	}
	assert_int_equal(used, 0xff);
	assert_int_equal(open_in_range(&stations[4]), -EADDRINUSE);
	for (size_t i = 0; i < UET_ARRAY_SIZE(stations); i++)
		station_close(&stations[i]);
}

static void open__foreign_address_is_refused(void **state)
{
	struct station station;

	station_init(&station, "udp", nullptr);
	assert_int_equal(station_open(&station, "198.51.100.1", 0), -EADDRNOTAVAIL);
	station_close(&station);
}

static void open__falls_back_to_the_next_back_end(void **state)
{
	struct station station;

	station_init(&station, "dpdk,udp", nullptr);
	require(!station_open(&station, LOOPBACK, 0));
	assert_string_equal(station.net->name, "udp");
	station_close(&station);
}

static void send__endpoints_share_source_ports(void **state)
{
	struct station second;

	station_init(&second, "udp", nullptr);
	require(!station_open(&second, LOOPBACK, 0));
	station_aim(&second, &receiver.net->local);
	assert_int_equal(port_of(&second, 9), port_of(&sender, 9));
	station_close(&second);
	assert_int_not_equal(port_of(&sender, 9), sender.net->local.port);
}

static void send__equal_packets_travel_as_one_train(void **state)
{
	struct uet_tx_packet packets[] = { { .len = 1000 }, { .len = 1000 }, { .len = 10 } };
	struct arrival arrivals[3];

	assert_int_equal(station_send(&sender, packets, 3, 0), 0);
	station_expect(&receiver, &sender, arrivals, 3);
	assert_int_equal(arrivals[0].train.len, 2010);
}

static void send__scarce_descriptors_are_left_to_the_application(void **state)
{
	struct rlimit limit;
	int fd;

	require(!getrlimit(RLIMIT_NOFILE, &limit));
	require(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 48, limit.rlim_max }));
	for (unsigned int entropy = 0; entropy < sender.settings.paths; entropy++)
		port_of(&sender, entropy);
	fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	require(!setrlimit(RLIMIT_NOFILE, &limit) && fd >= 0);
	close(fd);
	assert_int_equal(port_of(&sender, sender.settings.paths - 1), sender.net->local.port);
}

static void receive__backlog_shows_a_reader_that_is_behind(void **state)
{
	struct uet_tx_packet packet = { .len = 4096 + 56 };
	size_t capacity = receiver.net->rx_capacity;
	struct arrival arrivals[UET_BURST_PACKETS];

	for (size_t i = 0; i < capacity / packet.len; i++)
		assert_int_equal(station_send(&sender, &packet, 1, 0), 0);
	assert_true(station_poll(&receiver, arrivals, UET_BURST_PACKETS));
	assert_in_range(receiver.net->rx_backlog, capacity / 4, capacity);
	while (station_poll(&receiver, arrivals, UET_BURST_PACKETS))
		continue;
	assert_int_equal(receiver.net->rx_backlog, 0);
}

/* Sends about @bytes in trains of @packets, and only then reads. Returns how many were lost. */
static size_t pile_up(size_t bytes, size_t packets)
{
	struct arrival arrivals[UET_BURST_PACKETS];
	struct uet_tx_packet train[7];
	size_t missing = 0, count;

	for (size_t i = 0; i < packets; i++)
		train[i] = (struct uet_tx_packet){ .len = 8192 + 56 };
	for (; (missing + packets) * train->len <= bytes; missing += packets)
		assert_int_equal(station_send(&sender, train, packets, 0), 0);
	while ((count = station_poll(&receiver, arrivals, UET_BURST_PACKETS)))
		missing -= count;
	return missing;
}

static void earn_trust(void)
{
	for (size_t bytes = 0; bytes < 2 * UET_MIB; bytes += 64 * UET_KIB)
		assert_int_equal(pile_up(64 * UET_KIB, 7), 0);
}

static void receive__capacity_is_greater_for_trains_until_they_overflow(void **state)
{
	size_t for_lone_packets = receiver.net->rx_capacity;

	earn_trust();
	assert_true(receiver.net->rx_capacity > for_lone_packets);
	assert_int_equal(pile_up(receiver.net->rx_capacity, 7), 0);

	assert_int_equal(pile_up(128 * UET_KIB, 1), 0);
	assert_int_equal(receiver.net->rx_capacity, for_lone_packets);

	earn_trust();
	assert_true(pile_up(3 * for_lone_packets, 7) > 0);
	earn_trust();
	assert_int_equal(receiver.net->rx_capacity, for_lone_packets);
}

static void receive__empty_datagram_is_discarded(void **state)
{
	union uet_sockaddr to;
	socklen_t len = uet_addr_to_sockaddr(&receiver.net->local, &to);

	assert_int_equal(sendto(sender.net->wait_fd, "", 0, 0, (const struct sockaddr *)&to, len),
			 0);
	port_of(&sender, 0);
	assert_int_equal(receiver.net->rx_discarded, 1);
}

/* The socket is connected to the first peer by then, and so hears that its port has closed. */
static void send__a_favourite_peer_that_leaves_costs_others_nothing(void **state)
{
	struct uet_tx_packet packet = { .len = 64, .entropy = 1 };
	uint16_t port = port_of(&sender, 1);
	struct station favourite;

	station_init(&favourite, "udp", nullptr);
	require(!station_open(&favourite, LOOPBACK, 0));
	station_aim(&sender, &favourite.net->local);
	for (int i = 0; i < 2000; i++)
		assert_int_equal(
			station_pass(&sender, &favourite, packet, UET_ECN_ECT0).train.from_port,
			port);
	station_close(&favourite);
	assert_int_equal(station_send(&sender, &packet, 1, UET_ECN_ECT0), 0);

	station_aim(&sender, &receiver.net->local);
	for (int i = 0; i < 2000; i++)
		assert_int_equal(
			station_pass(&sender, &receiver, packet, UET_ECN_ECT0).train.from_port,
			port);
	assert_int_equal(sender.net->last_send_errno, 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(open__spraying_leaves_half_of_the_range_to_endpoints),
		CASE(open__foreign_address_is_refused),
		CASE(open__falls_back_to_the_next_back_end),
		CASE(send__endpoints_share_source_ports),
		CASE(send__equal_packets_travel_as_one_train),
		CASE(send__scarce_descriptors_are_left_to_the_application),
		CASE(send__a_favourite_peer_that_leaves_costs_others_nothing),
		CASE(receive__backlog_shows_a_reader_that_is_behind),
		CASE(receive__capacity_is_greater_for_trains_until_they_overflow),
		CASE(receive__empty_datagram_is_discarded),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr) ? EXIT_FAILURE : EXIT_SUCCESS;
}
