/* SPDX-License-Identifier: BSD-2-Clause */
/* The tables of libfabric's 37 data calls. Each call only describes its operation to post.h. */
#pragma once

#include <rdma/fi_atomic.h>
#include <rdma/fi_tagged.h>

extern struct fi_ops_msg uet_msg_ops;
extern struct fi_ops_tagged uet_tagged_ops;
extern struct fi_ops_rma uet_rma_ops;
extern struct fi_ops_atomic uet_atomic_ops;

int uet_query_atomic(struct fid_domain *domain, enum fi_datatype datatype, enum fi_op op,
		     struct fi_atomic_attr *attr, uint64_t flags);
