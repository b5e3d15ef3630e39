/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of fi_atomic(3). */
#include "prov/fi/calls.h"
#include "prov/fi/ep.h"
#include "prov/fi/post.h"

#define ONE_PIECE(buf, count) { &(struct fi_ioc){ (void *)(buf), count }, 1 }
/* A short call does not say how long the target range is. */
#define ONE_RANGE(addr, key) .ranges = &(struct fi_rma_ioc){ addr, SIZE_MAX, key }, .range_count = 1

static struct uet_atomic_call describe_msg(enum uet_atomic_form form,
					   const struct fi_msg_atomic *msg, uint64_t flags)
{
	return (struct uet_atomic_call){ .form = form,
					 .datatype = msg->datatype,
					 .op = msg->op,
					 .operands = { msg->msg_iov, msg->iov_count },
					 .ranges = msg->rma_iov,
					 .range_count = msg->rma_iov_count,
					 .flags = flags,
					 .data = msg->data,
					 .context = msg->context };
}

static ssize_t atomic_write(struct fid_ep *fid, const void *buf, size_t count, void *desc,
			    fi_addr_t peer, uint64_t addr, uint64_t key, enum fi_datatype datatype,
			    enum fi_op op, void *context)
{
	const struct uet_atomic_call call = { .form = UET_ATOMIC_PLAIN,
					      .datatype = datatype,
					      .op = op,
					      .operands = ONE_PIECE(buf, count),
					      ONE_RANGE(addr, key),
					      .context = context };

	return uet_post_atomic(fid, UET_CALL_SHORT, peer, &call);
}

static ssize_t atomic_writev(struct fid_ep *fid, const struct fi_ioc *iov, void **desc,
			     size_t count, fi_addr_t peer, uint64_t addr, uint64_t key,
			     enum fi_datatype datatype, enum fi_op op, void *context)
{
	const struct uet_atomic_call call = { .form = UET_ATOMIC_PLAIN,
					      .datatype = datatype,
					      .op = op,
					      .operands = { iov, count },
					      ONE_RANGE(addr, key),
					      .context = context };

	return uet_post_atomic(fid, UET_CALL_SHORT, peer, &call);
}

static ssize_t atomic_writemsg(struct fid_ep *fid, const struct fi_msg_atomic *msg, uint64_t flags)
{
	struct uet_atomic_call call = describe_msg(UET_ATOMIC_PLAIN, msg, flags);

	return uet_post_atomic(fid, UET_CALL_MSG, msg->addr, &call);
}

static ssize_t atomic_inject(struct fid_ep *fid, const void *buf, size_t count, fi_addr_t peer,
			     uint64_t addr, uint64_t key, enum fi_datatype datatype, enum fi_op op)
{
	const struct uet_atomic_call call = { .form = UET_ATOMIC_PLAIN,
					      .datatype = datatype,
					      .op = op,
					      .operands = ONE_PIECE(buf, count),
					      ONE_RANGE(addr, key) };

	return uet_post_atomic(fid, UET_CALL_INJECT, peer, &call);
}

static ssize_t atomic_readwrite(struct fid_ep *fid, const void *buf, size_t count, void *desc,
				void *result, void *result_desc, fi_addr_t peer, uint64_t addr,
				uint64_t key, enum fi_datatype datatype, enum fi_op op,
				void *context)
{
	const struct uet_atomic_call call = { .form = UET_ATOMIC_FETCH,
					      .datatype = datatype,
					      .op = op,
					      .operands = ONE_PIECE(buf, count),
					      .results = ONE_PIECE(result, count),
					      ONE_RANGE(addr, key),
					      .context = context };

	return uet_post_atomic(fid, UET_CALL_SHORT, peer, &call);
}

static ssize_t atomic_readwritev(struct fid_ep *fid, const struct fi_ioc *iov, void **desc,
				 size_t count, struct fi_ioc *results, void **result_desc,
				 size_t result_count, fi_addr_t peer, uint64_t addr, uint64_t key,
				 enum fi_datatype datatype, enum fi_op op, void *context)
{
	const struct uet_atomic_call call = { .form = UET_ATOMIC_FETCH,
					      .datatype = datatype,
					      .op = op,
					      .operands = { iov, count },
					      .results = { results, result_count },
					      ONE_RANGE(addr, key),
					      .context = context };

	return uet_post_atomic(fid, UET_CALL_SHORT, peer, &call);
}

static ssize_t atomic_readwritemsg(struct fid_ep *fid, const struct fi_msg_atomic *msg,
				   struct fi_ioc *results, void **result_desc, size_t result_count,
				   uint64_t flags)
{
	struct uet_atomic_call call = describe_msg(UET_ATOMIC_FETCH, msg, flags);

	call.results = (struct uet_elements){ results, result_count };
	return uet_post_atomic(fid, UET_CALL_MSG, msg->addr, &call);
}

static ssize_t atomic_compwrite(struct fid_ep *fid, const void *buf, size_t count, void *desc,
				const void *compare, void *compare_desc, void *result,
				void *result_desc, fi_addr_t peer, uint64_t addr, uint64_t key,
				enum fi_datatype datatype, enum fi_op op, void *context)
{
	const struct uet_atomic_call call = { .form = UET_ATOMIC_COMPARE,
					      .datatype = datatype,
					      .op = op,
					      .operands = ONE_PIECE(buf, count),
					      .compares = ONE_PIECE(compare, count),
					      .results = ONE_PIECE(result, count),
					      ONE_RANGE(addr, key),
					      .context = context };

	return uet_post_atomic(fid, UET_CALL_SHORT, peer, &call);
}

static ssize_t atomic_compwritev(struct fid_ep *fid, const struct fi_ioc *iov, void **desc,
				 size_t count, const struct fi_ioc *compares, void **compare_desc,
				 size_t compare_count, struct fi_ioc *results, void **result_desc,
				 size_t result_count, fi_addr_t peer, uint64_t addr, uint64_t key,
				 enum fi_datatype datatype, enum fi_op op, void *context)
{
	const struct uet_atomic_call call = { .form = UET_ATOMIC_COMPARE,
					      .datatype = datatype,
					      .op = op,
					      .operands = { iov, count },
					      .compares = { compares, compare_count },
					      .results = { results, result_count },
					      ONE_RANGE(addr, key),
					      .context = context };

	return uet_post_atomic(fid, UET_CALL_SHORT, peer, &call);
}

static ssize_t atomic_compwritemsg(struct fid_ep *fid, const struct fi_msg_atomic *msg,
				   const struct fi_ioc *compares, void **compare_desc,
				   size_t compare_count, struct fi_ioc *results, void **result_desc,
				   size_t result_count, uint64_t flags)
{
	struct uet_atomic_call call = describe_msg(UET_ATOMIC_COMPARE, msg, flags);

	call.compares = (struct uet_elements){ compares, compare_count };
	call.results = (struct uet_elements){ results, result_count };
	return uet_post_atomic(fid, UET_CALL_MSG, msg->addr, &call);
}

static int count_max(enum uet_atomic_form form, enum fi_datatype datatype, enum fi_op op,
		     size_t *count)
{
	if (!uet_atomic_valid(form, datatype, op))
		return -FI_EOPNOTSUPP;
	if (count)
		*count = UET_ATOMIC_MAX / uet_atomic_size(datatype);
	return 0;
}

static int valid_on(struct fid_ep *fid, enum uet_atomic_form form, enum fi_datatype datatype,
		    enum fi_op op, size_t *count)
{
	if (!(uet_handle_of(fid)->ep->offer.caps & FI_ATOMIC))
		return -FI_EOPNOTSUPP;
	return count_max(form, datatype, op, count);
}

static int atomic_writevalid(struct fid_ep *fid, enum fi_datatype datatype, enum fi_op op,
			     size_t *count)
{
	return valid_on(fid, UET_ATOMIC_PLAIN, datatype, op, count);
}

static int atomic_readwritevalid(struct fid_ep *fid, enum fi_datatype datatype, enum fi_op op,
				 size_t *count)
{
	return valid_on(fid, UET_ATOMIC_FETCH, datatype, op, count);
}

static int atomic_compwritevalid(struct fid_ep *fid, enum fi_datatype datatype, enum fi_op op,
				 size_t *count)
{
	return valid_on(fid, UET_ATOMIC_COMPARE, datatype, op, count);
}

int uet_query_atomic(struct fid_domain *domain, enum fi_datatype datatype, enum fi_op op,
		     struct fi_atomic_attr *attr, uint64_t flags)
{
	enum uet_atomic_form form;

	switch (flags) {
	case 0:
		form = UET_ATOMIC_PLAIN;
		break;
	case FI_FETCH_ATOMIC:
		form = UET_ATOMIC_FETCH;
		break;
	case FI_COMPARE_ATOMIC:
		form = UET_ATOMIC_COMPARE;
		break;
	default:
		return flags & FI_TAGGED ? -FI_EOPNOTSUPP : -FI_EBADFLAGS;
	}
	if (attr)
		attr->size = uet_atomic_size(datatype);
	return count_max(form, datatype, op, attr ? &attr->count : nullptr);
}

struct fi_ops_atomic uet_atomic_ops = {
	.size = sizeof(struct fi_ops_atomic),
	.write = atomic_write,
	.writev = atomic_writev,
	.writemsg = atomic_writemsg,
	.inject = atomic_inject,
	.readwrite = atomic_readwrite,
	.readwritev = atomic_readwritev,
	.readwritemsg = atomic_readwritemsg,
	.compwrite = atomic_compwrite,
	.compwritev = atomic_compwritev,
	.compwritemsg = atomic_compwritemsg,
	.writevalid = atomic_writevalid,
	.readwritevalid = atomic_readwritevalid,
	.compwritevalid = atomic_compwritevalid,
};
