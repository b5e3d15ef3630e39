/* SPDX-License-Identifier: BSD-2-Clause */
/* A libfabric RDM endpoint for small programs. Any failure ends the program with a message. */
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_eq.h>

struct client {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
};

/* Loads the providers and picks the first entry with tagged messages and @msg_order. */
void client_find(struct client *client, uint64_t msg_order);
void client_open(struct client *client);
/* Opens a further endpoint on the same queue and address vector, and uses it from now on. */
void client_add_endpoint(struct client *client);
void client_close(struct client *client);

/* Returns the address's length. */
size_t client_name(struct client *client, char address[FI_NAME_MAX]);
fi_addr_t client_insert(struct client *client, const void *address);

/* Writes this endpoint's address to a file, which appears whole or not at all. */
void client_publish(struct client *client, const char *path);
/* Waits for the file that a peer publishes, and inserts its address. */
fi_addr_t client_meet(struct client *client, const char *path);
fi_addr_t client_meet_self(struct client *client);

void client_send(struct client *client, const void *buffer, size_t bytes, fi_addr_t peer,
		 uint64_t tag);
void client_receive(struct client *client, void *buffer, size_t bytes, uint64_t tag);
/* Polls for the next completion. */
struct fi_cq_tagged_entry client_wait(struct client *client);
