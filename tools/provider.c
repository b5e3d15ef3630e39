/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/provider.h"

#include "tools/command.h"

#include <libgen.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>

void uet_must(ssize_t result, const char *call)
{
	if (result < 0)
		uet_die("%s failed: %s", call, fi_strerror((int)-result));
}

/* The path is relative to the command, so that an installed tree can be moved. */
static void add_own_provider(void)
{
	char *self = realpath("/proc/self/exe", nullptr), *path;
	const char *users = getenv("FI_PROVIDER_PATH") ?: "";

	if (!self || asprintf(&path, "%s%s%s/" UET_PROVIDER_FROM_BIN, users, *users ? ":" : "",
			      dirname(self)) < 0)
		uet_die("cannot tell where this command is installed: %m");
	setenv("FI_PROVIDER_PATH", path, 1);
	setenv("FI_PROVIDER", "uet", 1);
	free(path);
	free(self);
}

struct fi_info *uet_provider_offers(void)
{
	struct fi_info *hints, *offers;

	add_own_provider();
	/* Our endpoints' counters must not overwrite a job's. */
	unsetenv("FI_UET_STATS_FILE");
	hints = uet_need(fi_allocinfo());
	hints->ep_attr->type = FI_EP_DGRAM;
	hints->caps = FI_MSG;
	if (fi_getinfo(FI_VERSION(1, 17), nullptr, nullptr, 0, hints, &offers))
		uet_die("the provider offers nothing. If no line above says why, libuet-fi.so did "
			"not load from %s; FI_LOG_LEVEL=debug tells more",
			getenv("FI_PROVIDER_PATH"));
	fi_freeinfo(hints);
	return offers;
}

void uet_endpoint_open(struct uet_endpoint *endpoint, struct fi_info *offer)
{
	struct fi_av_attr av_attr = { .type = FI_AV_TABLE };
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_CONTEXT };
	union uet_sockaddr name;
	size_t len = sizeof(name);

	uet_must(fi_fabric(offer->fabric_attr, &endpoint->fabric, nullptr), "fi_fabric");
	uet_must(fi_domain(endpoint->fabric, offer, &endpoint->domain, nullptr), "fi_domain");
	uet_must(fi_av_open(endpoint->domain, &av_attr, &endpoint->av, nullptr), "fi_av_open");
	uet_must(fi_cq_open(endpoint->domain, &cq_attr, &endpoint->cq, nullptr), "fi_cq_open");
	uet_must(fi_endpoint(endpoint->domain, offer, &endpoint->ep, nullptr), "fi_endpoint");
	uet_must(fi_ep_bind(endpoint->ep, &endpoint->av->fid, 0), "fi_ep_bind");
	uet_must(fi_ep_bind(endpoint->ep, &endpoint->cq->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
	uet_must(fi_enable(endpoint->ep), "fi_enable");
	uet_must(fi_getname(&endpoint->ep->fid, &name, &len), "fi_getname");
	if (!uet_addr_from_sockaddr(&endpoint->addr, &name, len))
		uet_die("the endpoint has no IP address");
	uet_must(fi_open_ops(&endpoint->ep->fid, FI_UET_COUNTER_OPS, 0,
			     (void **)&endpoint->counters, nullptr),
		 "fi_open_ops");
	endpoint->backend = endpoint->counters->backend(endpoint->ep);
}

void uet_endpoint_close(struct uet_endpoint *endpoint)
{
	fi_close(&endpoint->ep->fid);
	fi_close(&endpoint->cq->fid);
	fi_close(&endpoint->av->fid);
	fi_close(&endpoint->domain->fid);
	fi_close(&endpoint->fabric->fid);
}
