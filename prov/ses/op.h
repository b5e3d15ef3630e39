/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Operations as the application describes them. Flags and errors are libfabric's. The caller has
 * checked each against the limits here; everything that is kept is copied.
 */
#pragma once

#include "common/addr.h"
#include "common/iov.h"

#include <rdma/fi_atomic.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext_uet.h>

/* Outstanding to each peer, so that a slow or dead one holds up no other. */
#define UET_TRANSMITS_MAX 4096
#define UET_INJECT_MAX 8192
#define UET_MESSAGE_MAX (UINT64_C(1) << 62)
/* Of one atomic's operands, compare values not counted. Any route carries both in one packet. */
#define UET_ATOMIC_MAX 512

enum uet_op_kind {
	UET_OP_SEND,
	UET_OP_TSEND,
	UET_OP_WRITE,
	UET_OP_READ,
	UET_OP_ATOMIC,
};

struct uet_atomic_op {
	enum fi_datatype datatype;
	enum fi_op op;
	struct uet_iov compare; /* empty unless @op compares; as long as the operands */
	struct uet_iov result;	/* empty unless it fetches; else as long as the target range */
};

struct uet_tx_op {
	enum uet_op_kind kind;
	const struct uet_addr *to;
	const struct iovec *iov; /* the source; a read's destination; none for FI_ATOMIC_READ */
	size_t iov_count;
	/*
	 * FI_COMPLETION if success is to be queued; failure always is. FI_INJECT,
	 * FI_REMOTE_CQ_DATA, FI_FENCE, FI_MORE, FI_UET_IDEMPOTENT and the FI_*_COMPLETE levels.
	 */
	uint64_t flags;
	uint64_t tag, data;
	uint64_t remote_addr, key;
	const struct uet_atomic_op *atomic;
	void *context;
};

struct uet_rx_op {
	bool tagged;
	const struct uet_addr *from; /* NULL for any source */
	const struct iovec *iov;     /* one piece with FI_MULTI_RECV */
	size_t iov_count;
	uint64_t flags; /* FI_COMPLETION as above; FI_MULTI_RECV, FI_PEEK, FI_CLAIM, FI_DISCARD */
	uint64_t tag, ignore;
	size_t min_multi_recv; /* a multi-receive buffer with less room than this is released */
	void *context;
};
