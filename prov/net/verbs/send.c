/* SPDX-License-Identifier: BSD-2-Clause */
/* Posts a burst as one chain of requests for each queue pair that it uses. */
#include "prov/net/verbs/queues.h"

#define SIGNAL_EVERY 16
#define REAP_BATCH 16
/* A NIC frees a slot in microseconds, which is cheaper to wait for than a packet is to lose. */
#define ROOM_WAIT_NS UET_MS

struct chain {
	struct ibv_send_wr *first, *last;
};

struct posting {
	struct uet_queues *queues;
	size_t lost;
	int error;
	struct chain chains[UET_QUEUE_PAIRS_MAX];
	struct ibv_send_wr requests[UET_BURST_PACKETS];
	struct ibv_sge pieces[UET_BURST_PACKETS];
};

static void free_slot(struct uet_queues *queues, struct uet_queue_pair *pair, uint32_t request)
{
	uint8_t *slot = pair->slots[request % UET_SEND_QUEUE_DEPTH];

	if (slot)
		queues->free_slots[queues->free_count++] = slot;
}

/* A completion stands for all earlier requests of its pair too. */
static void reap(struct uet_queues *queues, int *error)
{
	struct ibv_wc completions[REAP_BATCH];
	int count = ibv_poll_cq(queues->send_cq, REAP_BATCH, completions);

	for (int i = 0; i < count; i++) {
		struct uet_queue_pair *pair = &queues->pairs[completions[i].wr_id >> 32];

		while (pair->completed != (uint32_t)completions[i].wr_id)
			free_slot(queues, pair, pair->completed++);
		if (uet_unlikely(completions[i].status != IBV_WC_SUCCESS)) {
			*error = EIO;
			/* A failed send stops a UD pair's send queue until it is told to go on. */
			ibv_modify_qp(pair->qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RTS },
				      IBV_QP_STATE);
		}
	}
}

static void post_chains(struct posting *posting)
{
	for (size_t i = 0; i < posting->queues->pair_count; i++) {
		struct uet_queue_pair *pair = &posting->queues->pairs[i];
		struct ibv_send_wr *first = posting->chains[i].first, *refused = nullptr;
		int error = first ? ibv_post_send(pair->qp, first, &refused) : 0;

		for (; uet_unlikely(error) && refused; refused = refused->next) {
			free_slot(posting->queues, pair, --pair->posted);
			pair->signalled = pair->posted - SIGNAL_EVERY;
			posting->error = error;
			posting->lost++;
		}
		posting->chains[i].first = nullptr;
	}
}

static bool has_room(const struct uet_queues *queues, const struct uet_queue_pair *pair)
{
	return queues->free_count && pair->posted - pair->completed < UET_SEND_QUEUE_DEPTH;
}

[[gnu::cold]] static bool await_room(struct posting *posting, const struct uet_queue_pair *pair)
{
	uint64_t limit_ns = uet_monotonic_ns() + ROOM_WAIT_NS;
	bool late;

	post_chains(posting);
	do {
		late = uet_monotonic_ns() > limit_ns;
		reap(posting->queues, &posting->error);
	} while (!has_room(posting->queues, pair) && !late);
	return has_room(posting->queues, pair);
}

/* Slots that wait for a later request's signal can never be more than half of them. */
static bool needs_signal(const struct uet_queues *queues, const struct uet_queue_pair *pair)
{
	return pair->posted - pair->signalled >= SIGNAL_EVERY ||
	       queues->free_count < queues->send_slots / 2;
}

/* Puts the packet in a slot, unless the NIC can take it with the request. */
static void load(struct uet_queues *queues, struct uet_queue_pair *pair,
		 const struct uet_tx_packet *packet, const struct iovec *pieces,
		 struct ibv_send_wr *request)
{
	uint8_t *slot = nullptr;

	if (packet->len <= queues->inline_bytes && packet->piece_count == 1) {
		request->send_flags |= IBV_SEND_INLINE;
	} else {
		slot = queues->free_slots[--queues->free_count];
		uet_packet_gather(packet, pieces, slot);
	}
	*request->sg_list = (struct ibv_sge){ .addr = (uintptr_t)(slot ?: pieces->iov_base),
					      .length = packet->len,
					      .lkey = queues->pool_region->lkey };
	pair->slots[pair->posted++ % UET_SEND_QUEUE_DEPTH] = slot;
	if (needs_signal(queues, pair)) {
		request->send_flags |= IBV_SEND_SIGNALED;
		pair->signalled = pair->posted;
	}
	request->wr_id = (uint64_t)(pair - queues->pairs) << 32 | pair->posted;
}

/* Returns 0 or a positive errno. */
static int add_packet(struct posting *posting, const struct uet_burst *burst, size_t index,
		      const struct iovec *pieces, uint32_t peer_qp)
{
	const struct uet_tx_packet *packet = &burst->packets[index];
	struct uet_queues *queues = posting->queues;
	size_t pair = packet->entropy % queues->pair_count;
	uint16_t from_port = queues->local.port + packet->entropy;
	struct ibv_ah *path =
		uet_roce_path(&queues->roce, &burst->route->to.ip, packet->entropy, burst->tos);
	struct ibv_send_wr *request = &posting->requests[index];
	struct chain *chain = &posting->chains[pair];

	if (uet_unlikely(!path))
		return errno ?: EHOSTUNREACH;
	if (uet_unlikely(!has_room(queues, &queues->pairs[pair])) &&
	    !await_room(posting, &queues->pairs[pair]))
		return ENOBUFS;
	*request = (struct ibv_send_wr){ .sg_list = &posting->pieces[index],
					 .num_sge = 1,
					 .opcode = IBV_WR_SEND_WITH_IMM,
					 .imm_data = htonl(from_port),
					 .wr.ud = { path, peer_qp, UET_QKEY } };
	load(queues, &queues->pairs[pair], packet, pieces, request);
	*(chain->first ? &chain->last->next : &chain->first) = request;
	chain->last = request;
	return 0;
}

size_t uet_queues_send(struct uet_queues *queues, const struct uet_burst *burst, uint32_t peer_qp,
		       int *error)
{
	const struct iovec *pieces = burst->pieces;
	struct posting posting; /* mostly arrays, too large to clear */

	posting.queues = queues;
	posting.lost = 0;
	posting.error = *error;
	memset(posting.chains, 0, sizeof(posting.chains));
	for (size_t i = 0; i < burst->count; i++) {
		int refusal = add_packet(&posting, burst, i, pieces, peer_qp);

		/* The rest would meet the same fate, and as slowly. */
		if (uet_unlikely(refusal)) {
			posting.error = refusal;
			posting.lost += burst->count - i;
			break;
		}
		pieces += burst->packets[i].piece_count;
	}
	post_chains(&posting);
	reap(queues, &posting.error);
	*error = posting.error;
	return posting.lost;
}
