/* SPDX-License-Identifier: BSD-2-Clause */
/* A poll set: says which of its queues and counters have something new. */
#pragma once

#include <rdma/fi_domain.h>

int uet_pollset_open(struct fid_domain *domain_fid, struct fi_poll_attr *attr,
		     struct fid_poll **opened);
