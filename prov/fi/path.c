/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/path.h"

#include "prov/fi/av.h"
#include "prov/fi/ep.h"

/* Holds the lock if it returns 0. */
static int enter(struct uet_ep *ep)
{
	if (uet_object_inherited(&ep->handle.object) || !ep->enabled)
		return -FI_EOPBADSTATE;
	if (ep->offer.type != FI_EP_DGRAM)
		return -FI_EOPNOTSUPP;
	uet_progress_lock(ep->progress);
	return 0;
}

/* The caller may never read a queue, and its tap should not wait for the thread to notice that. */
static int leave(struct uet_ep *ep, int result)
{
	uet_progress_hand_over(ep->progress);
	uet_progress_unlock(ep->progress);
	return result;
}

static int path_limits(struct fid_ep *fid, fi_addr_t dest, struct fi_uet_path_limits *limits)
{
	struct uet_ep *ep = uet_handle_of(fid)->ep;
	const struct uet_addr *to;
	int ret = enter(ep);

	if (ret)
		return ret;
	to = uet_av_addr(ep->av, dest);
	return leave(ep, to ? uet_engine_path_limits(ep->engine, to, limits) : -FI_EINVAL);
}

static uint16_t path_port(struct fid_ep *fid, unsigned int path)
{
	return uet_engine_path_port(uet_handle_of(fid)->ep->engine, path);
}

static int path_send(struct fid_ep *fid, fi_addr_t dest, unsigned int path,
		     const struct iovec *datagrams, size_t count)
{
	struct uet_ep *ep = uet_handle_of(fid)->ep;
	const struct uet_addr *to;
	int ret = ep->tx.cq ? enter(ep) : -FI_EOPBADSTATE;

	if (ret)
		return ret;
	to = uet_av_addr(ep->av, dest);
	return leave(ep, to ? uet_engine_send_on_path(ep->engine, to, path, datagrams, count)
			    : -FI_EINVAL);
}

static int path_tap(struct fid_ep *fid, fi_uet_tap_fn *tap, void *context)
{
	struct uet_ep *ep = uet_handle_of(fid)->ep;
	int ret = enter(ep);

	if (ret)
		return ret;
	uet_engine_tap(ep->engine, tap, context);
	return leave(ep, 0);
}

struct fi_uet_path_ops uet_path_ops = {
	.size = sizeof(struct fi_uet_path_ops),
	.limits = path_limits,
	.port = path_port,
	.send = path_send,
	.tap = path_tap,
};
