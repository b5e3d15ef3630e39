/* SPDX-License-Identifier: BSD-2-Clause */
/* An interface as fi_info describes it. MPIs place ranks by its PCI address, and NCCL its GPUs. */
#pragma once

#include "common/iface.h"

#include <rdma/fabric.h>

/* Returns NULL without memory. fi_freeinfo() frees it. */
struct fid_nic *uet_nic_describe(const struct uet_iface *iface);
