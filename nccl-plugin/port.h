/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A port is the one endpoint that all connections on a device share, whatever their communicator,
 * as long as their DSCP is the same.
 *
 * Locking: a port's mutex guards the port and its connections. Only a request's state is read
 * without it. The plugin's own mutex, which guards the list of ports, is taken first.
 */
#pragma once

#include "nccl-plugin/devices.h"
#include "nccl-plugin/provider.h"

#include <pthread.h>
#include <rdma/fi_ext_uet.h>
#include <rdma/fi_tagged.h>

/* One end of a connection, as the other end is told of it. */
struct uet_nccl_card {
	uint64_t id;
	union uet_sockaddr name;
	char process[60]; /* host and process id, for the log */
};

enum uet_nccl_news {
	UET_NCCL_HELLO,
	/* The rest are goodbyes. */
	UET_NCCL_CLOSED,
	UET_NCCL_ABORTED,
	UET_NCCL_EXITED,
	UET_NCCL_MISMATCHED,
	UET_NCCL_NOT_LISTENING,
};

/* The only untagged message. */
struct uet_nccl_notice {
	uint64_t news;
	uint64_t to;
	uint64_t finished; /* how many leading messages its sender saw through */
	struct uet_nccl_card from;
};

struct uet_nccl_port {
	pthread_mutex_t lock;
	struct fid_ep *ep;
	struct fid_cq *cq;
	struct fid_av *av;
	struct fid_domain *domain;
	struct fid_fabric *fabric;
	struct fi_uet_control_ops *control;

	const struct uet_nccl_device *device;
	int dscp;
	struct uet_list link;

	struct uet_nccl_card card; /* has the id that was given out last */
	struct uet_hash connections;
	struct uet_nccl_notice inbox;
	bool sweeping; /* the poll must go on, since the next may be long in coming */
	uint64_t next_info_ns, next_warning_ns; /* limit the lines about stalls */
};

/* Returns NULL after logging the cause. */
struct uet_nccl_port *uet_nccl_port_open(const struct uet_nccl_device *device, int dscp);
/* It must have no connections. Waits, for a bounded time, until what it sent has arrived. */
void uet_nccl_port_close(struct uet_nccl_port *port);

/* Posts the receive for the next notice; its context is the inbox. */
[[nodiscard]] int uet_nccl_port_await_notice(struct uet_nccl_port *port);

struct uet_addr_text uet_nccl_card_address(const struct uet_nccl_card *card);
