/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes over a back end's operations, and passes on whatever is not for a ring. */
#include "prov/net/shm/shm.h"

#include <stdlib.h>

/* Until its ring is accepted a peer uses the network, so the door can wait. */
#define DOOR_LOOK_NS (250 * UET_US)

/* An endpoint with no local traffic is left alone. It hears offers only on its way to sleep. */
static bool in_use(const struct uet_shm *shm)
{
	return shm->reader_count || !uet_list_empty(&shm->writers);
}

/* Our own times need not be exact, so they borrow the engine's readings. */
static uint64_t read_clock(struct uet_net *net)
{
	return net->shm->now_ns = net->shm->network->now_ns(net);
}

static int open_route(struct uet_net *net, struct uet_route *route)
{
	int error = net->shm->network->open_route(net, route);

	if (!error)
		uet_shm_writer_open(route);
	return error;
}

static void close_route(struct uet_net *net, struct uet_route *route)
{
	if (route->writer)
		uet_shm_writer_close(net->shm, route);
	net->shm->network->close_route(net, route);
}

static size_t send_burst(struct uet_net *net, struct uet_burst *burst)
{
	struct uet_shm *shm = net->shm;
	size_t lost;

	if (burst->route->reserved_bytes) {
		lost = uet_shm_write(shm, burst);
	} else {
		uet_lull_note_traffic(&shm->network_lull, shm->now_ns);
		lost = shm->network->send(net, burst);
	}
	if (burst->route->writer)
		uet_shm_writer_advance(shm, burst);
	return lost;
}

static void sweep_if_due(struct uet_shm *shm)
{
	if (shm->now_ns < shm->sweep_at_ns)
		return;
	shm->sweep_at_ns = shm->now_ns + UET_SHM_SWEEP_NS;
	uet_shm_sweep_writers(shm);
	uet_shm_sweep_readers(shm);
}

[[gnu::cold]] static void keep_house(struct uet_shm *shm)
{
	shm->door_at_ns = shm->now_ns + DOOR_LOOK_NS;
	if (uet_door_needs_answer(&shm->door))
		uet_shm_admit_readers(shm);
	sweep_if_due(shm);
}

static size_t receive_from_network(struct uet_shm *shm, const struct uet_rx_train **trains)
{
	size_t count = uet_lull_should_look(&shm->network_lull, shm->now_ns)
			       ? shm->network->receive(shm->net, trains)
			       : 0;

	if (count)
		uet_lull_note_traffic(&shm->network_lull, shm->now_ns);
	return count;
}

/* The rings and the network take turns while both have packets. */
static size_t receive_trains(struct uet_net *net, const struct uet_rx_train **trains)
{
	struct uet_shm *shm = net->shm;
	size_t count;

	if (!in_use(shm))
		return shm->network->receive(net, trains);
	if (uet_unlikely(shm->now_ns >= shm->door_at_ns))
		keep_house(shm);
	count = shm->network_goes_first ? receive_from_network(shm, trains) : 0;
	if (count) {
		shm->network_goes_first = false;
		return count;
	}
	*trains = shm->trains;
	count = uet_shm_read(shm);
	if (!count && !shm->network_goes_first)
		return receive_from_network(shm, trains);
	shm->network_goes_first = count && shm->now_ns >= shm->network_lull.look_at_ns;
	return count;
}

static void prepare_sleep(struct uet_net *net, struct uet_sleep *sleep)
{
	struct uet_shm *shm = net->shm;

	if (shm->network->prepare_sleep)
		shm->network->prepare_sleep(net, sleep);
	uet_sleep_add_fd(sleep, shm->door.wait_fd);
	if (uet_door_needs_answer(&shm->door)) {
		uet_door_silence_bell(&shm->door);
		uet_shm_admit_readers(shm);
	}
	sweep_if_due(shm);
	uet_lull_look_next_time(&shm->network_lull);
	if (in_use(shm))
		sleep->until_ns =
			MIN(sleep->until_ns, uet_shm_request_wake(shm) ? 0 : shm->sweep_at_ns);
}

static void close_both(struct uet_net *net)
{
	struct uet_shm *shm = net->shm;

	uet_door_close(&shm->door);
	uet_shm_close_readers(shm);
	net->ops = shm->network;
	free(shm);
	net->ops->close(net);
}

void uet_shm_attach(struct uet_net *net)
{
	struct uet_shm *shm = calloc(1, sizeof(*shm));

	if (!shm || !uet_door_open(&shm->door, &net->local)) {
		free(shm);
		return;
	}
	shm->net = net;
	shm->network = net->ops;
	uet_list_init(&shm->writers);
	shm->ops = *net->ops;
	shm->ops.now_ns = read_clock;
	shm->ops.open_route = open_route;
	shm->ops.close_route = close_route;
	shm->ops.send = send_burst;
	shm->ops.receive = receive_trains;
	shm->ops.prepare_sleep = prepare_sleep;
	shm->ops.close = close_both;
	net->shm = shm;
	net->ops = &shm->ops;
}
