/* SPDX-License-Identifier: BSD-2-Clause */
/* Polls for arrivals, and hands them up in their slots. */
#include "prov/net/verbs/queues.h"

#include <netinet/ip.h>

#define IPV6_TOS_SHIFT 20

/* What precedes a packet: its IPv6 header, or its IPv4 header at the end of the same room. */
union routing_header {
	struct ibv_grh v6;
	struct {
		uint8_t undefined[sizeof(struct ibv_grh) - sizeof(struct iphdr)];
		struct iphdr v4;
	};
};

static union routing_header *slot_of(const struct uet_queues *queues, const struct ibv_wc *arrival)
{
	return (union routing_header *)(queues->pool + arrival->wr_id * UET_SLOT_BYTES);
}

int uet_queues_repost(struct uet_queues *queues)
{
	struct ibv_recv_wr requests[UET_RECEIVE_BATCH], *refused;
	struct ibv_sge slots[UET_RECEIVE_BATCH];
	size_t count = queues->arrival_count;

	for (size_t i = 0; i < count; i++) {
		slots[i] = (struct ibv_sge){ (uintptr_t)slot_of(queues, &queues->arrivals[i]),
					     UET_SLOT_BYTES, queues->pool_region->lkey };
		requests[i] =
			(struct ibv_recv_wr){ .wr_id = queues->arrivals[i].wr_id,
					      .next = i + 1 < count ? &requests[i + 1] : nullptr,
					      .sg_list = &slots[i],
					      .num_sge = 1 };
	}
	queues->arrival_count = 0;
	queues->arrivals_handed_up = false;
	return count ? ibv_post_recv(queues->pairs[0].qp, requests, &refused) : 0;
}

/* Leaves alone those that were found on the way to sleep. */
static void find_arrivals(struct uet_queues *queues)
{
	int count;

	if (queues->arrivals_handed_up)
		uet_queues_repost(queues);
	if (queues->arrival_count)
		return;
	count = ibv_poll_cq(queues->receive_cq, UET_RECEIVE_BATCH, queues->arrivals);
	queues->arrival_count = MAX(count, 0);
}

static struct uet_rx_train read_train(const struct uet_queues *queues, const struct ibv_wc *arrival)
{
	union routing_header *header = slot_of(queues, arrival);
	uint32_t len = arrival->byte_len - sizeof(*header);
	struct uet_rx_train train = { .data = (uint8_t *)(header + 1),
				      .len = len,
				      .packet_len = len,
				      .from_port = ntohl(arrival->imm_data),
				      .arrival_ns = UET_NEVER };

	if (uet_ip_is_v4(&queues->local.ip)) {
		train.from = uet_ip_from_v4((struct in_addr){ header->v4.saddr });
		train.tos = header->v4.tos;
	} else {
		memcpy(&train.from, &header->v6.sgid, sizeof(train.from));
		train.tos = ntohl(header->v6.version_tclass_flow) >> IPV6_TOS_SHIFT;
	}
	return train;
}

size_t uet_queues_receive(struct uet_queues *queues, struct uet_rx_train *trains,
			  uint64_t *discarded)
{
	size_t count = 0;

	find_arrivals(queues);
	for (size_t i = 0; i < queues->arrival_count; i++) {
		const struct ibv_wc *arrival = &queues->arrivals[i];

		if (arrival->status == IBV_WC_SUCCESS && arrival->wc_flags & IBV_WC_WITH_IMM &&
		    arrival->byte_len > sizeof(union routing_header))
			trains[count++] = read_train(queues, arrival);
	}
	*discarded += queues->arrival_count - count;
	queues->arrivals_handed_up = queues->arrival_count;
	return count;
}

void uet_queues_prepare_sleep(struct uet_queues *queues, struct uet_sleep *sleep)
{
	struct ibv_cq *cq;
	void *context;

	if (queues->armed && !ibv_get_cq_event(queues->channel, &cq, &context)) {
		ibv_ack_cq_events(cq, 1);
		queues->armed = false;
	}
	if (!queues->armed)
		queues->armed = !ibv_req_notify_cq(queues->receive_cq, 0);
	uet_sleep_add_fd(sleep, queues->channel->fd);
	/* What came before the request raises no event. */
	find_arrivals(queues);
	if (queues->arrival_count)
		sleep->until_ns = 0;
}
