/* SPDX-License-Identifier: BSD-2-Clause */
/* What completion queues, counters, event queues and wait sets share: they can be waited for. */
#pragma once

#include "common/list.h"
#include "prov/fi/bell.h"
#include "prov/fi/object.h"

#include <rdma/fi_eq.h>

struct uet_waitable;
struct uet_waitset;

/*
 * Makes progress, and says whether there is anything to read. A change that leaves nothing to
 * read, as of a counter, counts once for each observer: *@seen is its mark, which starts as 0.
 * @will_sleep is as for uet_bell_await(). Takes the object's lock.
 */
typedef bool uet_ready_fn(struct uet_waitable *waitable, uint64_t *seen, bool will_sleep);

struct uet_waitable {
	uet_ready_fn *ready;
	enum fi_wait_obj kind;
	uint64_t seen;	       /* the mark of fi_trywait() and fi_wait() */
	struct uet_bell *bell; /* its wait set's, or else its own */
	struct uet_bell own_bell;
	struct uet_waitset *set;
	struct uet_list set_link;
};

/* With FI_WAIT_SET, other threads may call @ready from then on. */
[[nodiscard]] int uet_waitable_init(struct uet_waitable *waitable, uet_ready_fn *ready,
				    enum fi_wait_obj kind, struct fid_wait *set_fid);
void uet_waitable_fini(struct uet_waitable *waitable);

/* NULL unless @fid is one of our four kinds. */
struct uet_waitable *uet_waitable_of(struct fid *fid);

/* The control call of all four: FI_GETWAIT and FI_GETWAITOBJ. */
int uet_waitable_control(struct fid *fid, int command, void *arg);

int uet_trywait(struct fid_fabric *fabric, struct fid **fids, int count);
