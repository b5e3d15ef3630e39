/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/control.h"

#include "prov/fi/ep.h"

static int control_abort(struct fid_ep *fid, void *context)
{
	struct uet_ep *ep = uet_handle_of(fid)->ep;

	if (!ep->enabled || uet_object_inherited(&ep->handle.object))
		return -FI_EOPBADSTATE;
	uet_progress_lock(ep->progress);
	uet_engine_abort(ep->engine, context);
	uet_progress_unlock(ep->progress);
	return 0;
}

static int control_silence(struct fid_ep *fid, fi_addr_t peer, uint64_t *silence_ns)
{
	struct uet_ep *ep = uet_handle_of(fid)->ep;
	const struct uet_addr *addr;

	if (!ep->enabled || uet_object_inherited(&ep->handle.object))
		return -FI_EOPBADSTATE;
	uet_progress_lock(ep->progress);
	addr = uet_av_addr(ep->av, peer);
	if (addr)
		*silence_ns = uet_engine_silence_ns(ep->engine, addr);
	uet_progress_unlock(ep->progress);
	return addr ? 0 : -FI_EINVAL;
}

struct fi_uet_control_ops uet_control_ops = {
	.size = sizeof(struct fi_uet_control_ops),
	.abort = control_abort,
	.silence = control_silence,
};
