/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The one way from a data call to the engine: here alone operations are checked, given their
 * default flags and their peer's address, and queued under the lock. The descriptions are scratch.
 */
#pragma once

#include "prov/ses/atomic.h"
#include "prov/ses/op.h"

/* The two fields of a description, for a call that takes a single buffer. */
#define UET_ONE_BUF(buf, len) .iov = &(struct iovec){ (void *)(buf), len }, .iov_count = 1

enum uet_call {
	UET_CALL_SHORT,	 /* takes the endpoint's default flags */
	UET_CALL_MSG,	 /* has only its own */
	UET_CALL_INJECT, /* as a short call, but copies the data and never reports success */
};

struct uet_elements {
	const struct fi_ioc *pieces;
	size_t count;
};

struct uet_atomic_call {
	enum uet_atomic_form form;
	enum fi_datatype datatype;
	enum fi_op op;
	struct uet_elements operands, compares, results;
	const struct fi_rma_ioc *ranges; /* at the target */
	size_t range_count;
	uint64_t flags, data;
	void *context;
};

ssize_t uet_post_tx(struct fid_ep *fid, enum uet_call call, fi_addr_t to, struct uet_tx_op *op);
ssize_t uet_post_rx(struct fid_ep *fid, enum uet_call call, fi_addr_t from, struct uet_rx_op *op);

/* These two turn what they are given into a description for uet_post_tx(). */
ssize_t uet_post_rma_msg(struct fid_ep *fid, enum uet_op_kind kind, const struct fi_msg_rma *msg,
			 uint64_t flags);
ssize_t uet_post_atomic(struct fid_ep *fid, enum uet_call call, fi_addr_t to,
			const struct uet_atomic_call *atomic);
