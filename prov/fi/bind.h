/* SPDX-License-Identifier: BSD-2-Clause */
/* An endpoint's ties to its address vector, queues and counters. */
#pragma once

#include "prov/fi/ep.h"

/* All need the lock. */

[[nodiscard]] int uet_ep_bind(struct uet_ep *ep, struct fid *other, uint64_t flags);

/* Checks that nothing is missing, and starts the engine. */
[[nodiscard]] int uet_ep_enable(struct uet_ep *ep);

/* Once the engine is gone. */
void uet_ep_unbind(struct uet_ep *ep);
