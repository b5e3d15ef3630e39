/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/sim/sim.h"

#include "prov/tss/crc.h"
#include "test/unit/unit.h"

#include <arpa/inet.h>

#define PORT 4793
#define FIRST_ENTROPY_PORT 50000
#define IP_AND_UDP_BYTES 28
#define TEST_NET 0xc6120001 /* 198.18.0.1 */

static struct sim_host *host_of(struct uet_net *net)
{
	return uet_container_of(net, struct sim_host, net);
}

bool sim_chance(struct sim *sim, double probability)
{
	return (double)uet_random_next(&sim->random) < probability * (double)UINT64_MAX;
}

void sim_deliver(struct sim_packet *packet)
{
	struct sim_host *host = packet->to;

	if (!host->engine || host->inbox_bytes + packet->len > host->net.rx_capacity) {
		host->sim->overflows += host->engine != nullptr;
		free(packet);
		return;
	}
	packet->arrival_ns = host->sim->now_ns;
	host->inbox_bytes += packet->len;
	uet_list_append(&host->inbox, &packet->link);
	if (host->sim->on_delivery)
		host->sim->on_delivery(host);
}

static struct sim_packet *make_packet(struct sim_host *from, struct sim_host *to, size_t len)
{
	struct sim_packet *packet = malloc(sizeof(*packet) + len);

	require(packet);
	*packet = (struct sim_packet){ .from = from, .to = to, .len = len };
	return packet;
}

void sim_inject(struct sim_host *from, struct sim_host *to, const void *data, size_t len)
{
	struct sim_packet *packet = make_packet(from, to, len);

	memcpy(packet->data, data, len);
	sim_port_send(&from->uplink, packet);
}

static void transmit(struct sim *sim, struct sim_packet *packet)
{
	const struct uet_settings *settings = &packet->from->settings;
	struct uet_packet decoded = { .type = UET_PDS_TSS };

	require(settings->key_file || uet_wire_decode(&decoded, packet->data,
						      packet->len - settings->crc * UET_CRC_BYTES));
	if ((sim->filter && !sim->filter(sim, packet, &decoded)) ||
	    packet->len + IP_AND_UDP_BYTES > (sim->link.path_mtu ?: sim->link.mtu) ||
	    sim_chance(sim, sim->link.loss)) {
		free(packet);
		return;
	}
	if (sim_chance(sim, sim->link.duplication))
		sim_inject(packet->from, packet->to, packet->data, packet->len);
	sim_port_send(&packet->from->uplink, packet);
}

static size_t net_send(struct uet_net *net, struct uet_burst *burst)
{
	const struct iovec *piece = burst->pieces;

	for (size_t i = 0; i < burst->count; i++) {
		struct sim_packet *packet =
			make_packet(host_of(net), burst->route->state, burst->packets[i].len);
		uint8_t *end = packet->data;

		for (size_t k = 0; k < burst->packets[i].piece_count; k++, piece++)
			end = mempcpy(end, piece->iov_base, piece->iov_len);
		assert_int_equal(end - packet->data, packet->len);
		packet->entropy = burst->packets[i].entropy;
		packet->dscp = burst->tos >> UET_DSCP_SHIFT;
		assert_true(packet->entropy < host_of(net)->settings.paths);
		transmit(host_of(net)->sim, packet);
	}
	return 0;
}

static void free_packets(struct uet_list *packets)
{
	uet_list_for_each (packet, packets, struct sim_packet, link)
		free(packet);
	uet_list_init(packets);
}

static size_t net_receive(struct uet_net *net, const struct uet_rx_train **trains)
{
	struct sim_host *host = host_of(net);
	size_t count = 0;

	free_packets(&host->received);
	uet_list_for_each (packet, &host->inbox, struct sim_packet, link) {
		if (count == SIM_RECEIVE_BATCH)
			break;
		uet_list_remove(&packet->link);
		uet_list_append(&host->received, &packet->link);
		host->inbox_bytes -= packet->len;
		host->trains[count++] = (struct uet_rx_train){
			.data = packet->data,
			.len = packet->len,
			.packet_len = MAX(packet->len, 1),
			.from = packet->from->net.local.ip,
			.from_port = packet->entropy ? FIRST_ENTROPY_PORT + packet->entropy : PORT,
			.tos = packet->dscp << UET_DSCP_SHIFT |
			       (packet->marked ? UET_ECN_CE : UET_ECN_ECT0),
			.arrival_ns = packet->arrival_ns,
		};
	}
	net->rx_backlog = host->inbox_bytes;
	*trains = host->trains;
	return count;
}

static uint64_t net_now_ns(struct uet_net *net)
{
	return host_of(net)->sim->now_ns;
}

static int net_open_route(struct uet_net *net, struct uet_route *route)
{
	struct sim *sim = host_of(net)->sim;
	size_t index = ntohl(route->to.ip.s6_addr32[3]) - TEST_NET;

	require(index < sim->host_count);
	route->state = &sim->hosts[index];
	route->max_packet = sim->link.mtu - IP_AND_UDP_BYTES;
	route->train_bytes = sim->link.train_bytes;
	route->bits_per_s = (sim->link.claimed_mbits_per_s ?: sim->link.mbits_per_s) * 1000000;
	route->rate_is_true = !sim->link.claimed_mbits_per_s;
	route->jitter_ns = sim->link.host_jitter_ns;
	return 0;
}

static void net_close_route(struct uet_net *net, struct uet_route *route)
{
}

static void net_close(struct uet_net *net)
{
	free_packets(&host_of(net)->inbox);
	free_packets(&host_of(net)->received);
	host_of(net)->inbox_bytes = 0;
}

static const struct uet_net_ops net_ops = { .now_ns = net_now_ns,
					    .open_route = net_open_route,
					    .close_route = net_close_route,
					    .send = net_send,
					    .receive = net_receive,
					    .close = net_close };

static size_t hosts_max(const struct sim *sim)
{
	return sim->link.spines ? (size_t)sim->link.leaves * sim->link.hosts_per_leaf
				: SIM_HOSTS_MAX;
}

struct sim *sim_create(uint64_t seed, const struct sim_link *link)
{
	struct sim *sim = calloc(1, sizeof(*sim));

	require(sim);
	sim->random.state = seed;
	sim->now_ns = 1000 * UET_SECOND;
	sim->link = *link;
	sim->link.mbits_per_s = link->mbits_per_s ? link->mbits_per_s : 100000;
	sim->link.delay_ns = link->delay_ns ? link->delay_ns : 5 * UET_US;
	sim->link.mtu = link->mtu ? link->mtu : 4200;
	sim->link.rx_capacity = link->rx_capacity ? link->rx_capacity : 4 * UET_MIB;
	sim->hosts = calloc(hosts_max(sim), sizeof(*sim->hosts));
	require(sim->hosts);
	sim_switches_init(sim);
	return sim;
}

void sim_destroy(struct sim *sim)
{
	for (size_t i = 0; i < sim->host_count; i++) {
		struct sim_host *host = &sim->hosts[i];

		sim_kill(host);
		uet_completions_fini(&host->tx);
		uet_completions_fini(&host->rx);
		uet_hash_fini(&host->regions);
		uet_settings_fini(&host->settings);
	}
	uet_timers_run(&sim->in_transit, UET_NEVER - 1);
	free(sim->trunks);
	free(sim->hosts);
	free(sim);
}

static const char *unset(const char *name)
{
	return nullptr;
}

struct sim_host *sim_add_host(struct sim *sim)
{
	struct sim_host *host;

	require(sim->host_count < hosts_max(sim));
	host = &sim->hosts[sim->host_count];
	host->sim = sim;
	host->index = sim->host_count++;
	host->net = (struct uet_net){
		.ops = &net_ops,
		.name = "sim",
		.local = { .ip = uet_ip_from_v4((struct in_addr){ htonl(TEST_NET + host->index) }),
			   .port = PORT },
		.wait_fd = -1,
		.rx_capacity = sim->link.rx_capacity,
	};
	assert_int_equal(uet_settings_load(&host->settings, unset), 0);
	uet_hash_init(&host->regions);
	uet_list_init(&host->inbox);
	uet_list_init(&host->received);
	sim_port_init(&host->uplink, sim, SIM_HOST_UP);
	sim_port_init(&host->downlink, sim, SIM_LEAF_DOWN);
	return host;
}

void sim_open(struct sim_host *host, const struct sim_endpoint *endpoint)
{
	struct uet_engine_config config = { .settings = &host->settings,
					    .local.port = endpoint->chosen_port ? PORT : 0,
					    .net = &host->net,
					    .seed = uet_random_next(&host->sim->random),
					    .job_id = host->settings.job_id,
					    .datagram = endpoint->datagram,
					    .msg_order = endpoint->msg_order,
					    .remote_access = FI_REMOTE_READ | FI_REMOTE_WRITE,
					    .regions = &host->regions,
					    .first_psn = endpoint->first_psn };
	struct uet_outputs outputs = { .tx = &host->tx, .rx = &host->rx };

	for (size_t i = 0; i < UET_TALLY_KINDS; i++)
		outputs.tallies[i] = &host->tallies[i];
	require(!uet_engine_create(&config, &host->engine));
	uet_engine_start(host->engine, &outputs);
	host->addr = *uet_engine_addr(host->engine);
	host->counters = uet_engine_counters(host->engine);
}

void sim_kill(struct sim_host *host)
{
	if (host->engine)
		uet_engine_destroy(host->engine);
	host->engine = nullptr;
	assert_int_equal(host->tx.reserved + host->rx.reserved, 0);
}

bool sim_step(struct sim *sim, uint64_t limit_ns)
{
	uint64_t next_ns = uet_timers_next_ns(&sim->in_transit);
	bool polled = false;

	for (size_t i = 0; i < sim->host_count; i++) {
		struct sim_host *host = &sim->hosts[i];
		uint64_t due_ns;

		if (!host->engine || host->stopped)
			continue;
		due_ns = uet_list_empty(&host->inbox) ? uet_engine_deadline_ns(host->engine) : 0;
		if (due_ns <= sim->now_ns) {
			uet_engine_poll(host->engine);
			polled = true;
		}
		next_ns = MIN(next_ns, due_ns);
	}
	if (polled)
		return true;
	sim->now_ns = MAX(sim->now_ns, MIN(next_ns, limit_ns));
	uet_timers_run(&sim->in_transit, sim->now_ns);
	return next_ns <= limit_ns;
}

void sim_run_for(struct sim *sim, uint64_t duration_ns)
{
	uint64_t limit_ns = sim->now_ns + duration_ns;

	while (sim_step(sim, limit_ns))
		continue;
}
