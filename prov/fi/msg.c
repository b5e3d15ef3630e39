/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of fi_msg(3). */
#include "prov/fi/calls.h"
#include "prov/fi/post.h"

static ssize_t msg_recv(struct fid_ep *fid, void *buf, size_t len, void *desc, fi_addr_t from,
			void *context)
{
	struct uet_rx_op op = { UET_ONE_BUF(buf, len), .context = context };

	return uet_post_rx(fid, UET_CALL_SHORT, from, &op);
}

static ssize_t msg_recvv(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t from, void *context)
{
	struct uet_rx_op op = { .iov = iov, .iov_count = count, .context = context };

	return uet_post_rx(fid, UET_CALL_SHORT, from, &op);
}

static ssize_t msg_recvmsg(struct fid_ep *fid, const struct fi_msg *msg, uint64_t flags)
{
	struct uet_rx_op op = { .iov = msg->msg_iov,
				.iov_count = msg->iov_count,
				.flags = flags,
				.context = msg->context };

	return uet_post_rx(fid, UET_CALL_MSG, msg->addr, &op);
}

static ssize_t msg_send(struct fid_ep *fid, const void *buf, size_t len, void *desc, fi_addr_t to,
			void *context)
{
	struct uet_tx_op op = { .kind = UET_OP_SEND, UET_ONE_BUF(buf, len), .context = context };

	return uet_post_tx(fid, UET_CALL_SHORT, to, &op);
}

static ssize_t msg_sendv(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t to, void *context)
{
	struct uet_tx_op op = {
		.kind = UET_OP_SEND, .iov = iov, .iov_count = count, .context = context
	};

	return uet_post_tx(fid, UET_CALL_SHORT, to, &op);
}

static ssize_t msg_sendmsg(struct fid_ep *fid, const struct fi_msg *msg, uint64_t flags)
{
	struct uet_tx_op op = { .kind = UET_OP_SEND,
				.iov = msg->msg_iov,
				.iov_count = msg->iov_count,
				.flags = flags,
				.data = msg->data,
				.context = msg->context };

	return uet_post_tx(fid, UET_CALL_MSG, msg->addr, &op);
}

static ssize_t msg_inject(struct fid_ep *fid, const void *buf, size_t len, fi_addr_t to)
{
	struct uet_tx_op op = { .kind = UET_OP_SEND, UET_ONE_BUF(buf, len) };

	return uet_post_tx(fid, UET_CALL_INJECT, to, &op);
}

static ssize_t msg_senddata(struct fid_ep *fid, const void *buf, size_t len, void *desc,
			    uint64_t data, fi_addr_t to, void *context)
{
	struct uet_tx_op op = { .kind = UET_OP_SEND,
				UET_ONE_BUF(buf, len),
				.flags = FI_REMOTE_CQ_DATA,
				.data = data,
				.context = context };

	return uet_post_tx(fid, UET_CALL_SHORT, to, &op);
}

static ssize_t msg_injectdata(struct fid_ep *fid, const void *buf, size_t len, uint64_t data,
			      fi_addr_t to)
{
	struct uet_tx_op op = {
		.kind = UET_OP_SEND, UET_ONE_BUF(buf, len), .flags = FI_REMOTE_CQ_DATA, .data = data
	};

	return uet_post_tx(fid, UET_CALL_INJECT, to, &op);
}

struct fi_ops_msg uet_msg_ops = {
	.size = sizeof(struct fi_ops_msg),
	.recv = msg_recv,
	.recvv = msg_recvv,
	.recvmsg = msg_recvmsg,
	.send = msg_send,
	.sendv = msg_sendv,
	.sendmsg = msg_sendmsg,
	.inject = msg_inject,
	.senddata = msg_senddata,
	.injectdata = msg_injectdata,
};
