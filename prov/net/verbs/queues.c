/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/verbs/queues.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define RECEIVE_SLOTS_MIN 64
#define RECEIVE_SLOTS_PER_SEND_SLOT 4
#define RECEIVE_SLOTS_MAX (UET_SEND_SLOTS_MAX * RECEIVE_SLOTS_PER_SEND_SLOT)
#define INLINE_BYTES 128

static size_t pool_bytes(size_t receive_slots)
{
	return (receive_slots + receive_slots / RECEIVE_SLOTS_PER_SEND_SLOT) * UET_SLOT_BYTES;
}

static int register_pool(struct uet_queues *queues, uint32_t receive_slots)
{
	size_t bytes = pool_bytes(receive_slots);
	uint8_t *pool =
		mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int error;

	if (pool == MAP_FAILED)
		return -errno;
	/* On older kernels, copy-on-write would leave the NIC with a forked child's pages. */
	madvise(pool, bytes, MADV_DONTFORK);
	queues->pool_region = ibv_reg_mr(queues->roce.pd, pool, bytes, IBV_ACCESS_LOCAL_WRITE);
	if (!queues->pool_region) {
		error = -errno;
		munmap(pool, bytes);
		return error;
	}
	queues->pool = pool;
	queues->receive_slots = receive_slots;
	queues->send_slots = receive_slots / RECEIVE_SLOTS_PER_SEND_SLOT;
	for (size_t i = 0; i < queues->send_slots; i++)
		queues->free_slots[queues->free_count++] =
			pool + (receive_slots + i) * UET_SLOT_BYTES;
	return 0;
}

/* Takes at most half of the limit on locked memory, and less if others have used it up. */
static int create_pool(struct uet_queues *queues)
{
	struct rlimit locked = {};
	int error = -ENOMEM;

	getrlimit(RLIMIT_MEMLOCK, &locked);
	for (uint32_t slots = RECEIVE_SLOTS_MAX; error && slots >= RECEIVE_SLOTS_MIN; slots /= 2)
		if (pool_bytes(slots) <= locked.rlim_cur / 2 || slots == RECEIVE_SLOTS_MIN)
			error = register_pool(queues, slots);
	return error;
}

static int create_completion_queues(struct uet_queues *queues, size_t pair_count)
{
	struct ibv_context *context = queues->roce.context;

	queues->channel = ibv_create_comp_channel(context);
	if (!queues->channel || fcntl(queues->channel->fd, F_SETFL, O_NONBLOCK))
		return -errno;
	queues->receive_cq =
		ibv_create_cq(context, (int)queues->receive_slots, nullptr, queues->channel, 0);
	if (!queues->receive_cq)
		return -errno;
	queues->send_cq =
		ibv_create_cq(context, (int)pair_count * UET_SEND_QUEUE_DEPTH, nullptr, nullptr, 0);
	return queues->send_cq ? 0 : -errno;
}

static int start_pair(const struct uet_roce *roce, struct ibv_qp *qp)
{
	struct ibv_qp_attr init = { .qp_state = IBV_QPS_INIT,
				    .qkey = UET_QKEY,
				    .port_num = roce->port };
	struct ibv_qp_attr receiving = { .qp_state = IBV_QPS_RTR };
	struct ibv_qp_attr sending = { .qp_state = IBV_QPS_RTS };
	int error = ibv_modify_qp(qp, &init,
				  IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);

	error = error ?: ibv_modify_qp(qp, &receiving, IBV_QP_STATE);
	return -(error ?: ibv_modify_qp(qp, &sending, IBV_QP_STATE | IBV_QP_SQ_PSN));
}

static int add_pair(struct uet_queues *queues)
{
	struct ibv_qp *qp;

	/* No call tells how much a NIC can send inline. */
	for (;; queues->inline_bytes /= 2) {
		struct ibv_qp_init_attr attr = {
			.send_cq = queues->send_cq,
			.recv_cq = queues->receive_cq,
			.cap = { .max_send_wr = UET_SEND_QUEUE_DEPTH,
				 .max_recv_wr = queues->pair_count ? 1 : queues->receive_slots,
				 .max_send_sge = 1,
				 .max_recv_sge = 1,
				 .max_inline_data = queues->inline_bytes },
			.qp_type = IBV_QPT_UD,
		};

		qp = ibv_create_qp(queues->roce.pd, &attr);
		if (qp)
			break;
		if (!queues->inline_bytes)
			return -errno;
	}
	queues->pairs[queues->pair_count++].qp = qp;
	return start_pair(&queues->roce, qp);
}

static int post_all_slots(struct uet_queues *queues)
{
	int error = 0;

	for (uint32_t slot = 0; slot < queues->receive_slots && !error; slot++) {
		queues->arrivals[queues->arrival_count++].wr_id = slot;
		error = uet_queues_repost(queues);
	}
	return -error;
}

int uet_queues_open(struct uet_queues *queues, const struct uet_addr *local, unsigned int paths,
		    struct uet_net_failure *failure)
{
	size_t pair_count = MIN(paths, UET_QUEUE_PAIRS_MAX);
	int error = uet_roce_open(&queues->roce, local, failure);

	if (error)
		return error;
	queues->local = *local;
	queues->inline_bytes = INLINE_BYTES;
	error = create_pool(queues) ?: create_completion_queues(queues, pair_count);
	while (!error && queues->pair_count < pair_count)
		error = add_pair(queues);
	error = error ?: post_all_slots(queues);
	if (!error)
		return 0;
	return uet_net_fail(failure, error, "cannot set up queues on %s (%s); %s",
			    ibv_get_device_name(queues->roce.context->device), strerror(-error),
			    error == -ENOMEM || error == -EPERM
				    ? "raise the limit on locked memory (ulimit -l) to 16 MiB for "
				      "each endpoint"
				    : "check that the NIC has UD queue pairs, and ulimit -n");
}

void uet_queues_close(struct uet_queues *queues)
{
	for (size_t i = 0; i < queues->pair_count; i++)
		ibv_destroy_qp(queues->pairs[i].qp);
	if (queues->send_cq)
		ibv_destroy_cq(queues->send_cq);
	if (queues->receive_cq)
		ibv_destroy_cq(queues->receive_cq);
	if (queues->channel)
		ibv_destroy_comp_channel(queues->channel);
	if (queues->pool) {
		ibv_dereg_mr(queues->pool_region);
		munmap(queues->pool, pool_bytes(queues->receive_slots));
	}
	uet_roce_close(&queues->roce);
}
