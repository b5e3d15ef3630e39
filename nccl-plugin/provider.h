/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The uet provider that was installed with this plugin. It is called through libfabric's provider
 * interface, since fi_getinfo() would find it only if FI_PROVIDER_PATH and FI_PROVIDER were right
 * when libfabric first started, which an MPI library may have seen to long ago.
 *
 * libfabric itself comes in with the provider, and is not linked: see load().
 */
#pragma once

#include "common/base.h"

#include <rdma/fabric.h>

/* These are not thread-safe. Both return 0 or a negative FI_E*. */

/* Loads the provider if need be, and lists an entry for each address. Logs why it cannot. */
[[nodiscard]] int uet_nccl_provider_list(struct fi_info **infos);
[[nodiscard]] int uet_nccl_provider_open(const struct fi_info *info, struct fid_fabric **fabric);

/* fi_strerror(), once the provider is loaded. */
extern const char *(*uet_nccl_strerror)(int err);

/* At exit: delivers what was sent last, stops the threads and writes the counters. */
void uet_nccl_provider_stop(void);

/* The path by which this library was first loaded. */
const char *uet_nccl_own_path(void);
