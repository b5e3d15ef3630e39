/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/net/station.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#define PATIENCE_NS (20 * UET_SECOND)

static const char *chosen_backend;

static const char *look_up(const char *name)
{
	char variable[64];

	(void)snprintf(variable, sizeof(variable), "FI_UET_%s", name);
	if (!strcmp(name, "SHM"))
		return strcmp(chosen_backend, "shm") ? "off" : "on";
	if (!strcmp(name, "BACKEND"))
		return strcmp(chosen_backend, "shm") ? chosen_backend : "udp";
	return getenv(variable);
}

void enter_netns(const char *netns)
{
	int fd;

	if (!netns)
		return;
	fd = open(netns, O_RDONLY | O_CLOEXEC);
	require(fd >= 0 && !setns(fd, CLONE_NEWNET));
	close(fd);
}

void station_init(struct station *station, const char *backend, const char *netns)
{
	*station = (struct station){ .netns = netns };
	chosen_backend = backend;
	require(!uet_settings_load(&station->settings, look_up));
}

int station_open(struct station *station, const char *ip, uint16_t port)
{
	struct uet_addr local = { .port = port };
	struct in_addr v4;

	if (inet_pton(AF_INET, ip, &v4) == 1)
		local.ip = uet_ip_from_v4(v4);
	else
		require(inet_pton(AF_INET6, ip, &local.ip) == 1);
	enter_netns(station->netns);
	return uet_net_open(&station->settings, &local, &station->net);
}

static void drop_route(struct station *station)
{
	if (station->route.max_packet)
		station->net->ops->close_route(station->net, &station->route);
}

void station_close(struct station *station)
{
	if (station->net) {
		drop_route(station);
		station->net->ops->close(station->net);
	}
	uet_settings_fini(&station->settings);
	*station = (struct station){};
}

void station_aim(struct station *station, const struct uet_addr *to)
{
	drop_route(station);
	enter_netns(station->netns);
	station->route = (struct uet_route){ .to = *to };
	station->route.to.token = 0x12345678; /* which must not reach the wire as a flow label */
	require(!station->net->ops->open_route(station->net, &station->route));
}

static void fill(uint8_t *data, uint32_t number, size_t len)
{
	for (size_t i = 0; i < len; i++)
		data[i] = (uint8_t)(number * 7 + i + i / 251);
	memcpy(data, &number, sizeof(number));
}

size_t station_send(struct station *station, const struct uet_tx_packet *packets, size_t count,
		    uint8_t tos)
{
	static uint8_t bodies[UET_BURST_PACKETS * 2 * UET_PACKET_MAX];
	uint8_t heads[UET_BURST_PACKETS][3];
	struct iovec pieces[UET_BURST_PACKETS * 3], *piece = pieces;
	struct uet_burst burst = {
		.route = &station->route, .tos = tos, .count = count, .pieces = pieces
	};
	uint8_t *body = bodies;

	/* Some packets are whole and adjacent in memory; the others have a head that lies apart. */
	for (size_t i = 0; i < count; i++) {
		size_t len = packets[i].len;
		bool scattered = station->sent % 3 == 2;

		fill(body, station->sent++, len);
		burst.packets[i] = packets[i];
		burst.packets[i].piece_count = scattered ? 3 : 1;
		if (scattered) {
			memcpy(heads[i], body, sizeof(heads[i]));
			memset(body, 0xee, sizeof(heads[i]));
			*piece++ = (struct iovec){ heads[i], sizeof(heads[i]) };
			*piece++ = (struct iovec){ nullptr, 0 };
			*piece++ =
				(struct iovec){ body + sizeof(heads[i]), len - sizeof(heads[i]) };
		} else {
			*piece++ = (struct iovec){ body, len };
		}
		body += len;
	}
	enter_netns(station->netns);
	station->net->ops->now_ns(station->net);
	return station->net->ops->send(station->net, &burst);
}

static struct arrival check_packet(const struct uet_rx_train *train, uint32_t offset)
{
	struct arrival arrival = { .len = MIN(train->packet_len, train->len - offset),
				   .train = *train };
	uint8_t expected[UET_PACKET_MAX];

	require(arrival.len >= PACKET_MIN && arrival.len <= UET_PACKET_MAX);
	memcpy(&arrival.number, train->data + offset, sizeof(arrival.number));
	fill(expected, arrival.number, arrival.len);
	assert_memory_equal(train->data + offset, expected, arrival.len);
	return arrival;
}

size_t station_poll(struct station *station, struct arrival *arrivals, size_t room)
{
	const struct uet_rx_train *trains;
	size_t train_count, count = 0;

	station->net->ops->now_ns(station->net);
	train_count = station->net->ops->receive(station->net, &trains);
	for (size_t i = 0; i < train_count; i++) {
		require(trains[i].len && trains[i].packet_len);
		for (uint32_t offset = 0; offset < trains[i].len; offset += trains[i].packet_len) {
			require(count < room);
			arrivals[count++] = check_packet(&trains[i], offset);
		}
	}
	return count;
}

void station_expect(struct station *station, struct station *sender, struct arrival *arrivals,
		    size_t count)
{
	uint64_t limit_ns = uet_monotonic_ns() + PATIENCE_NS;
	size_t got = 0;

	while (got < count) {
		size_t more = station_poll(station, arrivals + got, count - got);

		got += more;
		if (more)
			continue;
		if (uet_monotonic_ns() > limit_ns)
			fail_msg("only %zu of %zu packets arrived", got, count);
		if (sender != station)
			station_poll(sender, nullptr, 0);
		usleep(100);
	}
	station_poll(station, nullptr, 0);
}

struct arrival station_pass(struct station *from, struct station *to, struct uet_tx_packet packet,
			    uint8_t tos)
{
	struct arrival arrival;

	assert_int_equal(station_send(from, &packet, 1, tos), 0);
	station_expect(to, from, &arrival, 1);
	assert_int_equal(arrival.number, from->sent - 1);
	assert_int_equal(arrival.len, packet.len);
	return arrival;
}

void station_prepare_sleep(struct station *station, struct sleeper *sleeper)
{
	sleeper->sleep = (struct uet_sleep){ .fds = sleeper->fds, .until_ns = UET_NEVER };
	uet_sleep_add_fd(&sleeper->sleep, station->net->wait_fd);
	if (station->net->ops->prepare_sleep)
		station->net->ops->prepare_sleep(station->net, &sleeper->sleep);
}

bool sleeper_wakes(const struct sleeper *sleeper, int wait_ms)
{
	return !sleeper->sleep.until_ns ||
	       poll(sleeper->sleep.fds, sleeper->sleep.fd_count, wait_ms) > 0;
}

void station_open_ring(struct station *from, struct station *to, uint16_t len)
{
	struct uet_tx_packet packet = { .len = len };
	struct sleeper sleeper;

	station_pass(from, to, packet, 0);
	station_prepare_sleep(to, &sleeper);
	station_pass(from, to, packet, 0);
	assert_true(station_pass(from, to, packet, 0).train.in_memory);
}
