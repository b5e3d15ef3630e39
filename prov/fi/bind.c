/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/bind.h"

#include "prov/fi/cntr.h"

static const uint64_t tally_flags[UET_TALLY_KINDS] = {
	[UET_TALLY_SEND] = FI_SEND,
	[UET_TALLY_RECV] = FI_RECV,
	[UET_TALLY_WRITE] = FI_WRITE,
	[UET_TALLY_READ] = FI_READ,
	[UET_TALLY_REMOTE_WRITE] = FI_REMOTE_WRITE,
	[UET_TALLY_REMOTE_READ] = FI_REMOTE_READ,
};

static int bind_av(struct uet_ep *ep, struct uet_object *av)
{
	if (ep->av)
		return -FI_EINVAL;
	uet_object_hold(av);
	ep->av = uet_container_of(av, struct uet_av, object);
	return 0;
}

static void bind_side(struct uet_ep_side *side, struct uet_object *cq, uint64_t flags)
{
	uet_object_hold(cq);
	side->cq = uet_container_of(cq, struct uet_cq, object);
	side->forced_flags = flags & FI_SELECTIVE_COMPLETION ? 0 : FI_COMPLETION;
}

static int bind_cq(struct uet_ep *ep, struct uet_object *cq, uint64_t flags)
{
	if (flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION) ||
	    !(flags & (FI_TRANSMIT | FI_RECV)))
		return -FI_EBADFLAGS;
	if ((flags & FI_TRANSMIT && ep->tx.cq) || (flags & FI_RECV && ep->rx.cq))
		return -FI_EINVAL;
	if (flags & FI_TRANSMIT)
		bind_side(&ep->tx, cq, flags);
	if (flags & FI_RECV)
		bind_side(&ep->rx, cq, flags);
	return 0;
}

static uint64_t counted_events(const struct uet_ep *ep)
{
	uint64_t events = 0;

	for (size_t kind = 0; kind < UET_TALLY_KINDS; kind++)
		if (ep->outputs.tallies[kind])
			events |= tally_flags[kind];
	return events;
}

static int bind_cntr(struct uet_ep *ep, struct uet_object *cntr, uint64_t flags)
{
	if (flags & ~(FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE))
		return -FI_EBADFLAGS;
	if (flags & counted_events(ep))
		return -FI_EINVAL;
	for (size_t kind = 0; kind < UET_TALLY_KINDS; kind++) {
		if (flags & tally_flags[kind]) {
			uet_object_hold(cntr);
			ep->outputs.tallies[kind] = &uet_cntr_of(cntr)->tally;
		}
	}
	return 0;
}

int uet_ep_bind(struct uet_ep *ep, struct fid *other, uint64_t flags)
{
	struct uet_object *object;
	int ret;

	if (ep->enabled)
		return -FI_EOPBADSTATE;
	/* An endpoint without connections has no events, so there is nothing to keep. */
	if (uet_object_of(other, FI_CLASS_EQ))
		return 0;
	ret = other ? uet_object_child(&ep->domain->object, other, other->fclass, &object)
		    : -FI_EINVAL;
	if (ret)
		return ret;
	switch (other->fclass) {
	case FI_CLASS_AV:
		return bind_av(ep, object);
	case FI_CLASS_CQ:
		return bind_cq(ep, object, flags);
	case FI_CLASS_CNTR:
		return bind_cntr(ep, object, flags);
	default:
		return -FI_EINVAL;
	}
}

/* Whether each direction that the endpoint can use has a queue or a counter to report to. */
static bool has_outputs(const struct uet_ep *ep)
{
	const uint64_t transmits = FI_SEND | FI_READ | FI_WRITE, counted = counted_events(ep);

	return (!(ep->caps & transmits) || ep->tx.cq || counted & transmits) &&
	       (!(ep->caps & FI_RECV) || ep->rx.cq || counted & FI_RECV);
}

static bool join(const struct uet_ep *ep, struct uet_cq *cq, struct uet_completions **queue)
{
	if (cq && !*queue)
		*queue = uet_cq_join(cq, ep->caps & (FI_SOURCE | FI_SOURCE_ERR) ? ep->av : nullptr,
				     ep->caps & FI_SOURCE_ERR);
	return !cq || *queue;
}

int uet_ep_enable(struct uet_ep *ep)
{
	int ret;

	if (ep->enabled)
		return 0;
	if (!ep->av)
		return -FI_ENOAV;
	if (!has_outputs(ep))
		return -FI_ENOCQ;
	if (!join(ep, ep->tx.cq, &ep->outputs.tx) || !join(ep, ep->rx.cq, &ep->outputs.rx))
		return -FI_ENOMEM;
	uet_engine_start(ep->engine, &ep->outputs);
	ret = uet_progress_attach(ep->progress, ep->engine);
	ep->enabled = !ret;
	return ret;
}

void uet_ep_unbind(struct uet_ep *ep)
{
	uet_cq_leave(ep->outputs.tx);
	uet_cq_leave(ep->outputs.rx);
	if (ep->tx.cq)
		uet_object_release(&ep->tx.cq->object);
	if (ep->rx.cq)
		uet_object_release(&ep->rx.cq->object);
	if (ep->av)
		uet_object_release(&ep->av->object);
	for (size_t kind = 0; kind < UET_TALLY_KINDS; kind++)
		uet_cntr_release(ep->outputs.tallies[kind]);
}
