/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/nccl/mesh.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct handle_file {
	char name[64];
};

static struct handle_file file_of(const struct mesh *mesh, int from, int to, int channel)
{
	struct handle_file file;

	(void)snprintf(file.name, sizeof(file.name), "handle.%d.%d.%d.%d", mesh->id, from, to,
		       channel);
	return file;
}

static int start_listening(struct mesh *mesh, int peer, int channel)
{
	struct lane *lane = &mesh->from[peer][channel];
	int result = net_listen(&mesh->net, mesh->device, lane->handle + 1, &lane->listener);
	FILE *file;

	if (result)
		return result;
	file = fopen(file_of(mesh, peer, mesh->rank, channel).name, "we");
	if (!file || !fwrite(lane->handle + 1, HANDLE_BYTES, 1, file) || fclose(file))
		err(1, "cannot publish a handle");
	return 0;
}

static int try_accept(struct lane *lane)
{
	int result = lane->comm ? 0 : net_accept(lane->net, lane->listener, &lane->comm);

	if (!result && lane->comm && lane->listener) {
		result = net_close(lane->net, SLOT_CLOSE_LISTENER, lane->listener);
		lane->listener = nullptr;
	}
	return result;
}

static int try_connect(struct mesh *mesh, int peer, int channel)
{
	struct handle_file path = file_of(mesh, mesh->rank, peer, channel);
	struct lane *lane = &mesh->to[peer][channel];
	FILE *file = lane->has_handle ? nullptr : fopen(path.name, "re");

	if (file) {
		lane->has_handle = fread(lane->handle + 1, HANDLE_BYTES, 1, file);
		(void)fclose(file);
	}
	if (!lane->has_handle || lane->comm)
		return 0;
	return net_connect(&mesh->net, mesh->device, lane->handle + 1, &lane->comm);
}

static struct lane *lane_at(struct mesh *mesh, int index)
{
	return &(index % 2 ? mesh->to : mesh->from)[index / 2 / CHANNELS][index / 2 % CHANNELS];
}

static int lane_count(const struct mesh *mesh)
{
	return 2 * CHANNELS * mesh->ranks;
}

int mesh_connect(struct mesh *mesh)
{
	int pairs = mesh->ranks * CHANNELS, result = 0;
	bool pending = true;

	for (int i = 0; i < lane_count(mesh); i++)
		*lane_at(mesh, i) = (struct lane){ .net = &mesh->net, .sends = i % 2 };
	for (int i = 0; i < pairs && !result; i++)
		result = start_listening(mesh, i / CHANNELS, i % CHANNELS);
	while (pending && !result) {
		pending = false;
		for (int i = 0; i < lane_count(mesh) && !result; i++) {
			struct lane *lane = lane_at(mesh, i);

			result = lane->sends ? try_connect(mesh, i / 2 / CHANNELS, i / 2 % CHANNELS)
					     : try_accept(lane);
			pending |= !lane->comm;
		}
		usleep(1000);
	}
	for (int i = 0; i < lane_count(mesh) && !result; i++)
		result = net_register(&mesh->net, lane_at(mesh, i)->comm, mesh->memory,
				      mesh->memory_bytes, HOST_MEMORY, &lane_at(mesh, i)->region);
	return result;
}

/* Like NCCL, it closes NULL for a connection that was never made, and forgets its listener. */
int mesh_close(struct mesh *mesh)
{
	int result = 0;

	for (int i = 0; i < lane_count(mesh); i++)
		if (lane_at(mesh, i)->region)
			result |= net_deregister(&mesh->net, lane_at(mesh, i)->comm,
						 lane_at(mesh, i)->region);
	free(mesh->memory);
	for (int i = 0; i < lane_count(mesh); i++)
		result |= net_close(&mesh->net, i % 2 ? SLOT_CLOSE_SENDER : SLOT_CLOSE_RECEIVER,
				    lane_at(mesh, i)->comm);
	return result | net_finalize(&mesh->net);
}

int lane_post(struct lane *lane, void *buffer, size_t len)
{
	void **request = &lane->requests[lane->posted % STEPS];
	int result = (lane->sends ? net_send : net_receive)(lane->net, lane->comm, buffer, len,
							    lane->region, request);

	lane->posted += !result && *request;
	return result;
}

int lane_test(struct lane *lane, int *len)
{
	bool done = false;
	int result =
		lane->finished == lane->posted
			? 0
			: net_test(lane->net, lane->requests[lane->finished % STEPS], &done, len);

	lane->finished += done;
	if (!done)
		*len = -1;
	return result;
}
