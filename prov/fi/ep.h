/* SPDX-License-Identifier: BSD-2-Clause */
/* Endpoints, reliable and datagram. Each has an engine from the start, so that it has a name. */
#pragma once

#include "prov/fi/cq.h"
#include "prov/fi/offer.h"

/* What the application holds: an endpoint, or an alias of one with other default flags. */
struct uet_handle {
	struct uet_object object;
	struct fid_ep fid;
	struct uet_ep *ep;
	uint64_t tx_op_flags, rx_op_flags;
};

struct uet_ep_side {
	struct uet_cq *cq;
	uint64_t forced_flags; /* FI_COMPLETION, unless completion is selective */
};

struct uet_ep {
	struct uet_handle handle;
	struct uet_progress *progress;
	struct uet_engine *engine;
	struct uet_av *av;
	bool enabled;
	uint64_t caps;
	struct uet_offer offer;
	struct uet_ep_side tx, rx;
	size_t min_multi_recv;
	struct uet_outputs outputs;
	struct uet_engine_config config;
	struct uet_domain *domain;
	struct uet_list link; /* among the process's endpoints */
};

static inline struct uet_handle *uet_handle_of(struct fid_ep *fid)
{
	return uet_container_of(fid, struct uet_handle, fid);
}

int uet_ep_open(struct fid_domain *domain_fid, struct fi_info *info, struct fid_ep **opened,
		void *context);
