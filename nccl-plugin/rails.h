/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells the interfaces that are meant for a job's data from the others that a host has. */
#pragma once

#include "common/iface.h"

/* What NCCL assumes of a link that reports no speed. */
#define UET_NCCL_GUESSED_BITS_PER_S UINT64_C(10000000000)

/* Why @iface is no rail beside @all, of which it is one; NULL if it is a rail. */
const char *uet_nccl_rail_objection(const struct uet_iface *iface, const struct uet_iface *all,
				    size_t count);
