/* SPDX-License-Identifier: BSD-2-Clause */
/* The command's way to the provider, which is libfabric's public one. Failures are fatal. */
#pragma once

#include "common/addr.h"

#include <rdma/fi_endpoint.h>
#include <rdma/fi_ext_uet.h>

/* The datagram offers of the provider that is installed with this command, best first. */
struct fi_info *uet_provider_offers(void);

struct uet_endpoint {
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	struct uet_addr addr;
	const char *backend;
	struct fi_uet_counter_ops *counters;
};

void uet_endpoint_open(struct uet_endpoint *endpoint, struct fi_info *offer);
void uet_endpoint_close(struct uet_endpoint *endpoint);

/* Dies, naming @call, if @result is a libfabric error. */
void uet_must(ssize_t result, const char *call);
