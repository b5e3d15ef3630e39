/* SPDX-License-Identifier: BSD-2-Clause */
/* The provider as libfabric's core sees it, and the little state that a whole process shares. */
#pragma once

#include "common/list.h"
#include "common/settings.h"

#include <rdma/providers/fi_log.h>

struct uet_domain;
struct uet_ep;

extern struct fi_provider uet_provider;

/* Reads the settings as they are now. The cause of a failure has been reported. */
[[nodiscard]] int uet_provider_settings(struct uet_settings *settings);

/*
 * Whatever is still open when we are unloaded has its thread stopped and its counters written.
 * Call these with no other lock held.
 */
void uet_provider_track_domain(struct uet_domain *domain);
void uet_provider_track_ep(struct uet_ep *ep);
void uet_provider_untrack(struct uet_list *link);
