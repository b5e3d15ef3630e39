/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of fi_rma(3). */
#include "prov/fi/calls.h"
#include "prov/fi/post.h"

static ssize_t rma_read(struct fid_ep *fid, void *buf, size_t len, void *desc, fi_addr_t peer,
			uint64_t addr, uint64_t key, void *context)
{
	struct uet_tx_op op = { .kind = UET_OP_READ,
				UET_ONE_BUF(buf, len),
				.remote_addr = addr,
				.key = key,
				.context = context };

	return uet_post_tx(fid, UET_CALL_SHORT, peer, &op);
}

static ssize_t rma_readv(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t peer, uint64_t addr, uint64_t key, void *context)
{
	struct uet_tx_op op = { .kind = UET_OP_READ,
				.iov = iov,
				.iov_count = count,
				.remote_addr = addr,
				.key = key,
				.context = context };

	return uet_post_tx(fid, UET_CALL_SHORT, peer, &op);
}

static ssize_t rma_readmsg(struct fid_ep *fid, const struct fi_msg_rma *msg, uint64_t flags)
{
	return uet_post_rma_msg(fid, UET_OP_READ, msg, flags);
}

static ssize_t rma_write(struct fid_ep *fid, const void *buf, size_t len, void *desc,
			 fi_addr_t peer, uint64_t addr, uint64_t key, void *context)
{
	struct uet_tx_op op = { .kind = UET_OP_WRITE,
				UET_ONE_BUF(buf, len),
				.remote_addr = addr,
				.key = key,
				.context = context };

	return uet_post_tx(fid, UET_CALL_SHORT, peer, &op);
}

static ssize_t rma_writev(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
			  fi_addr_t peer, uint64_t addr, uint64_t key, void *context)
{
	struct uet_tx_op op = { .kind = UET_OP_WRITE,
				.iov = iov,
				.iov_count = count,
				.remote_addr = addr,
				.key = key,
				.context = context };

	return uet_post_tx(fid, UET_CALL_SHORT, peer, &op);
}

static ssize_t rma_writemsg(struct fid_ep *fid, const struct fi_msg_rma *msg, uint64_t flags)
{
	return uet_post_rma_msg(fid, UET_OP_WRITE, msg, flags);
}

static ssize_t rma_inject(struct fid_ep *fid, const void *buf, size_t len, fi_addr_t peer,
			  uint64_t addr, uint64_t key)
{
	struct uet_tx_op op = {
		.kind = UET_OP_WRITE, UET_ONE_BUF(buf, len), .remote_addr = addr, .key = key
	};

	return uet_post_tx(fid, UET_CALL_INJECT, peer, &op);
}

static ssize_t rma_writedata(struct fid_ep *fid, const void *buf, size_t len, void *desc,
			     uint64_t data, fi_addr_t peer, uint64_t addr, uint64_t key,
			     void *context)
{
	struct uet_tx_op op = { .kind = UET_OP_WRITE,
				UET_ONE_BUF(buf, len),
				.flags = FI_REMOTE_CQ_DATA,
				.data = data,
				.remote_addr = addr,
				.key = key,
				.context = context };

	return uet_post_tx(fid, UET_CALL_SHORT, peer, &op);
}

static ssize_t rma_injectdata(struct fid_ep *fid, const void *buf, size_t len, uint64_t data,
			      fi_addr_t peer, uint64_t addr, uint64_t key)
{
	struct uet_tx_op op = { .kind = UET_OP_WRITE,
				UET_ONE_BUF(buf, len),
				.flags = FI_REMOTE_CQ_DATA,
				.data = data,
				.remote_addr = addr,
				.key = key };

	return uet_post_tx(fid, UET_CALL_INJECT, peer, &op);
}

struct fi_ops_rma uet_rma_ops = {
	.size = sizeof(struct fi_ops_rma),
	.read = rma_read,
	.readv = rma_readv,
	.readmsg = rma_readmsg,
	.write = rma_write,
	.writev = rma_writev,
	.writemsg = rma_writemsg,
	.inject = rma_inject,
	.writedata = rma_writedata,
	.injectdata = rma_injectdata,
};
