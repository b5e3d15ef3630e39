/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/object.h"

void uet_object_init(struct uet_object *object, struct uet_object *parent, struct fid fid,
		     void (*destroy)(struct uet_object *object))
{
	object->parent = parent;
	object->destroy = destroy;
	object->fork_generation = uet_fork_generation();
	*uet_object_fid(object) = fid;
	if (parent)
		uet_object_hold(parent);
}

struct uet_object *uet_object_of(struct fid *fid, size_t fclass)
{
	if (!fid || fid->fclass != fclass || fid->ops->close != uet_object_close)
		return nullptr;
	return (struct uet_object *)fid - 1;
}

int uet_object_child(const struct uet_object *parent, struct fid *fid, size_t fclass,
		     struct uet_object **child)
{
	*child = uet_object_of(fid, fclass);
	if (!*child)
		return -FI_EINVAL;
	return (*child)->parent == parent ? 0 : -FI_EDOMAIN;
}

int uet_object_close(struct fid *fid)
{
	struct uet_object *object = (struct uet_object *)fid - 1, *parent = object->parent;

	if (uet_object_inherited(object))
		return 0;
	if (object->users)
		return -FI_EBUSY;
	object->destroy(object);
	if (parent)
		uet_object_release(parent);
	return 0;
}
