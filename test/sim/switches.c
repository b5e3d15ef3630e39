/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/sim/sim.h"
#include "test/unit/unit.h"

#define TRIMMED_BYTES (UET_REQUEST_HEADER_BYTES + UET_CREDIT_HEADER_BYTES)

static uint64_t time_ns(const struct sim_port *port, size_t bytes)
{
	return bytes * 8 * UET_US / (port->mbits_per_s ?: port->sim->link.mbits_per_s);
}

static size_t frame_bytes(const struct sim_packet *packet)
{
	return packet->len + SIM_FRAMING_BYTES;
}

/* The data queue's length, on the scale of the link's thresholds. */
static double depth_ns(const struct sim_port *port)
{
	return (double)time_ns(port, port->data_bytes) / port->queue_scale;
}

static size_t leaf_of(const struct sim_host *host)
{
	return host->sim->link.spines ? host->index / host->sim->link.hosts_per_leaf : 0;
}

struct sim_trunk *sim_trunk(struct sim *sim, size_t leaf, size_t spine)
{
	require(leaf < sim->link.leaves && spine < sim->link.spines);
	return &sim->trunks[leaf * sim->link.spines + spine];
}

static size_t spine_for(const struct sim *sim, const struct sim_packet *packet)
{
	return uet_hash_mix(sim->salt ^ (packet->from->index << 32 | packet->to->index << 16 |
					 packet->entropy)) %
	       sim->link.spines;
}

static void on_arrival(struct uet_timer *timer, uint64_t now_ns)
{
	struct sim_packet *packet = uet_container_of(timer, struct sim_packet, arrival);
	size_t from = leaf_of(packet->from), to = leaf_of(packet->to);
	struct sim *sim = packet->from->sim;

	if (packet->tier == SIM_LEAF_DOWN)
		sim_deliver(packet);
	else if (packet->tier == SIM_SPINE_DOWN || from == to)
		sim_port_send(&packet->to->downlink, packet);
	else if (packet->tier == SIM_HOST_UP)
		sim_port_send(&sim_trunk(sim, from, spine_for(sim, packet))->up, packet);
	else
		sim_port_send(&sim_trunk(sim, to, spine_for(sim, packet))->down, packet);
}

static uint64_t flight_ns(struct sim *sim, const struct sim_packet *packet)
{
	const struct sim_link *link = &sim->link;

	if (packet->tier != SIM_HOST_UP)
		return link->hop_ns;
	return link->delay_ns +
	       uet_hash_mix(packet->from->index << 16 | packet->entropy) %
		       (link->path_spread_ns + 1) +
	       uet_random_next(&sim->random) % (link->scatter_ns + 1);
}

static void serialise(struct sim_port *port, struct sim_packet *packet)
{
	struct sim *sim = port->sim;

	port->free_ns = sim->now_ns + time_ns(port, frame_bytes(packet));
	packet->tier = port->tier;
	uet_timer_init(&packet->arrival, on_arrival);
	uet_timer_set(&sim->in_transit, &packet->arrival, port->free_ns + flight_ns(sim, packet));
}

/* Judged as a packet leaves, by what it leaves behind. */
static bool should_mark(const struct sim_port *port)
{
	const struct sim_link *link = &port->sim->link;
	double from_ns = (double)(link->mark_from_ns ?: link->mark_after_ns);
	double excess_ns = depth_ns(port) - from_ns;

	if (!link->mark_after_ns || excess_ns <= 0 || port->tier == SIM_HOST_UP ||
	    (port->tier == SIM_LEAF_DOWN && link->last_hop_unmarked))
		return false;
	return excess_ns >= (double)link->mark_after_ns - from_ns ||
	       sim_chance(port->sim, excess_ns / ((double)link->mark_after_ns - from_ns));
}

static bool has_queue(const struct sim_port *port)
{
	return port->data_bytes || !uet_list_empty(&port->control);
}

static void on_free(struct uet_timer *timer, uint64_t now_ns)
{
	struct sim_port *port = uet_container_of(timer, struct sim_port, timer);
	struct sim_packet *packet = uet_list_first(&port->control, struct sim_packet, link);

	if (!packet) {
		packet = uet_container_of(port->data.next, struct sim_packet, link);
		port->data_bytes -= frame_bytes(packet);
		packet->marked |= should_mark(port);
	}
	uet_list_remove(&packet->link);
	serialise(port, packet);
	if (has_queue(port))
		uet_timer_set(&port->sim->in_transit, timer, port->free_ns);
}

/* The victim is the newcomer or the last in the queue, so that no sender is always in luck. */
static void overflow(struct sim_port *port, struct sim_packet *victim)
{
	if (sim_chance(port->sim, 0.5))
		victim = uet_container_of(victim->link.prev, struct sim_packet, link);
	uet_list_remove(&victim->link);
	port->data_bytes -= frame_bytes(victim);
	port->sim->overflows++;
	if (!port->sim->link.trims || victim->dscp != SIM_DSCP_TRIMMABLE) {
		free(victim);
		return;
	}
	victim->len = MIN(victim->len, TRIMMED_BYTES);
	victim->dscp = port->tier == SIM_LEAF_DOWN ? SIM_DSCP_TRIMMED_LAST_HOP : SIM_DSCP_TRIMMED;
	uet_list_append(&port->control, &victim->link);
}

static void enqueue(struct sim_port *port, struct sim_packet *packet)
{
	uint64_t limit_ns = port->tier == SIM_HOST_UP ? 0 : port->sim->link.drop_after_ns;
	bool full = limit_ns && depth_ns(port) >= (double)limit_ns;

	if (packet->dscp == SIM_DSCP_CONTROL || packet->dscp == SIM_DSCP_TRIMMED ||
	    packet->dscp == SIM_DSCP_TRIMMED_LAST_HOP) {
		uet_list_append(&port->control, &packet->link);
		return;
	}
	uet_list_append(&port->data, &packet->link);
	port->data_bytes += frame_bytes(packet);
	if (full)
		overflow(port, packet);
}

void sim_port_send(struct sim_port *port, struct sim_packet *packet)
{
	struct sim *sim = port->sim;

	if (port->dead) {
		free(packet);
	} else if (port->free_ns <= sim->now_ns && !has_queue(port)) {
		serialise(port, packet);
	} else {
		enqueue(port, packet);
		uet_timer_fire_by(&sim->in_transit, &port->timer, port->free_ns);
	}
}

void sim_port_init(struct sim_port *port, struct sim *sim, enum sim_tier tier)
{
	*port = (struct sim_port){ .sim = sim, .tier = tier, .queue_scale = 1 };
	uet_list_init(&port->data);
	uet_list_init(&port->control);
	uet_timer_init(&port->timer, on_free);
}

void sim_switches_init(struct sim *sim)
{
	size_t count = (size_t)sim->link.leaves * sim->link.spines;

	if (!count)
		return;
	sim->salt = uet_random_next(&sim->random);
	sim->trunks = calloc(count, sizeof(*sim->trunks));
	require(sim->trunks);
	for (size_t i = 0; i < count; i++) {
		sim_port_init(&sim->trunks[i].up, sim, SIM_LEAF_UP);
		sim_port_init(&sim->trunks[i].down, sim, SIM_SPINE_DOWN);
	}
}
