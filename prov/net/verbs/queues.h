/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An endpoint's UD queue pairs and their registered buffers. Some NICs pick the UDP source port by
 * queue pair and others by flow label, so an entropy value picks both. The first pair also
 * receives. A packet's immediate data stands for its source port, which no receiver is shown.
 * queues.c sets them up, send.c and receive.c use them.
 */
#pragma once

#include "prov/net/verbs/device.h"

#define UET_QUEUE_PAIRS_MAX 16
#define UET_SEND_QUEUE_DEPTH 128
#define UET_SEND_SLOTS_MAX 256
#define UET_RECEIVE_BATCH 32
#define UET_QKEY 0x00554554
/* A received packet follows a struct ibv_grh. */
#define UET_SLOT_BYTES (64 + UET_ROCE_MTU_MAX)

struct uet_queue_pair {
	struct ibv_qp *qp;
	uint32_t posted, signalled, completed; /* counts of requests, which run freely */
	uint8_t *slots[UET_SEND_QUEUE_DEPTH];  /* by request; NULL for an inline one */
};

struct uet_queues {
	struct uet_roce roce;
	struct uet_addr local;
	uint8_t *pool; /* the receive slots, then the send slots */
	struct ibv_mr *pool_region;
	uint32_t receive_slots, send_slots, inline_bytes;

	struct ibv_comp_channel *channel;
	struct ibv_cq *receive_cq, *send_cq;
	bool armed; /* the next arrival raises an event, or one has that we have yet to read */
	size_t arrival_count;
	bool arrivals_handed_up;
	struct ibv_wc arrivals[UET_RECEIVE_BATCH];

	size_t free_count;
	uint8_t *free_slots[UET_SEND_SLOTS_MAX];
	size_t pair_count;
	struct uet_queue_pair pairs[UET_QUEUE_PAIRS_MAX];
};

/* @queues must be zeroed. Call uet_queues_close() whatever the result. */
[[nodiscard]] int uet_queues_open(struct uet_queues *queues, const struct uet_addr *local,
				  unsigned int paths, struct uet_net_failure *failure);
void uet_queues_close(struct uet_queues *queues);

/* Every packet must fit the MTU. Returns how many were lost, and then the reason in *@error. */
size_t uet_queues_send(struct uet_queues *queues, const struct uet_burst *burst, uint32_t peer_qp,
		       int *error);

/* Hands the receive slots in queues->arrivals to the NIC. Returns 0 or a positive errno. */
int uet_queues_repost(struct uet_queues *queues);
/* Fills in up to UET_RECEIVE_BATCH @trains. Adds what it had to drop to *@discarded. */
size_t uet_queues_receive(struct uet_queues *queues, struct uet_rx_train *trains,
			  uint64_t *discarded);
void uet_queues_prepare_sleep(struct uet_queues *queues, struct uet_sleep *sleep);
