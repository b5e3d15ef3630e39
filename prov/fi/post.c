/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/post.h"

#include "prov/fi/ep.h"

/* Some clients repeat in the flags what the call already says. */
#define REDUNDANT_FLAGS \
	(FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_SEND | FI_RECV | FI_READ | FI_WRITE)
/* And some pass these to receives, for which they mean nothing to us. */
#define IGNORED_RX_FLAGS                                                                  \
	(REDUNDANT_FLAGS | FI_MORE | FI_REMOTE_CQ_DATA | FI_INJECT | FI_INJECT_COMPLETE | \
	 FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE)
#define PROBE_FLAGS (FI_PEEK | FI_CLAIM | FI_DISCARD)

/* Returns the length of a buffer, or a negative error. */
static ssize_t measure(const struct iovec *iov, size_t count, size_t len_max)
{
	size_t len = 0;

	if (uet_unlikely(count > UET_IOV_MAX || (count && !iov)))
		return -FI_EINVAL;
	for (size_t i = 0; i < count; i++) {
		if (uet_unlikely(iov[i].iov_len && !iov[i].iov_base))
			return -FI_EINVAL;
		if (uet_unlikely(iov[i].iov_len > len_max - len))
			return -FI_EMSGSIZE;
		len += iov[i].iov_len;
	}
	return (ssize_t)len;
}

/* A target that keeps no state can only place or fetch bytes: it could not report them once. */
static bool may_be_idempotent(const struct uet_tx_op *op)
{
	return (op->kind == UET_OP_WRITE || op->kind == UET_OP_READ) &&
	       !(op->flags & FI_REMOTE_CQ_DATA);
}

static uint64_t tx_flags(const struct uet_handle *handle, enum uet_call call,
			 const struct uet_tx_op *op)
{
	uint64_t flags = (op->flags & ~REDUNDANT_FLAGS) | handle->ep->tx.forced_flags;

	if (call != UET_CALL_MSG)
		flags |= handle->tx_op_flags & ~(may_be_idempotent(op) ? 0 : FI_UET_IDEMPOTENT);
	if (call == UET_CALL_INJECT)
		flags = (flags & ~FI_COMPLETION) | FI_INJECT;
	if (op->kind == UET_OP_READ)
		flags &= ~(FI_INJECT | FI_REMOTE_CQ_DATA);
	return flags;
}

static ssize_t check_tx(const struct uet_offer *offer, const struct uet_tx_op *op)
{
	if (uet_unlikely(op->kind != UET_OP_SEND && offer->type == FI_EP_DGRAM))
		return -FI_EOPNOTSUPP;
	if (uet_unlikely(op->flags & ~offer->tx_flags ||
			 (op->flags & FI_UET_IDEMPOTENT && !may_be_idempotent(op))))
		return -FI_EBADFLAGS;
	return measure(op->iov, op->iov_count,
		       op->flags & FI_INJECT ? offer->inject_max : offer->message_max);
}

static bool usable(const struct uet_ep *ep)
{
	return ep->enabled && !uet_object_inherited(&ep->handle.object);
}

ssize_t uet_post_tx(struct fid_ep *fid, enum uet_call call, fi_addr_t to, struct uet_tx_op *op)
{
	const struct uet_handle *handle = uet_handle_of(fid);
	struct uet_ep *ep = handle->ep;
	ssize_t ret;

	if (uet_unlikely(!usable(ep)))
		return -FI_EOPBADSTATE;
	op->flags = tx_flags(handle, call, op);
	ret = check_tx(&ep->offer, op);
	if (uet_unlikely(ret < 0))
		return ret;
	uet_progress_lock(ep->progress);
	op->to = uet_av_addr(ep->av, to);
	ret = op->to ? uet_engine_post_tx(ep->engine, op) : -FI_EINVAL;
	uet_progress_unlock(ep->progress);
	return ret;
}

static ssize_t check_probe(struct uet_rx_op *op)
{
	uint64_t probe = op->flags & PROBE_FLAGS;

	if (!op->tagged || probe == FI_DISCARD || probe == PROBE_FLAGS)
		return -FI_EBADFLAGS;
	if (probe & FI_CLAIM && !op->context)
		return -FI_EINVAL;
	/* Only a claim takes the payload. */
	if (probe != FI_CLAIM)
		op->iov_count = 0;
	return 0;
}

static ssize_t check_rx(const struct uet_offer *offer, struct uet_rx_op *op)
{
	ssize_t ret;

	if (uet_unlikely(op->tagged && offer->type == FI_EP_DGRAM))
		return -FI_EOPNOTSUPP;
	if (uet_unlikely(op->flags & ~(UET_RX_OP_FLAGS | PROBE_FLAGS) ||
			 (op->flags & FI_MULTI_RECV && op->tagged)))
		return -FI_EBADFLAGS;
	if (uet_unlikely(op->flags & FI_MULTI_RECV && op->iov_count != 1))
		return -FI_EINVAL;
	ret = op->flags & PROBE_FLAGS ? check_probe(op) : 0;
	return ret ? ret : measure(op->iov, op->iov_count, SSIZE_MAX);
}

/* A claimed message is found by its context alone; Open MPI passes 0 as the address. */
static bool is_directed(const struct uet_ep *ep, fi_addr_t from, uint64_t flags)
{
	return ep->caps & FI_DIRECTED_RECV && from != FI_ADDR_UNSPEC &&
	       (flags & (FI_PEEK | FI_CLAIM)) != FI_CLAIM;
}

ssize_t uet_post_rx(struct fid_ep *fid, enum uet_call call, fi_addr_t from, struct uet_rx_op *op)
{
	const struct uet_handle *handle = uet_handle_of(fid);
	struct uet_ep *ep = handle->ep;
	bool directed;
	ssize_t ret;

	if (uet_unlikely(!usable(ep)))
		return -FI_EOPBADSTATE;
	op->flags = (op->flags & ~IGNORED_RX_FLAGS) | ep->rx.forced_flags;
	if (call != UET_CALL_MSG)
		op->flags |= handle->rx_op_flags & ~(op->tagged ? FI_MULTI_RECV : 0);
	ret = check_rx(&ep->offer, op);
	if (uet_unlikely(ret < 0))
		return ret;
	directed = is_directed(ep, from, op->flags);
	uet_progress_lock(ep->progress);
	/* A peek completes at once, so a loop of them never polls on an empty queue. */
	if (op->flags & FI_PEEK)
		uet_progress_poll(ep->progress);
	op->min_multi_recv = ep->min_multi_recv;
	op->from = directed ? uet_av_addr(ep->av, from) : nullptr;
	ret = directed && !op->from ? -FI_EINVAL : uet_engine_post_rx(ep->engine, op);
	uet_progress_unlock(ep->progress);
	return ret;
}

ssize_t uet_post_rma_msg(struct fid_ep *fid, enum uet_op_kind kind, const struct fi_msg_rma *msg,
			 uint64_t flags)
{
	if (msg->rma_iov_count != 1 ||
	    measure(msg->msg_iov, msg->iov_count, MIN(msg->rma_iov->len, SSIZE_MAX)) < 0)
		return -FI_EINVAL;
	return uet_post_tx(fid, UET_CALL_MSG, msg->addr,
			   &(struct uet_tx_op){ .kind = kind,
						.iov = msg->msg_iov,
						.iov_count = msg->iov_count,
						.flags = flags,
						.data = msg->data,
						.remote_addr = msg->rma_iov->addr,
						.key = msg->rma_iov->key,
						.context = msg->context });
}

/* Describes at most the first @len_max bytes of @elements; false if they are not a buffer. */
static bool to_bytes(const struct uet_elements *elements, size_t size, size_t len_max,
		     struct uet_iov *bytes)
{
	if (elements->count > UET_IOV_MAX || (elements->count && !elements->pieces))
		return false;
	bytes->count = elements->count;
	bytes->len = 0;
	for (size_t i = 0; i < elements->count; i++) {
		const struct fi_ioc *piece = &elements->pieces[i];
		size_t len = MIN(piece->count, (len_max - bytes->len) / size) * size;

		if (len && !piece->addr)
			return false;
		bytes->pieces[i] = (struct iovec){ piece->addr, len };
		bytes->len += len;
	}
	return true;
}

/* Fills in the buffers of @op, and @operands. */
static int check_atomic(const struct uet_atomic_call *call, struct uet_atomic_op *op,
			struct uet_iov *operands)
{
	size_t size = uet_atomic_size(call->datatype), len;
	/* A read has no operands, so its results give the length. */
	bool reads = call->op == FI_ATOMIC_READ;

	if (!uet_atomic_valid(call->form, call->datatype, call->op))
		return -FI_EOPNOTSUPP;
	/* The header has room for CQ data or for where the result goes, and not for both. */
	if (call->form != UET_ATOMIC_PLAIN && call->flags & FI_REMOTE_CQ_DATA)
		return -FI_EBADFLAGS;
	if (call->range_count != 1 || !to_bytes(reads ? &call->results : &call->operands, size,
						UET_ATOMIC_MAX + size, operands))
		return -FI_EINVAL;
	len = reads ? MIN(operands->len / size, call->ranges->count) * size : operands->len;
	if (len > UET_ATOMIC_MAX)
		return -FI_EMSGSIZE;
	if (reads)
		operands->count = 0;
	if (!len || len / size > call->ranges->count ||
	    !to_bytes(&call->compares, size, len, &op->compare) ||
	    !to_bytes(&call->results, size, len, &op->result) ||
	    (call->form == UET_ATOMIC_COMPARE && op->compare.len < len) ||
	    (call->form != UET_ATOMIC_PLAIN && op->result.len < len))
		return -FI_EINVAL;
	return 0;
}

ssize_t uet_post_atomic(struct fid_ep *fid, enum uet_call call, fi_addr_t to,
			const struct uet_atomic_call *atomic)
{
	struct uet_atomic_op op;
	struct uet_iov operands;
	int ret = check_atomic(atomic, &op, &operands);

	if (ret)
		return ret;
	op.datatype = atomic->datatype;
	op.op = atomic->op;
	return uet_post_tx(fid, call, to,
			   &(struct uet_tx_op){ .kind = UET_OP_ATOMIC,
						.iov = operands.pieces,
						.iov_count = operands.count,
						.flags = atomic->flags,
						.data = atomic->data,
						.remote_addr = atomic->ranges->addr,
						.key = atomic->ranges->key,
						.atomic = &op,
						.context = atomic->context });
}
