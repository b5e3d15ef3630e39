/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One rank of a job that uses the plugin as NCCL does. The main thread makes the communicators one
 * after another, and each then runs collectives on a thread of its own. It prints "connected" once
 * all are made, and at the end each one's result. With no ranks it lists the devices.
 */
#include "test/nccl/collectives.h"

#include <err.h>
#include <getopt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define COMMUNICATORS_MAX 8
#define NEVER (-1)
#define EACH_ITS_OWN (-1) /* as the device */

static struct {
	const char *plugin;
	const char *gate; /* round 1 waits until there is a file of this name */
	int version, rank, ranks, communicators, device, traffic_class, rounds;
	int abort_round; /* in which the first communicator aborts */
	int kill_round, exit_round;
} job = { .version = 11,
	  .communicators = 1,
	  .traffic_class = NO_CLASS,
	  .rounds = 3,
	  .abort_round = NEVER,
	  .kill_round = NEVER,
	  .exit_round = NEVER };

struct communicator {
	struct mesh mesh;
	pthread_t thread;
	int result;
};

static void parse_arguments(int argc, char **argv)
{
	static const struct option options[] = {
		{ "plugin", required_argument, nullptr, 'p' },
		{ "gate", required_argument, nullptr, 'g' },
		{ "version", required_argument, &job.version, 0 },
		{ "rank", required_argument, &job.rank, 0 },
		{ "ranks", required_argument, &job.ranks, 0 },
		{ "communicators", required_argument, &job.communicators, 0 },
		{ "device", required_argument, &job.device, 0 },
		{ "traffic-class", required_argument, &job.traffic_class, 0 },
		{ "rounds", required_argument, &job.rounds, 0 },
		{ "abort-round", required_argument, &job.abort_round, 0 },
		{ "kill-round", required_argument, &job.kill_round, 0 },
		{ "exit-round", required_argument, &job.exit_round, 0 },
		{},
	};
	int key, index;

	job.plugin = net_built_plugin();
	while ((key = getopt_long(argc, argv, "", options, &index)) != -1) {
		if (key == '?')
			exit(2);
		if (key)
			*(key == 'p' ? &job.plugin : &job.gate) = optarg;
		else
			*options[index].flag = (int)strtol(optarg, nullptr, 10);
	}
	if (job.ranks > RANKS_MAX || job.communicators > COMMUNICATORS_MAX)
		errx(2, "too many ranks or communicators");
}

static int run_round(struct mesh *mesh, int round)
{
	/* Like NCCL's LL, send/recv and Simple traffic; the last is too long to be kept unasked. */
	static const struct collective shapes[] = {
		{ .words = 5, .slice_bytes = 64 * UET_KIB },
		{ .words = 100003, .slice_bytes = 16 * UET_KIB },
		{ .words = WORDS_MAX - 1, .slice_bytes = 288 * UET_KIB },
	};
	struct collective collective = shapes[(round + mesh->id) % UET_ARRAY_SIZE(shapes)];
	int result;

	collective.mesh = mesh;
	collective.seed = round * COMMUNICATORS_MAX + mesh->id;
	collective.interrupt = !mesh->id && (round == job.abort_round || round == job.kill_round);
	result = ring_all_reduce(&collective);
	if (!result)
		result = tree_all_reduce(&collective);
	return result ? result : all_to_all(&collective);
}

static void *run_communicator(void *argument)
{
	struct communicator *communicator = argument;

	for (int round = 0; round < job.rounds && !communicator->result; round++) {
		while (round == 1 && job.gate && access(job.gate, F_OK))
			usleep(10000);
		if (round == job.exit_round)
			exit(3);
		communicator->result = run_round(&communicator->mesh, round);
	}
	if (communicator->result == INTERRUPTED && job.kill_round != NEVER)
		(void)raise(SIGKILL);
	if (mesh_close(&communicator->mesh))
		errx(1, "teardown failed");
	return nullptr;
}

static void start(struct communicator *communicator, const struct net *net, int id)
{
	struct mesh *mesh = &communicator->mesh;

	*mesh = (struct mesh){ .net = *net,
			       .id = id,
			       .rank = job.rank,
			       .ranks = job.ranks,
			       .device = job.device == EACH_ITS_OWN ? id : job.device,
			       .memory = malloc(COLLECTIVE_MEMORY_BYTES),
			       .memory_bytes = COLLECTIVE_MEMORY_BYTES };
	if (!mesh->memory || ((net->version >= 11 || !id) && net_init(&mesh->net)))
		errx(1, "init failed");
	communicator->result = mesh_connect(mesh);
	if (pthread_create(&communicator->thread, nullptr, run_communicator, communicator))
		errx(1, "cannot start a thread");
}

static int list_devices(struct net *net)
{
	struct {
		const char *name, *pci_path;
		uint64_t guid;
		int pointer_kinds, is_global, force_flush, speed;
		char rest[128];
	} device;
	int count = 0, result = net_init(net);

	if (result)
		errx(1, "init failed with %d", result);
	result = net_devices(net, &count);
	for (int i = 0; i < count && !result; i++) {
		result = net_properties(net, i, &device);
		printf("%s %d %s\n", device.name, device.speed,
		       device.pci_path ? device.pci_path : "-");
	}
	return result | net_finalize(net);
}

int main(int argc, char **argv)
{
	static struct communicator communicators[COMMUNICATORS_MAX];
	struct net net;

	parse_arguments(argc, argv);
	net = (struct net){ .table = net_load(job.plugin, job.version, nullptr),
			    .version = job.version,
			    .traffic_class = job.traffic_class };
	if (!job.ranks)
		return list_devices(&net);
	for (int i = 0; i < job.communicators; i++)
		start(&communicators[i], &net, i);
	puts("connected");
	(void)fflush(stdout);
	printf("results");
	for (int i = 0; i < job.communicators; i++) {
		pthread_join(communicators[i].thread, nullptr);
		printf(" %d", communicators[i].result);
	}
	putchar('\n');
	return 0;
}
