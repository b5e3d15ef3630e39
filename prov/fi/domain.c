/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/domain.h"

#include "common/report.h"
#include "prov/fi/av.h"
#include "prov/fi/calls.h"
#include "prov/fi/cntr.h"
#include "prov/fi/cq.h"
#include "prov/fi/ep.h"
#include "prov/fi/eq.h"
#include "prov/fi/info.h"
#include "prov/fi/job.h"
#include "prov/fi/mr.h"
#include "prov/fi/name.h"
#include "prov/fi/pollset.h"
#include "prov/fi/provider.h"
#include "prov/fi/unsupported.h"

#include <stdlib.h>

static void domain_destroy(struct uet_object *object)
{
	struct uet_domain *domain = uet_domain_of(object);

	uet_provider_untrack(&domain->link);
	uet_progress_destroy(domain->progress);
	uet_hash_fini(&domain->regions);
	if (domain->eq)
		uet_object_release(&domain->eq->object);
	free(domain);
}

static int domain_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct uet_domain *domain = uet_container_of(fid, struct uet_domain, fid.fid);
	int ret;

	if (flags & ~FI_REG_MR)
		return -FI_EBADFLAGS;
	uet_progress_lock(domain->progress);
	ret = uet_eq_bind(domain->object.parent, other, &domain->eq);
	if (!ret)
		domain->reports_registration = flags & FI_REG_MR;
	uet_progress_unlock(domain->progress);
	return ret;
}

static int domain_control(struct fid *fid, int command, void *arg)
{
	switch (command) {
	case FI_MAP_RAW_MR:
		return uet_mr_map_raw(arg);
	case FI_UNMAP_KEY:
		return 0;
	default:
		return -FI_ENOSYS;
	}
}

static struct fi_ops fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = uet_object_close,
	.bind = domain_bind,
	.control = domain_control,
	.ops_open = uet_no_ops_open,
};

static struct fi_ops_domain domain_ops = {
	.size = sizeof(struct fi_ops_domain),
	.av_open = uet_av_open,
	.cq_open = uet_cq_open,
	.endpoint = uet_ep_open,
	.scalable_ep = uet_no_scalable_ep,
	.cntr_open = uet_cntr_open,
	.poll_open = uet_pollset_open,
	.stx_ctx = uet_no_stx_ctx,
	.srx_ctx = uet_no_srx_ctx,
	.query_atomic = uet_query_atomic,
	.query_collective = uet_no_query_collective,
};

static bool has_source(const struct fi_info *info, const struct uet_iface *iface)
{
	struct uet_addr source;

	return !info->src_addr ||
	       (uet_addr_from_sockaddr(&source, info->src_addr, info->src_addrlen) &&
		(uet_ip_is_wildcard(&source.ip) || uet_ip_equal(&source.ip, &iface->ip)));
}

static int find_iface(const struct uet_fabric *fabric, const struct fi_info *info,
		      struct uet_iface *found)
{
	struct uet_iface *ifaces;
	int count = uet_settings_ifaces(&fabric->settings, &ifaces), i = 0;

	if (count < 0)
		return count;
	while (i < count &&
	       !(uet_info_names_iface(info, &ifaces[i]) && has_source(info, &ifaces[i])))
		i++;
	if (i < count)
		*found = ifaces[i];
	else
		uet_report("no usable interface is %s on %s with the requested address",
			   info->domain_attr->name ? info->domain_attr->name : "up", fabric->name);
	free(ifaces);
	return i < count ? 0 : -FI_ENODEV;
}

int uet_domain_open(struct fid_fabric *fabric_fid, struct fi_info *info, struct fid_domain **opened,
		    void *context)
{
	struct uet_fabric *fabric = uet_fabric_from(fabric_fid);
	struct uet_domain *domain;
	int ret;

	if (!info || !info->domain_attr || !uet_auth_key_suits(info->domain_attr->auth_key_size))
		return -FI_EINVAL;
	domain = calloc(1, sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;
	ret = find_iface(fabric, info, &domain->iface);
	if (!ret)
		ret = uet_progress_create(&domain->progress);
	if (ret) {
		free(domain);
		return ret;
	}
	domain->settings = &fabric->settings;
	domain->mr_mode = info->domain_attr->mr_mode;
	domain->tclass = info->domain_attr->tclass;
	domain->job_id =
		uet_auth_key_job_id(info->domain_attr->auth_key, info->domain_attr->auth_key_size,
				    fabric->settings.job_id);
	uet_hash_init(&domain->regions);
	domain->fid.ops = &domain_ops;
	domain->fid.mr = &uet_mr_ops;
	uet_object_init(&domain->object, &fabric->object,
			(struct fid){ FI_CLASS_DOMAIN, context, &fid_ops }, domain_destroy);
	uet_provider_track_domain(domain);
	*opened = &domain->fid;
	return 0;
}
