/* SPDX-License-Identifier: BSD-2-Clause */
/* What every libfabric object of ours has: a parent, a count of users, and one way to close. */
#pragma once

#include "common/fd.h"

#include <rdma/fabric.h>
#include <stdatomic.h>

/* Comes first in each object, directly before its fid. */
struct uet_object {
	struct uet_object *parent; /* is in use for as long as this lives */
	void (*destroy)(struct uet_object *object);
	atomic_uint users; /* children and bindings; it cannot be closed while it has any */
	unsigned int fork_generation;
};

static inline struct fid *uet_object_fid(struct uet_object *object)
{
	return (struct fid *)(object + 1);
}

static inline void uet_object_hold(struct uet_object *object)
{
	object->users++;
}

static inline void uet_object_release(struct uet_object *object)
{
	object->users--;
}

/* In a forked child its descriptors are closed, and its lock may be held by nobody. */
static inline bool uet_object_inherited(const struct uet_object *object)
{
	return object->fork_generation != uet_fork_generation();
}

/* The last step in opening an object, since only closing it undoes this. */
void uet_object_init(struct uet_object *object, struct uet_object *parent, struct fid fid,
		     void (*destroy)(struct uet_object *object));

/* The object behind a fid from the application; NULL unless it is ours, and of @fclass. */
struct uet_object *uet_object_of(struct fid *fid, size_t fclass);

/* As uet_object_of(), for a binding: returns -FI_EINVAL, or -FI_EDOMAIN for another's child. */
[[nodiscard]] int uet_object_child(const struct uet_object *parent, struct fid *fid, size_t fclass,
				   struct uet_object **child);

/* For every object's struct fi_ops. Closing an inherited object succeeds and does nothing. */
int uet_object_close(struct fid *fid);
