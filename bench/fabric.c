/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Work on libfabric itself, over the provider that FI_PROVIDER names. MPI only swaps the addresses
 * and keeps time, so it should run over another transport.
 */
#include <mpi.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_ext_uet.h>
#include <rdma/fi_tagged.h>
#include <string.h>

#include "bench/work.h"

#define KEY 1
#define MPI_POLL_EVERY 64

enum operation {
	SEND,
	TAGGED,
	DATAGRAM,
	WRITE,
	READ,
	FETCH_AND_ADD,
};

/* A variant is one of those, with these bits. */
enum {
	OPERATION = 0xf,
	ORDERED = 0x10,
	IDEMPOTENT = 0x20,
};

static struct {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	struct fid_mr *mr;
	fi_addr_t peer;
	uint64_t flags;
	int sending, receiving; /* posted and not yet complete */
} net;

static void must(ssize_t result, const char *what)
{
	if (result < 0)
		fail("%s: %s", what, fi_strerror((int)-result));
}

static enum operation operation(const struct job *job)
{
	return job->work->variant & OPERATION;
}

static void find_provider(const struct job *job)
{
	static const uint64_t caps[] = { [SEND] = FI_MSG,     [TAGGED] = FI_TAGGED,
					 [DATAGRAM] = FI_MSG, [WRITE] = FI_RMA,
					 [READ] = FI_RMA,     [FETCH_AND_ADD] = FI_ATOMIC };
	struct fi_info *hints = fi_allocinfo();

	if (!hints)
		fail("out of memory");
	hints->caps = caps[operation(job)];
	hints->ep_attr->type = operation(job) == DATAGRAM ? FI_EP_DGRAM : FI_EP_RDM;
	hints->addr_format = FI_SOCKADDR_IN;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	hints->tx_attr->msg_order = job->work->variant & ORDERED ? FI_ORDER_SAS : 0;
	must(fi_getinfo(FI_VERSION(1, 17), nullptr, nullptr, 0, hints, &net.info), "fi_getinfo");
	fi_freeinfo(hints);
}

static void open_endpoint(struct job *job)
{
	/* Only uet has RUDI; for any other provider this is the plain operation. */
	bool idempotent = job->work->variant & IDEMPOTENT;
	char own[FI_NAME_MAX] = {}, theirs[FI_NAME_MAX];
	size_t len = sizeof(own);

	find_provider(job);
	net.flags = idempotent && !strcmp(net.info->fabric_attr->prov_name, "uet")
			    ? FI_UET_IDEMPOTENT
			    : 0;
	must(fi_fabric(net.info->fabric_attr, &net.fabric, nullptr), "fi_fabric");
	must(fi_domain(net.fabric, net.info, &net.domain, nullptr), "fi_domain");
	must(fi_av_open(net.domain, &(struct fi_av_attr){}, &net.av, nullptr), "fi_av_open");
	must(fi_cq_open(net.domain, &(struct fi_cq_attr){ .format = FI_CQ_FORMAT_MSG }, &net.cq,
			nullptr),
	     "fi_cq_open");
	must(fi_endpoint(net.domain, net.info, &net.ep, nullptr), "fi_endpoint");
	must(fi_ep_bind(net.ep, &net.av->fid, 0), "fi_ep_bind");
	must(fi_ep_bind(net.ep, &net.cq->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
	must(fi_enable(net.ep), "fi_enable");
	must(fi_mr_reg(net.domain, job->in, job->work->window * job->message_bytes,
		       FI_REMOTE_READ | FI_REMOTE_WRITE, 0, KEY, net.flags, &net.mr, nullptr),
	     "fi_mr_reg");
	must(fi_getname(&net.ep->fid, own, &len), "fi_getname");
	MPI_Sendrecv(own, sizeof(own), MPI_BYTE, partner(job), 0, theirs, sizeof(theirs), MPI_BYTE,
		     partner(job), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	must(fi_av_insert(net.av, theirs, 1, &net.peer, 0, nullptr) == 1 ? 0 : -FI_EINVAL,
	     "fi_av_insert");
}

static void close_endpoint(struct job *job)
{
	struct fid *objects[] = { &net.ep->fid, &net.mr->fid,	  &net.cq->fid,
				  &net.av->fid, &net.domain->fid, &net.fabric->fid };

	MPI_Barrier(MPI_COMM_WORLD);
	for (size_t i = 0; i < UET_ARRAY_SIZE(objects); i++)
		must(fi_close(objects[i]), "fi_close");
	fi_freeinfo(net.info);
}

static void progress(void)
{
	struct fi_cq_msg_entry entries[WINDOW_MAX];
	ssize_t count = fi_cq_read(net.cq, entries, WINDOW_MAX);

	must(count == -FI_EAGAIN ? 0 : count, "fi_cq_read");
	for (ssize_t i = 0; i < count; i++)
		--*(int *)entries[i].op_context;
}

static void wait_for(const int *outstanding)
{
	while (*outstanding)
		progress();
}

/* A rank that is done, as a target is at once, must go on serving its partner. */
static void keep_progress(struct job *job)
{
	MPI_Request barrier;
	int done = 0;

	MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
	while (!done) {
		for (int i = 0; i < MPI_POLL_EVERY; i++)
			progress();
		MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
	}
}

static ssize_t try_rma(const struct job *job, size_t offset, size_t len)
{
	struct fi_msg_rma msg = { .msg_iov = &(struct iovec){ job->out + offset, len },
				  .iov_count = 1,
				  .addr = net.peer,
				  .rma_iov = &(struct fi_rma_iov){ offset, len, KEY },
				  .rma_iov_count = 1,
				  .context = &net.sending };

	if (operation(job) == READ)
		return fi_readmsg(net.ep, &msg, net.flags | FI_COMPLETION);
	return fi_writemsg(net.ep, &msg, net.flags | FI_COMPLETION | FI_DELIVERY_COMPLETE);
}

static ssize_t try_transmit(const struct job *job, size_t offset, size_t len)
{
	switch (operation(job)) {
	case TAGGED:
		return fi_tsend(net.ep, job->out + offset, len, nullptr, net.peer, 0, &net.sending);
	case WRITE:
	case READ:
		return try_rma(job, offset, len);
	case FETCH_AND_ADD:
		return fi_fetch_atomic(net.ep, job->out, len / sizeof(uint64_t), nullptr, job->in,
				       nullptr, net.peer, 0, KEY, FI_UINT64, FI_SUM, &net.sending);
	default:
		return fi_send(net.ep, job->out + offset, len, nullptr, net.peer, &net.sending);
	}
}

static void transmit(const struct job *job, int count, size_t len)
{
	for (int slot = 0; slot < count; slot++) {
		ssize_t result;

		while ((result = try_transmit(job, slot * len, len)) == -FI_EAGAIN)
			progress();
		must(result, "a transmit");
		net.sending++;
	}
}

static void receive(const struct job *job, int count, size_t len)
{
	for (int slot = 0; slot < count; slot++, net.receiving++)
		must(operation(job) == TAGGED ? fi_trecv(net.ep, job->in + slot * len, len, nullptr,
							 FI_ADDR_UNSPEC, 0, 0, &net.receiving)
					      : fi_recv(net.ep, job->in + slot * len, len, nullptr,
							FI_ADDR_UNSPEC, &net.receiving),
		     "a receive");
}

/* A window of messages one way, and one back: as long in a ping-pong, and otherwise empty. */
static void exchange(struct job *job)
{
	size_t reply_len = job->work->legs == 2 ? job->message_bytes : 0;

	if (leads_pair(job)) {
		receive(job, 1, reply_len);
		transmit(job, job->work->window, job->message_bytes);
		wait_for(&net.receiving);
	} else {
		receive(job, job->work->window, job->message_bytes);
		wait_for(&net.receiving);
		transmit(job, 1, reply_len);
	}
	wait_for(&net.sending);
}

static void access_memory(struct job *job)
{
	if (!leads_pair(job))
		return;
	transmit(job, job->work->window, job->message_bytes);
	wait_for(&net.sending);
}

#define FABRIC .open = open_endpoint, .end_batch = keep_progress, .close = close_endpoint
#define PING_PONG .window = 1, .legs = 2, .iterate = exchange, FABRIC
#define STREAM .legs = 1, .iterate = exchange, FABRIC
#define MEMORY .legs = 1, .iterate = access_memory, FABRIC

const struct work fabric_works[] = {
	{ "fi-send", .variant = SEND, PING_PONG },
	{ "fi-tagged", .variant = TAGGED | ORDERED, PING_PONG },
	{ "fi-datagram", .variant = DATAGRAM, PING_PONG },
	{ "fi-rate", .window = WINDOW_MAX, .variant = SEND, STREAM },
	{ "fi-bandwidth", .window = 8, .variant = TAGGED | ORDERED, STREAM },
	{ "fi-write", .window = 8, .variant = WRITE, MEMORY },
	{ "fi-read", .window = 8, .variant = READ, MEMORY },
	{ "fi-write-rudi", .window = 8, .variant = WRITE | IDEMPOTENT, MEMORY },
	{ "fi-read-rudi", .window = 8, .variant = READ | IDEMPOTENT, MEMORY },
	{ "fi-fetch-add", .window = 1, .variant = FETCH_AND_ADD, .unit_bytes = sizeof(uint64_t),
	  MEMORY },
	{},
};
