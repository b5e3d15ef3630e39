/* SPDX-License-Identifier: BSD-2-Clause */
/* A device as each version of NCCL's interface describes it. */
#pragma once

#include "nccl-plugin/abi.h"

enum nccl_result uet_nccl_properties_v8(int device, struct nccl_properties_v8 *properties);
enum nccl_result uet_nccl_properties_v9(int device, struct nccl_properties_v9 *properties);
enum nccl_result uet_nccl_properties_v11(int device, void *opaque);
enum nccl_result uet_nccl_properties_v12(int device, void *opaque);
