/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/pollset.h"

#include "prov/fi/domain.h"
#include "prov/fi/unsupported.h"
#include "prov/fi/waitable.h"

#include <stdlib.h>

struct member {
	struct uet_list link;
	struct uet_object *object;
	struct uet_waitable *waitable;
	uint64_t seen;
};

struct pollset {
	struct uet_object object;
	struct fid_poll fid;
	pthread_mutex_t lock; /* of @members; taken before their locks */
	struct uet_list members;
};

static struct pollset *pollset_from(struct fid_poll *fid)
{
	return uet_container_of(fid, struct pollset, fid);
}

static struct member *find_member(struct pollset *set, const struct fid *fid)
{
	uet_list_for_each (member, &set->members, struct member, link)
		if (uet_object_fid(member->object) == fid)
			return member;
	return nullptr;
}

static void drop_member(struct member *member)
{
	uet_list_remove(&member->link);
	uet_object_release(member->object);
	free(member);
}

static int pollset_poll(struct fid_poll *fid, void **contexts, int count)
{
	struct pollset *set = pollset_from(fid);
	struct uet_list *last = nullptr;
	int found = 0;

	if (uet_object_inherited(&set->object))
		return -FI_EOPBADSTATE;
	pthread_mutex_lock(&set->lock);
	uet_list_for_each (member, &set->members, struct member, link) {
		if (found < count &&
		    member->waitable->ready(member->waitable, &member->seen, false)) {
			contexts[found++] = uet_object_fid(member->object)->context;
			last = &member->link;
		}
	}
	/* The next call starts after the last one reported, so that a small @count starves none. */
	if (last) {
		uet_list_remove(&set->members);
		uet_list_insert_after(last, &set->members);
	}
	pthread_mutex_unlock(&set->lock);
	return found;
}

static int add_member(struct pollset *set, struct fid *fid, struct uet_waitable *waitable)
{
	struct member *member;

	if (find_member(set, fid))
		return -FI_EALREADY;
	member = malloc(sizeof(*member));
	if (!member)
		return -FI_ENOMEM;
	*member =
		(struct member){ .object = uet_object_of(fid, fid->fclass), .waitable = waitable };
	uet_object_hold(member->object);
	uet_list_append(&set->members, &member->link);
	return 0;
}

static int pollset_add(struct fid_poll *fid, struct fid *member_fid, uint64_t flags)
{
	struct pollset *set = pollset_from(fid);
	struct uet_waitable *waitable = uet_waitable_of(member_fid);
	int ret;

	if (flags)
		return -FI_EBADFLAGS;
	if (!waitable)
		return -FI_EINVAL;
	pthread_mutex_lock(&set->lock);
	ret = add_member(set, member_fid, waitable);
	pthread_mutex_unlock(&set->lock);
	return ret;
}

static int pollset_del(struct fid_poll *fid, struct fid *member_fid, uint64_t flags)
{
	struct pollset *set = pollset_from(fid);
	struct member *member;
	int ret = -FI_ENOENT;

	pthread_mutex_lock(&set->lock);
	member = find_member(set, member_fid);
	if (member) {
		drop_member(member);
		ret = 0;
	}
	pthread_mutex_unlock(&set->lock);
	return ret;
}

static void pollset_destroy(struct uet_object *object)
{
	struct pollset *set = uet_container_of(object, struct pollset, object);

	uet_list_for_each (member, &set->members, struct member, link)
		drop_member(member);
	pthread_mutex_destroy(&set->lock);
	free(set);
}

static struct fi_ops fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = uet_object_close,
	.bind = uet_no_bind,
	.control = uet_no_control,
	.ops_open = uet_no_ops_open,
};

static struct fi_ops_poll poll_ops = {
	.size = sizeof(struct fi_ops_poll),
	.poll = pollset_poll,
	.poll_add = pollset_add,
	.poll_del = pollset_del,
};

int uet_pollset_open(struct fid_domain *domain_fid, struct fi_poll_attr *attr,
		     struct fid_poll **opened)
{
	struct pollset *set;

	if (attr && attr->flags)
		return -FI_EBADFLAGS;
	set = calloc(1, sizeof(*set));
	if (!set)
		return -FI_ENOMEM;
	pthread_mutex_init(&set->lock, nullptr);
	uet_list_init(&set->members);
	set->fid.ops = &poll_ops;
	uet_object_init(&set->object, &uet_domain_from(domain_fid)->object,
			(struct fid){ FI_CLASS_POLL, nullptr, &fid_ops }, pollset_destroy);
	*opened = &set->fid;
	return 0;
}
