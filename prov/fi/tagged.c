/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of fi_tagged(3). */
#include "prov/fi/calls.h"
#include "prov/fi/post.h"

static ssize_t tagged_recv(struct fid_ep *fid, void *buf, size_t len, void *desc, fi_addr_t from,
			   uint64_t tag, uint64_t ignore, void *context)
{
	struct uet_rx_op op = { .tagged = true,
				UET_ONE_BUF(buf, len),
				.tag = tag,
				.ignore = ignore,
				.context = context };

	return uet_post_rx(fid, UET_CALL_SHORT, from, &op);
}

static ssize_t tagged_recvv(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
			    fi_addr_t from, uint64_t tag, uint64_t ignore, void *context)
{
	struct uet_rx_op op = { .tagged = true,
				.iov = iov,
				.iov_count = count,
				.tag = tag,
				.ignore = ignore,
				.context = context };

	return uet_post_rx(fid, UET_CALL_SHORT, from, &op);
}

static ssize_t tagged_recvmsg(struct fid_ep *fid, const struct fi_msg_tagged *msg, uint64_t flags)
{
	struct uet_rx_op op = { .tagged = true,
				.iov = msg->msg_iov,
				.iov_count = msg->iov_count,
				.flags = flags,
				.tag = msg->tag,
				.ignore = msg->ignore,
				.context = msg->context };

	return uet_post_rx(fid, UET_CALL_MSG, msg->addr, &op);
}

static ssize_t tagged_send(struct fid_ep *fid, const void *buf, size_t len, void *desc,
			   fi_addr_t to, uint64_t tag, void *context)
{
	struct uet_tx_op op = {
		.kind = UET_OP_TSEND, UET_ONE_BUF(buf, len), .tag = tag, .context = context
	};

	return uet_post_tx(fid, UET_CALL_SHORT, to, &op);
}

static ssize_t tagged_sendv(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
			    fi_addr_t to, uint64_t tag, void *context)
{
	struct uet_tx_op op = {
		.kind = UET_OP_TSEND, .iov = iov, .iov_count = count, .tag = tag, .context = context
	};

	return uet_post_tx(fid, UET_CALL_SHORT, to, &op);
}

static ssize_t tagged_sendmsg(struct fid_ep *fid, const struct fi_msg_tagged *msg, uint64_t flags)
{
	struct uet_tx_op op = { .kind = UET_OP_TSEND,
				.iov = msg->msg_iov,
				.iov_count = msg->iov_count,
				.flags = flags,
				.tag = msg->tag,
				.data = msg->data,
				.context = msg->context };

	return uet_post_tx(fid, UET_CALL_MSG, msg->addr, &op);
}

static ssize_t tagged_inject(struct fid_ep *fid, const void *buf, size_t len, fi_addr_t to,
			     uint64_t tag)
{
	struct uet_tx_op op = { .kind = UET_OP_TSEND, UET_ONE_BUF(buf, len), .tag = tag };

	return uet_post_tx(fid, UET_CALL_INJECT, to, &op);
}

static ssize_t tagged_senddata(struct fid_ep *fid, const void *buf, size_t len, void *desc,
			       uint64_t data, fi_addr_t to, uint64_t tag, void *context)
{
	struct uet_tx_op op = { .kind = UET_OP_TSEND,
				UET_ONE_BUF(buf, len),
				.flags = FI_REMOTE_CQ_DATA,
				.data = data,
				.tag = tag,
				.context = context };

	return uet_post_tx(fid, UET_CALL_SHORT, to, &op);
}

static ssize_t tagged_injectdata(struct fid_ep *fid, const void *buf, size_t len, uint64_t data,
				 fi_addr_t to, uint64_t tag)
{
	struct uet_tx_op op = { .kind = UET_OP_TSEND,
				UET_ONE_BUF(buf, len),
				.flags = FI_REMOTE_CQ_DATA,
				.data = data,
				.tag = tag };

	return uet_post_tx(fid, UET_CALL_INJECT, to, &op);
}

struct fi_ops_tagged uet_tagged_ops = {
	.size = sizeof(struct fi_ops_tagged),
	.recv = tagged_recv,
	.recvv = tagged_recvv,
	.recvmsg = tagged_recvmsg,
	.send = tagged_send,
	.sendv = tagged_sendv,
	.sendmsg = tagged_sendmsg,
	.inject = tagged_inject,
	.senddata = tagged_senddata,
	.injectdata = tagged_injectdata,
};
