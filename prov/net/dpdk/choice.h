/* SPDX-License-Identifier: BSD-2-Clause */
/* Deals the devices of FI_UET_DPDK_DEVICES out to a host's ranks. */
#pragma once

#include "common/base.h"

/*
 * Copies the device of @rank, with its arguments, from @list. Commas, spaces and semicolons all
 * separate, and a word with "=" belongs to the device before it. False if there is none that fits.
 */
[[nodiscard]] bool uet_choose_device(const char *list, unsigned int rank, char *device,
				     size_t room);
