/* SPDX-License-Identifier: BSD-2-Clause */
/* What shared memory does beyond the conformance test. The clock is the test's own. */
#include "prov/net/shm/shm.h"
#include "test/net/station.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHORT_PACKET ((struct uet_tx_packet){ .len = 45 })
#define NOBODY 65534

static struct station sender, receiver;
static struct uet_net_ops udp_ops, spied_ops;
static uint64_t now_ns;
static size_t socket_reads;

static uint64_t read_clock(struct uet_net *net)
{
	return now_ns += 10;
}

static size_t read_socket(struct uet_net *net, const struct uet_rx_train **trains)
{
	socket_reads++;
	return udp_ops.receive(net, trains);
}

static void open_spied(struct station *station, uint16_t port)
{
	station_init(station, "shm", nullptr);
	require(!station_open(station, "127.0.0.1", port) && station->net->shm);
	spied_ops = udp_ops = *station->net->shm->network;
	spied_ops.now_ns = read_clock;
	spied_ops.receive = read_socket;
	station->net->shm->network = &spied_ops;
}

static int set_up(void **state)
{
	now_ns = UET_SECOND;
	open_spied(&sender, 0);
	open_spied(&receiver, 0);
	station_aim(&sender, &receiver.net->local);
	return 0;
}

static int tear_down(void **state)
{
	station_close(&sender);
	station_close(&receiver);
	return 0;
}

static size_t mapped_ring_bytes(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	size_t bytes = 0;
	char line[512], *end;

	require(maps);
	while (fgets(line, sizeof(line), maps)) {
		size_t start = strtoul(line, &end, 16);

		if (strstr(line, "uet-ring"))
			bytes += strtoul(end + 1, nullptr, 16) - start;
	}
	(void)fclose(maps);
	return bytes;
}

static void let_sweep(struct station *station)
{
	struct sleeper sleeper;

	station->net->ops->now_ns(station->net);
	station_prepare_sleep(station, &sleeper);
}

static void pass_sweeps(int count)
{
	while (count--) {
		now_ns += UET_SHM_SWEEP_NS;
		let_sweep(&sender);
		if (receiver.net)
			let_sweep(&receiver);
	}
}

static void receive__spares_the_socket_in_a_lull(void **state)
{
	station_open_ring(&sender, &receiver, SHORT_PACKET.len);
	now_ns += UET_LULL_AFTER_NS;
	socket_reads = 0;
	for (int i = 0; i < 400; i++)
		station_pass(&sender, &receiver, SHORT_PACKET, 0);
	assert_in_range(socket_reads, 0, 1);
}

static void receive__busy_ring_does_not_starve_the_network(void **state)
{
	struct arrival arrivals[UET_BURST_PACKETS];
	struct station remote;
	bool heard = false;

	station_open_ring(&sender, &receiver, SHORT_PACKET.len);
	station_init(&remote, "udp", nullptr);
	require(!station_open(&remote, "127.0.0.1", 0));
	station_aim(&remote, &receiver.net->local);
	assert_int_equal(station_send(&remote, &SHORT_PACKET, 1, 0), 0);
	require(poll(&(struct pollfd){ .fd = receiver.net->wait_fd, .events = POLLIN }, 1, 20000));
	now_ns += UET_LULL_AFTER_NS;
	for (int i = 0; i < 2; i++) {
		assert_int_equal(station_send(&sender, &SHORT_PACKET, 1, 0), 0);
		require(station_poll(&receiver, arrivals, UET_ARRAY_SIZE(arrivals)));
		heard |= !arrivals->train.in_memory;
	}
	assert_true(heard);
	station_close(&remote);
}

static void sweep__idle_pair_holds_no_memory_and_comes_back(void **state)
{
	station_open_ring(&sender, &receiver, UET_PACKET_MAX);
	for (int i = 0; i < 10; i++) {
		pass_sweeps(1);
		assert_true(station_pass(&sender, &receiver, SHORT_PACKET, 0).train.in_memory);
	}
	assert_int_not_equal(mapped_ring_bytes(), 0);
	pass_sweeps(3);
	assert_int_equal(mapped_ring_bytes(), 0);
	station_open_ring(&sender, &receiver, SHORT_PACKET.len);
}

static void offer__only_a_few_peers_get_a_wide_ring(void **state)
{
	static struct uet_route routes[64];
	size_t reserved = 0;

	for (size_t i = 0; i < UET_ARRAY_SIZE(routes); i++) {
		struct uet_burst burst = { .route = &routes[i], .count = 1 };
		static uint8_t data[UET_PAYLOAD_MAX];

		routes[i] = (struct uet_route){ .to = receiver.net->local };
		require(!sender.net->ops->open_route(sender.net, &routes[i]));
		burst.packets[0] = (struct uet_tx_packet){ .len = sizeof(data), .piece_count = 1 };
		while (!routes[i].reserved_bytes) {
			burst.pieces = &(struct iovec){ data, sizeof(data) };
			sender.net->ops->send(sender.net, &burst);
			let_sweep(&receiver);
			require(routes[i].writer && !uet_list_empty(&sender.net->shm->writers));
		}
		reserved += routes[i].reserved_bytes;
	}
	assert_in_range(reserved, 4 * UET_MIB, 5 * UET_MIB);
	for (size_t i = 0; i < UET_ARRAY_SIZE(routes); i++)
		sender.net->ops->close_route(sender.net, &routes[i]);
}

/* Runs @act on a station of its own in a child, which then waits to be killed. */
static pid_t start_child(void (*act)(struct station *station), struct uet_addr *addr)
{
	int pipe_fds[2];
	pid_t child;

	require(!pipe(pipe_fds));
	child = fork();
	if (!child) {
		static struct station station;

		alarm(60);
		act(&station);
		if (write(pipe_fds[1], &station.net->local, sizeof(*addr)) < 0)
			_exit(EXIT_FAILURE);
		for (;; usleep(1000))
			let_sweep(&station);
	}
	close(pipe_fds[1]);
	require(read(pipe_fds[0], addr, sizeof(*addr)) == sizeof(*addr));
	close(pipe_fds[0]);
	return child;
}

static void kill_child(pid_t child)
{
	require(!kill(child, SIGKILL) && waitpid(child, nullptr, 0) == child);
}

static void just_open(struct station *station)
{
	open_spied(station, 0);
}

static void send__killed_reader_wedges_nobody_and_its_heir_is_reached(void **state)
{
	struct uet_addr addr;
	pid_t child = start_child(just_open, &addr);
	size_t lost = 0;

	station_aim(&sender, &addr);
	for (int i = 0; i < 20000 && !sender.route.reserved_bytes; i++, usleep(1000))
		station_send(&sender, &SHORT_PACKET, 1, 0);
	require(sender.route.reserved_bytes);
	kill_child(child);
	for (int i = 0; i < 2000; i++)
		lost += station_send(&sender, &SHORT_PACKET, 1, 0);
	assert_int_not_equal(lost, 0);

	station_close(&receiver);
	pass_sweeps(2);
	assert_int_equal(mapped_ring_bytes(), 0);
	open_spied(&receiver, addr.port);
	station_open_ring(&sender, &receiver, SHORT_PACKET.len);
}

static void offer_ring(struct station *station)
{
	just_open(station);
	station_aim(station, &receiver.net->local);
	station_send(station, &SHORT_PACKET, 1, 0);
}

static void sweep__ring_of_a_killed_writer_goes(void **state)
{
	struct uet_addr addr;
	pid_t child = start_child(offer_ring, &addr);

	let_sweep(&receiver);
	kill_child(child);
	assert_int_not_equal(mapped_ring_bytes(), 0);
	pass_sweeps(4);
	assert_int_equal(mapped_ring_bytes(), 0);
}

/* It opens as us, so that its door has the name that we look for. */
static void pose_as_us(struct station *station)
{
	just_open(station);
	if (seteuid(NOBODY) || listen(station->net->shm->door.listener, 1) || seteuid(0))
		_exit(EXIT_FAILURE);
}

static void offer__another_user_gets_no_ring(void **state)
{
	struct uet_addr addr;
	pid_t child;

	if (geteuid() || seteuid(NOBODY) || seteuid(0))
		skip();
	child = start_child(pose_as_us, &addr);
	station_aim(&sender, &addr);
	assert_non_null(sender.route.writer);
	station_send(&sender, &SHORT_PACKET, 1, 0);
	assert_int_equal(mapped_ring_bytes(), 0);
	kill_child(child);
}

static void offer__without_descriptors_uses_the_network(void **state)
{
	struct rlimit files;
	struct sleeper sleeper;

	station_pass(&sender, &receiver, SHORT_PACKET, 0);
	require(!getrlimit(RLIMIT_NOFILE, &files));
	require(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ UET_SLEEP_FDS, files.rlim_max }));
	for (int i = 0; i < 3; i++) {
		pass_sweeps(1);
		assert_false(station_pass(&sender, &receiver, SHORT_PACKET, 0).train.in_memory);
	}
	station_prepare_sleep(&receiver, &sleeper);
	assert_false(sleeper_wakes(&sleeper, 0));
	require(!setrlimit(RLIMIT_NOFILE, &files));
	pass_sweeps(1);
	station_open_ring(&sender, &receiver, SHORT_PACKET.len);
}

static void offer__past_the_file_size_limit_uses_the_network(void **state)
{
	struct rlimit size;

	require(!getrlimit(RLIMIT_FSIZE, &size));
	require(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 32 * UET_KIB, size.rlim_max }));
	station_pass(&sender, &receiver, SHORT_PACKET, 0);
	require(!setrlimit(RLIMIT_FSIZE, &size));
	assert_int_equal(mapped_ring_bytes(), 0);
}

static void read__impossible_length_closes_the_ring(void **state)
{
	struct uet_ring *ring;

	station_open_ring(&sender, &receiver, SHORT_PACKET.len);
	ring = &receiver.net->shm->readers->ring;
	uet_ring_record_at(ring, ring->position)->len = UINT32_MAX;
	station_poll(&receiver, nullptr, 0);
	assert_int_equal(station_send(&sender, &SHORT_PACKET, 1, 0), 1);
	assert_int_equal(sender.route.reserved_bytes, 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(receive__spares_the_socket_in_a_lull),
		CASE(receive__busy_ring_does_not_starve_the_network),
		CASE(sweep__idle_pair_holds_no_memory_and_comes_back),
		CASE(offer__only_a_few_peers_get_a_wide_ring),
		CASE(send__killed_reader_wedges_nobody_and_its_heir_is_reached),
		CASE(sweep__ring_of_a_killed_writer_goes),
		CASE(offer__another_user_gets_no_ring),
		CASE(offer__without_descriptors_uses_the_network),
		CASE(offer__past_the_file_size_limit_uses_the_network),
		CASE(read__impossible_length_closes_the_ring),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
