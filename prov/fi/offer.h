/* SPDX-License-Identifier: BSD-2-Clause */
/* What our endpoints can do, and how much of it suits an application's hints. */
#pragma once

#include "common/iface.h"
#include "common/settings.h"

#include <rdma/fabric.h>

/* The two modes from before libfabric 1.5, whose names later headers warn about. */
#define UET_MR_BASIC 1
#define UET_MR_SCALABLE 2

/* What an endpoint may have as the default flags of its receives. */
#define UET_RX_OP_FLAGS (FI_COMPLETION | FI_MULTI_RECV | FI_UET_LINE_ORDER)

struct uet_offer {
	enum fi_ep_type type;
	uint64_t caps;
	uint64_t orders;
	uint64_t tx_flags; /* all that a transmit may carry */
	size_t message_max, inject_max;
};

/* @type is FI_EP_RDM or FI_EP_DGRAM. */
struct uet_offer uet_offer_for(enum fi_ep_type type, const struct uet_settings *settings,
			       const struct uet_iface *iface);

/* Every test of @hints but names and addresses. Logs the reason for a refusal. */
bool uet_offer_suits(const struct uet_offer *offer, const struct fi_info *hints);

/* What @hints, which may be NULL, ask for and imply. */
uint64_t uet_offer_caps(const struct uet_offer *offer, const struct fi_info *hints);
uint64_t uet_offer_orders(const struct uet_offer *offer, const struct fi_info *hints);

/* Fills in all of a new @info but its names and addresses. The offer must suit @hints. */
void uet_offer_describe(const struct uet_offer *offer, uint32_t version,
			const struct fi_info *hints, struct fi_info *info);

/* The code point for a traffic class, or -1 if there is no such class. */
int uet_tclass_dscp(uint32_t tclass);
