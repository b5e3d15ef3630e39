/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/ep.h"

#include "prov/fi/bind.h"
#include "prov/fi/calls.h"
#include "prov/fi/control.h"
#include "prov/fi/job.h"
#include "prov/fi/name.h"
#include "prov/fi/path.h"
#include "prov/fi/provider.h"
#include "prov/fi/stats.h"
#include "prov/fi/unsupported.h"

#include <stdlib.h>
#include <sys/random.h>

#define DEFAULT_MIN_MULTI_RECV 64

static struct uet_handle *handle_from(struct fid *fid)
{
	return uet_container_of(fid, struct uet_handle, fid.fid);
}

/* A wildcard, or no name at all, means the domain's address. */
static int read_local(const struct uet_domain *domain, const void *name, size_t len,
		      struct uet_addr *local)
{
	struct uet_addr asked = { .ip = domain->iface.ip };

	if (name && !uet_addr_from_sockaddr(&asked, name, len))
		return -FI_EINVAL;
	if (!uet_ip_same_family(&asked.ip, &domain->iface.ip))
		return -FI_EINVAL;
	*local = (struct uet_addr){ .ip = uet_ip_is_wildcard(&asked.ip) ? domain->iface.ip
									: asked.ip,
				    .port = asked.port };
	return 0;
}

/* Gives the endpoint an engine at @local, in place of any that it has. */
static int move_to(struct uet_ep *ep, const struct uet_addr *local)
{
	struct uet_engine_config config = ep->config;
	struct uet_engine *engine;
	int ret;

	if (ep->engine && uet_addr_same_port(local, uet_engine_addr(ep->engine)))
		return 0;
	config.local = *local;
	if (getentropy(&config.seed, sizeof(config.seed)))
		return -errno;
	ret = uet_engine_create(&config, &engine);
	if (ret)
		return ret;
	if (ep->engine)
		uet_engine_destroy(ep->engine);
	ep->engine = engine;
	return 0;
}

static int ep_setname(fid_t fid, void *name, size_t len)
{
	struct uet_ep *ep = handle_from(fid)->ep;
	struct uet_addr local;
	int ret = read_local(ep->domain, name, len, &local);

	if (ret)
		return ret;
	uet_progress_lock(ep->progress);
	ret = ep->enabled ? -FI_EOPBADSTATE : move_to(ep, &local);
	uet_progress_unlock(ep->progress);
	return ret;
}

static int ep_getname(fid_t fid, void *name, size_t *len)
{
	size_t room = name ? *len : 0;

	uet_name_export(uet_engine_addr(handle_from(fid)->ep->engine), name, len);
	return room < *len ? -FI_ETOOSMALL : 0;
}

static ssize_t ep_cancel(fid_t fid, void *context)
{
	struct uet_ep *ep = handle_from(fid)->ep;

	if (uet_object_inherited(&ep->handle.object))
		return -FI_EOPBADSTATE;
	uet_progress_lock(ep->progress);
	if (ep->enabled)
		uet_engine_cancel(ep->engine, context);
	uet_progress_unlock(ep->progress);
	return 0;
}

static int ep_getopt(fid_t fid, int level, int option, void *value, size_t *len)
{
	struct uet_ep *ep = handle_from(fid)->ep;
	size_t room = *len;

	if (level != FI_OPT_ENDPOINT || option != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	*len = sizeof(ep->min_multi_recv);
	if (room < *len)
		return -FI_ETOOSMALL;
	uet_progress_lock(ep->progress);
	memcpy(value, &ep->min_multi_recv, *len);
	uet_progress_unlock(ep->progress);
	return 0;
}

static int ep_setopt(fid_t fid, int level, int option, const void *value, size_t len)
{
	struct uet_ep *ep = handle_from(fid)->ep;

	if (level != FI_OPT_ENDPOINT || option != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	if (len != sizeof(ep->min_multi_recv))
		return -FI_EINVAL;
	uet_progress_lock(ep->progress);
	memcpy(&ep->min_multi_recv, value, len);
	uet_progress_unlock(ep->progress);
	return 0;
}

/* The defaults of the one direction that @flags names, or NULL. */
static uint64_t *op_flags_for(struct uet_handle *handle, uint64_t flags)
{
	switch (flags & (FI_TRANSMIT | FI_RECV)) {
	case FI_TRANSMIT:
		return &handle->tx_op_flags;
	case FI_RECV:
		return &handle->rx_op_flags;
	default:
		return nullptr;
	}
}

static int get_op_flags(struct uet_handle *handle, uint64_t *flags)
{
	const uint64_t *defaults = op_flags_for(handle, *flags);

	if (!defaults)
		return -FI_EINVAL;
	*flags = *defaults;
	return 0;
}

static int set_op_flags(struct uet_handle *handle, uint64_t flags)
{
	uint64_t *defaults = op_flags_for(handle, flags);
	uint64_t allowed = flags & FI_TRANSMIT ? handle->ep->offer.tx_flags : UET_RX_OP_FLAGS;

	flags &= ~(FI_TRANSMIT | FI_RECV);
	if (!defaults)
		return -FI_EINVAL;
	if (flags & ~allowed)
		return -FI_EBADFLAGS;
	*defaults = flags;
	return 0;
}

static void alias_destroy(struct uet_object *object)
{
	free(uet_container_of(object, struct uet_handle, object));
}

static int open_alias(const struct uet_handle *original, const struct fi_alias *request)
{
	struct uet_handle *alias = malloc(sizeof(*alias));
	int ret;

	if (!alias)
		return -FI_ENOMEM;
	*alias = (struct uet_handle){ .fid = original->fid,
				      .ep = original->ep,
				      .tx_op_flags = original->tx_op_flags,
				      .rx_op_flags = original->rx_op_flags };
	ret = set_op_flags(alias, request->flags);
	if (ret) {
		free(alias);
		return ret;
	}
	uet_object_init(&alias->object, &original->ep->handle.object, original->fid.fid,
			alias_destroy);
	*request->fid = &alias->fid.fid;
	return 0;
}

static int control_locked(struct uet_handle *handle, int command, void *arg)
{
	switch (command) {
	case FI_ENABLE:
		return uet_ep_enable(handle->ep);
	case FI_GETOPSFLAG:
		return get_op_flags(handle, arg);
	case FI_SETOPSFLAG:
		return set_op_flags(handle, *(const uint64_t *)arg);
	case FI_ALIAS:
		return open_alias(handle, arg);
	default:
		return -FI_ENOSYS;
	}
}

static int ep_control(struct fid *fid, int command, void *arg)
{
	struct uet_handle *handle = handle_from(fid);
	int ret;

	uet_progress_lock(handle->ep->progress);
	ret = control_locked(handle, command, arg);
	uet_progress_unlock(handle->ep->progress);
	return ret;
}

static int ep_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct uet_ep *ep = handle_from(fid)->ep;
	int ret;

	uet_progress_lock(ep->progress);
	ret = uet_ep_bind(ep, other, flags);
	uet_progress_unlock(ep->progress);
	return ret;
}

static int ep_ops_open(struct fid *fid, const char *name, uint64_t flags, void **ops, void *context)
{
	static const struct {
		const char *name;
		void *ops;
	} extensions[] = { { FI_UET_COUNTER_OPS, &uet_counter_ops },
			   { FI_UET_CONTROL_OPS, &uet_control_ops },
			   { FI_UET_PATH_OPS, &uet_path_ops } };

	for (size_t i = 0; name && i < UET_ARRAY_SIZE(extensions); i++) {
		if (strcmp(name, extensions[i].name) != 0)
			continue;
		if (flags)
			return -FI_EBADFLAGS;
		*ops = extensions[i].ops;
		return 0;
	}
	return -FI_ENOSYS;
}

static void ep_destroy(struct uet_object *object)
{
	struct uet_ep *ep = uet_container_of(object, struct uet_ep, handle.object);

	uet_provider_untrack(&ep->link);
	uet_progress_lock(ep->progress);
	if (ep->enabled)
		uet_progress_retire(ep->progress, ep->engine);
	uet_stats_record(ep->domain->settings, ep->engine);
	uet_engine_destroy(ep->engine);
	uet_ep_unbind(ep);
	uet_progress_unlock(ep->progress);
	free(ep);
}

static struct fi_ops fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = uet_object_close,
	.bind = ep_bind,
	.control = ep_control,
	.ops_open = ep_ops_open,
};

static struct fi_ops_ep ep_ops = {
	.size = sizeof(struct fi_ops_ep),
	.cancel = ep_cancel,
	.getopt = ep_getopt,
	.setopt = ep_setopt,
	.tx_ctx = uet_no_tx_ctx,
	.rx_ctx = uet_no_rx_ctx,
	.rx_size_left = uet_no_size_left,
	.tx_size_left = uet_no_size_left,
};

static struct fi_ops_cm cm_ops = {
	.size = sizeof(struct fi_ops_cm),
	.setname = ep_setname,
	.getname = ep_getname,
	.getpeer = uet_no_getpeer,
	.connect = uet_no_connect,
	.listen = uet_no_listen,
	.accept = uet_no_accept,
	.reject = uet_no_reject,
	.shutdown = uet_no_shutdown,
	.join = uet_no_join,
};

static int configure(struct uet_ep *ep, struct uet_domain *domain, const struct fi_info *info)
{
	bool datagram = info->ep_attr && info->ep_attr->type == FI_EP_DGRAM;
	uint32_t tclass =
		info->tx_attr && info->tx_attr->tclass ? info->tx_attr->tclass : domain->tclass;
	int dscp = uet_tclass_dscp(tclass);

	ep->offer =
		uet_offer_for(datagram ? FI_EP_DGRAM : FI_EP_RDM, domain->settings, &domain->iface);
	if (!uet_offer_suits(&ep->offer, info) || dscp < 0)
		return -FI_EINVAL;
	ep->domain = domain;
	ep->progress = domain->progress;
	ep->caps = uet_offer_caps(&ep->offer, info);
	ep->min_multi_recv = DEFAULT_MIN_MULTI_RECV;
	ep->config = (struct uet_engine_config){
		.settings = domain->settings,
		.datagram = datagram,
		.job_id = info->ep_attr ? uet_auth_key_job_id(info->ep_attr->auth_key,
							      info->ep_attr->auth_key_size,
							      domain->job_id)
					: domain->job_id,
		.msg_order = uet_offer_orders(&ep->offer, info),
		.remote_access = ep->caps & (FI_REMOTE_READ | FI_REMOTE_WRITE),
		.regions = &domain->regions,
		.dscp = (uint8_t)dscp,
	};
	ep->handle = (struct uet_handle){
		.fid = { .ops = &ep_ops,
			 .cm = &cm_ops,
			 .msg = &uet_msg_ops,
			 .rma = &uet_rma_ops,
			 .tagged = &uet_tagged_ops,
			 .atomic = &uet_atomic_ops,
			 .collective = &uet_no_collective_ops },
		.ep = ep,
		.tx_op_flags = info->tx_attr ? info->tx_attr->op_flags : 0,
		.rx_op_flags = info->rx_attr ? info->rx_attr->op_flags : 0,
	};
	return 0;
}

int uet_ep_open(struct fid_domain *domain_fid, struct fi_info *info, struct fid_ep **opened,
		void *context)
{
	struct uet_domain *domain = uet_domain_from(domain_fid);
	struct uet_addr local;
	struct uet_ep *ep;
	int ret;

	if (uet_object_inherited(&domain->object))
		return -FI_EOPBADSTATE;
	ret = info ? read_local(domain, info->src_addr, info->src_addrlen, &local) : -FI_EINVAL;
	if (ret)
		return ret;
	ep = calloc(1, sizeof(*ep));
	if (!ep)
		return -FI_ENOMEM;
	ret = configure(ep, domain, info);
	if (!ret)
		ret = move_to(ep, &local);
	if (ret) {
		free(ep);
		return ret;
	}
	uet_object_init(&ep->handle.object, &domain->object,
			(struct fid){ FI_CLASS_EP, context, &fid_ops }, ep_destroy);
	uet_provider_track_ep(ep);
	*opened = &ep->handle.fid;
	return 0;
}
