/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/system/client.h"

#include <err.h>
#include <limits.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void must(ssize_t result, const char *call)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s: %s", call, fi_strerror((int)-result));
}

void client_find(struct client *client, uint64_t msg_order)
{
	struct fi_info *hints = fi_allocinfo();

	if (!hints)
		err(EXIT_FAILURE, "fi_allocinfo");
	hints->caps = FI_TAGGED;
	hints->ep_attr->type = FI_EP_RDM;
	hints->tx_attr->msg_order = msg_order;
	hints->rx_attr->msg_order = msg_order;
	must(fi_getinfo(FI_VERSION(1, 17), nullptr, nullptr, 0, hints, &client->info),
	     "fi_getinfo");
	fi_freeinfo(hints);
}

void client_open(struct client *client)
{
	struct fi_av_attr av_attr = { .type = FI_AV_TABLE };
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_TAGGED };

	must(fi_fabric(client->info->fabric_attr, &client->fabric, nullptr), "fi_fabric");
	must(fi_domain(client->fabric, client->info, &client->domain, nullptr), "fi_domain");
	must(fi_av_open(client->domain, &av_attr, &client->av, nullptr), "fi_av_open");
	must(fi_cq_open(client->domain, &cq_attr, &client->cq, nullptr), "fi_cq_open");
	client_add_endpoint(client);
}

void client_add_endpoint(struct client *client)
{
	must(fi_endpoint(client->domain, client->info, &client->ep, nullptr), "fi_endpoint");
	must(fi_ep_bind(client->ep, &client->av->fid, 0), "fi_ep_bind");
	must(fi_ep_bind(client->ep, &client->cq->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
	must(fi_enable(client->ep), "fi_enable");
}

void client_close(struct client *client)
{
	must(fi_close(&client->ep->fid), "closing the endpoint");
	must(fi_close(&client->cq->fid), "closing the CQ");
	must(fi_close(&client->av->fid), "closing the AV");
	must(fi_close(&client->domain->fid), "closing the domain");
	must(fi_close(&client->fabric->fid), "closing the fabric");
	fi_freeinfo(client->info);
}

size_t client_name(struct client *client, char address[FI_NAME_MAX])
{
	size_t bytes = FI_NAME_MAX;

	must(fi_getname(&client->ep->fid, address, &bytes), "fi_getname");
	return bytes;
}

fi_addr_t client_insert(struct client *client, const void *address)
{
	fi_addr_t peer;

	if (fi_av_insert(client->av, address, 1, &peer, 0, nullptr) != 1)
		errx(EXIT_FAILURE, "fi_av_insert refused the address");
	return peer;
}

void client_publish(struct client *client, const char *path)
{
	char address[FI_NAME_MAX], draft[PATH_MAX];
	size_t bytes = client_name(client, address);
	FILE *file;

	snprintf(draft, sizeof(draft), "%s.draft", path);
	file = fopen(draft, "w");
	if (!file || fwrite(address, bytes, 1, file) != 1 || fclose(file) || rename(draft, path))
		err(EXIT_FAILURE, "%s", path);
}

fi_addr_t client_meet(struct client *client, const char *path)
{
	char address[FI_NAME_MAX];
	FILE *file;

	while (access(path, F_OK))
		usleep(1000);
	file = fopen(path, "r");
	if (!file || fread(address, 1, sizeof(address), file) == 0 || fclose(file))
		err(EXIT_FAILURE, "%s", path);
	return client_insert(client, address);
}

fi_addr_t client_meet_self(struct client *client)
{
	char address[FI_NAME_MAX];

	client_name(client, address);
	return client_insert(client, address);
}

void client_send(struct client *client, const void *buffer, size_t bytes, fi_addr_t peer,
		 uint64_t tag)
{
	ssize_t result;

	while ((result = fi_tsend(client->ep, buffer, bytes, nullptr, peer, tag, nullptr)) ==
	       -FI_EAGAIN)
		fi_cq_read(client->cq, nullptr, 0);
	must(result, "fi_tsend");
}

void client_receive(struct client *client, void *buffer, size_t bytes, uint64_t tag)
{
	must(fi_trecv(client->ep, buffer, bytes, nullptr, FI_ADDR_UNSPEC, tag, 0, nullptr),
	     "fi_trecv");
}

struct fi_cq_tagged_entry client_wait(struct client *client)
{
	struct fi_cq_err_entry error = {};
	struct fi_cq_tagged_entry entry;
	ssize_t result;

	while ((result = fi_cq_read(client->cq, &entry, 1)) == -FI_EAGAIN)
		sched_yield();
	if (result == -FI_EAVAIL) {
		must(fi_cq_readerr(client->cq, &error, 0), "fi_cq_readerr");
		errx(EXIT_FAILURE, "error completion: %s", fi_strerror(error.err));
	}
	must(result, "fi_cq_read");
	return entry;
}
