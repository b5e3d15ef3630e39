/* SPDX-License-Identifier: BSD-2-Clause */
/* DPDK's environment, started from inside someone else's process. */
#pragma once

#include "prov/net/backend.h"

/*
 * Starts EAL with @user_args, which may be NULL, and with access to @device alone. Does nothing
 * if EAL runs already. Call it at most once.
 */
[[nodiscard]] int uet_eal_start(const char *user_args, const char *device,
				struct uet_net_failure *failure);
