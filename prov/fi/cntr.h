/* SPDX-License-Identifier: BSD-2-Clause */
/* Counters of completed operations. Reading one makes progress. */
#pragma once

#include "prov/fi/domain.h"
#include "prov/fi/waitable.h"

struct uet_cntr {
	struct uet_object object;
	struct fid_cntr fid;
	struct uet_progress *progress;
	struct uet_tally tally;
	/*
	 * The failures that the application knows of. Any other ends a wait, even one that the
	 * background thread counted just before the wait began.
	 */
	uint64_t failures_told;
	struct uet_waitable waitable;
};

static inline struct uet_cntr *uet_cntr_of(struct uet_object *object)
{
	return uet_container_of(object, struct uet_cntr, object);
}

/* Lets go of the counter that an endpoint or a region held for @tally, which may be NULL. */
static inline void uet_cntr_release(struct uet_tally *tally)
{
	if (tally)
		uet_object_release(&uet_container_of(tally, struct uet_cntr, tally)->object);
}

int uet_cntr_open(struct fid_domain *domain_fid, struct fi_cntr_attr *attr,
		  struct fid_cntr **opened, void *context);
