/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/waitable.h"

#include "prov/fi/cntr.h"
#include "prov/fi/cq.h"
#include "prov/fi/eq.h"
#include "prov/fi/waitset.h"

int uet_waitable_init(struct uet_waitable *waitable, uet_ready_fn *ready, enum fi_wait_obj kind,
		      struct fid_wait *set_fid)
{
	struct uet_object *set = nullptr;

	if (kind == FI_WAIT_MUTEX_COND || kind > FI_WAIT_POLLFD)
		return -FI_ENOSYS;
	if (kind == FI_WAIT_SET) {
		set = uet_object_of((struct fid *)set_fid, FI_CLASS_WAIT);
		if (!set)
			return -FI_EINVAL;
	}
	*waitable = (struct uet_waitable){ .ready = ready,
					   .kind = kind == FI_WAIT_UNSPEC ? FI_WAIT_FD : kind,
					   .bell = &waitable->own_bell };
	uet_bell_init(&waitable->own_bell);
	if (set)
		uet_waitset_add(uet_container_of(set, struct uet_waitset, object), waitable);
	return 0;
}

void uet_waitable_fini(struct uet_waitable *waitable)
{
	if (waitable->set)
		uet_waitset_remove(waitable->set, waitable);
	uet_bell_fini(&waitable->own_bell);
}

struct uet_waitable *uet_waitable_of(struct fid *fid)
{
	if (uet_object_of(fid, FI_CLASS_CQ))
		return &uet_container_of(fid, struct uet_cq, fid.fid)->waitable;
	if (uet_object_of(fid, FI_CLASS_CNTR))
		return &uet_container_of(fid, struct uet_cntr, fid.fid)->waitable;
	if (uet_object_of(fid, FI_CLASS_EQ))
		return &uet_container_of(fid, struct uet_eq, fid.fid)->waitable;
	if (uet_object_of(fid, FI_CLASS_WAIT))
		return &uet_container_of(fid, struct uet_waitset, fid.fid)->waitable;
	return nullptr;
}

static int get_pollfd(int fd, struct fi_wait_pollfd *fds)
{
	bool fits = fds->nfds >= 1;

	fds->change_index = 1;
	fds->nfds = 1;
	if (!fits)
		return -FI_ETOOSMALL;
	fds->fd[0] = (struct pollfd){ .fd = fd, .events = POLLIN };
	return 0;
}

static int get_wait(struct uet_waitable *waitable, enum fi_wait_obj kind, void *arg)
{
	int fd;

	if (kind != FI_WAIT_FD && kind != FI_WAIT_POLLFD)
		return -FI_ENODATA;
	fd = uet_bell_fd(waitable->bell);
	if (fd < 0)
		return fd;
	if (kind == FI_WAIT_POLLFD)
		return get_pollfd(fd, arg);
	*(int *)arg = fd;
	return 0;
}

int uet_waitable_control(struct fid *fid, int command, void *arg)
{
	struct uet_waitable *waitable = uet_waitable_of(fid);
	enum fi_wait_obj kind = waitable->set ? waitable->set->waitable.kind : waitable->kind;

	switch (command) {
	case FI_GETWAIT:
		return get_wait(waitable, kind, arg);
	case FI_GETWAITOBJ:
		*(enum fi_wait_obj *)arg = kind;
		return 0;
	default:
		return -FI_ENOSYS;
	}
}

int uet_trywait(struct fid_fabric *fabric, struct fid **fids, int count)
{
	/* Members of a wait set share a bell, so none is reset once another has been checked. */
	for (int i = 0; i < count; i++) {
		struct uet_waitable *waitable = uet_waitable_of(fids[i]);

		if (!waitable || waitable->kind == FI_WAIT_NONE)
			return -FI_EINVAL;
		if (uet_object_inherited(uet_object_of(fids[i], fids[i]->fclass)))
			return -FI_EOPBADSTATE;
		uet_bell_reset(waitable->bell);
	}
	for (int i = 0; i < count; i++) {
		struct uet_waitable *waitable = uet_waitable_of(fids[i]);

		if (waitable->ready(waitable, &waitable->seen, true))
			return -FI_EAGAIN;
	}
	return 0;
}
