/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/waitset.h"

#include "prov/fi/fabric.h"
#include "prov/fi/unsupported.h"

#include <stdlib.h>

void uet_waitset_add(struct uet_waitset *set, struct uet_waitable *member)
{
	uet_object_hold(&set->object);
	member->set = set;
	member->bell = set->waitable.bell;
	pthread_mutex_lock(&set->lock);
	uet_list_append(&set->members, &member->set_link);
	pthread_mutex_unlock(&set->lock);
	/* Whoever is asleep has yet to ask the newcomer to ring. */
	uet_bell_ring(member->bell);
}

void uet_waitset_remove(struct uet_waitset *set, struct uet_waitable *member)
{
	pthread_mutex_lock(&set->lock);
	uet_list_remove(&member->set_link);
	pthread_mutex_unlock(&set->lock);
	uet_object_release(&set->object);
}

static bool any_member_ready(void *arg, bool will_sleep)
{
	struct uet_waitset *set = arg;
	bool ready = false;

	pthread_mutex_lock(&set->lock);
	uet_list_for_each (member, &set->members, struct uet_waitable, set_link)
		ready |= member->ready(member, &member->seen, will_sleep && !ready);
	pthread_mutex_unlock(&set->lock);
	return ready;
}

static bool waitset_ready(struct uet_waitable *waitable, uint64_t *seen, bool will_sleep)
{
	return any_member_ready(uet_container_of(waitable, struct uet_waitset, waitable),
				will_sleep);
}

static int waitset_wait(struct fid_wait *fid, int timeout_ms)
{
	struct uet_waitset *set = uet_container_of(fid, struct uet_waitset, fid);

	if (uet_object_inherited(&set->object))
		return -FI_EOPBADSTATE;
	return uet_bell_await(set->waitable.bell, timeout_ms, any_member_ready, set)
		       ? 0
		       : -FI_ETIMEDOUT;
}

static void waitset_destroy(struct uet_object *object)
{
	struct uet_waitset *set = uet_container_of(object, struct uet_waitset, object);

	uet_waitable_fini(&set->waitable);
	pthread_mutex_destroy(&set->lock);
	free(set);
}

static struct fi_ops fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = uet_object_close,
	.bind = uet_no_bind,
	.control = uet_waitable_control,
	.ops_open = uet_no_ops_open,
};

static struct fi_ops_wait wait_ops = {
	.size = sizeof(struct fi_ops_wait),
	.wait = waitset_wait,
};

int uet_waitset_open(struct fid_fabric *fabric_fid, struct fi_wait_attr *attr,
		     struct fid_wait **opened)
{
	struct uet_waitset *set;
	int ret;

	if (!attr || attr->wait_obj == FI_WAIT_NONE)
		return -FI_EINVAL;
	if (attr->flags)
		return -FI_EBADFLAGS;
	set = calloc(1, sizeof(*set));
	if (!set)
		return -FI_ENOMEM;
	ret = uet_waitable_init(&set->waitable, waitset_ready, attr->wait_obj, nullptr);
	if (ret) {
		free(set);
		return ret;
	}
	pthread_mutex_init(&set->lock, nullptr);
	uet_list_init(&set->members);
	set->fid.ops = &wait_ops;
	uet_object_init(&set->object, &uet_fabric_from(fabric_fid)->object,
			(struct fid){ FI_CLASS_WAIT, nullptr, &fid_ops }, waitset_destroy);
	*opened = &set->fid;
	return 0;
}
