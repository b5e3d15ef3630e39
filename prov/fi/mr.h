/* SPDX-License-Identifier: BSD-2-Clause */
/* Memory registration. Nothing is pinned: a region only says what peers may reach. */
#pragma once

#include <rdma/fi_domain.h>

extern struct fi_ops_mr uet_mr_ops;

/* A raw key is the key's eight bytes, least significant first. */
int uet_mr_map_raw(struct fi_mr_map_raw *map);
