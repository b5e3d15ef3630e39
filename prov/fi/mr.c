/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/mr.h"

#include "prov/fi/cntr.h"
#include "prov/fi/eq.h"
#include "prov/fi/offer.h"
#include "prov/fi/unsupported.h"

#include <endian.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <sys/random.h>

#define REMOTE_ACCESS (FI_REMOTE_READ | FI_REMOTE_WRITE)
#define ALL_ACCESS (REMOTE_ACCESS | FI_SEND | FI_RECV | FI_READ | FI_WRITE)

struct mr {
	struct uet_object object;
	struct fid_mr fid;
	struct uet_domain *domain;
	struct uet_region region; /* in the domain's table only if peers have some access */
};

int uet_mr_map_raw(struct fi_mr_map_raw *map)
{
	uint64_t key;

	if (map->flags)
		return -FI_EBADFLAGS;
	if (map->key_size != sizeof(key))
		return -FI_EINVAL;
	memcpy(&key, map->raw_key, sizeof(key));
	*map->key = le64toh(key);
	return 0;
}

static int get_raw(const struct mr *mr, struct fi_mr_raw_attr *attr)
{
	uint64_t key = htole64(mr->region.key);
	bool fits = *attr->key_size >= sizeof(key);

	if (attr->flags)
		return -FI_EBADFLAGS;
	*attr->key_size = sizeof(key);
	if (!fits)
		return -FI_ETOOSMALL;
	memcpy(attr->raw_key, &key, sizeof(key));
	*attr->base_addr = mr->region.base;
	return 0;
}

static int mr_control(struct fid *fid, int command, void *arg)
{
	switch (command) {
	case FI_GET_RAW_MR:
		return get_raw(uet_container_of(fid, struct mr, fid.fid), arg);
	case FI_ENABLE:	 /* it has been from the start */
	case FI_REFRESH: /* it follows the page tables anyway */
		return 0;
	default:
		return -FI_ENOSYS;
	}
}

static int mr_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct mr *mr = uet_container_of(fid, struct mr, fid.fid);
	struct uet_object *cntr;
	int ret = uet_object_child(&mr->domain->object, other, FI_CLASS_CNTR, &cntr);

	if (ret)
		return ret;
	if (flags != FI_REMOTE_WRITE)
		return -FI_EBADFLAGS;
	uet_progress_lock(mr->domain->progress);
	/* A target that keeps no state cannot tell an idempotent write from its duplicate. */
	if (mr->region.tally || mr->region.idempotent) {
		ret = -FI_EINVAL;
	} else {
		uet_object_hold(cntr);
		mr->region.tally = &uet_cntr_of(cntr)->tally;
	}
	uet_progress_unlock(mr->domain->progress);
	return ret;
}

static void mr_destroy(struct uet_object *object)
{
	struct mr *mr = uet_container_of(object, struct mr, object);
	struct uet_domain *domain = mr->domain;

	if (mr->region.access) {
		uet_progress_lock(domain->progress);
		uet_progress_revoke(domain->progress, &domain->regions, &mr->region);
		uet_progress_unlock(domain->progress);
	}
	uet_cntr_release(mr->region.tally);
	free(mr);
}

static struct fi_ops fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = uet_object_close,
	.bind = mr_bind,
	.control = mr_control,
	.ops_open = uet_no_ops_open,
};

static int check(const struct fi_mr_attr *attr, uint64_t flags, bool old_api)
{
	size_t len = 0;

	if (flags & ~(FI_RMA_EVENT | FI_UET_IDEMPOTENT) ||
	    flags == (FI_RMA_EVENT | FI_UET_IDEMPOTENT))
		return -FI_EBADFLAGS;
	if (attr->iov_count > UET_IOV_MAX || (attr->iov_count && !attr->mr_iov) ||
	    attr->access & ~ALL_ACCESS || (!old_api && attr->auth_key_size))
		return -FI_EINVAL;
	for (size_t i = 0; i < attr->iov_count; i++)
		if (ckd_add(&len, len, attr->mr_iov[i].iov_len))
			return -FI_EINVAL;
	return 0;
}

/* Needs the lock. */
static int publish(struct mr *mr, void *context)
{
	struct uet_domain *domain = mr->domain;
	const struct fi_eq_entry done = { .fid = &mr->fid.fid, .context = context };

	if (mr->region.access && uet_region_find(&domain->regions, mr->region.key))
		return -FI_ENOKEY;
	if (domain->reports_registration && uet_eq_report(domain->eq, FI_MR_COMPLETE, 0, &done))
		return -FI_ENOMEM;
	if (mr->region.access)
		uet_region_insert(&domain->regions, &mr->region);
	return 0;
}

/* Reads no field past auth_key: without FI_HMEM, libfabric says that they are to be ignored. */
static int mr_regattr(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
		      struct fid_mr **opened)
{
	struct uet_domain *domain = uet_container_of(fid, struct uet_domain, fid.fid);
	bool old_api = uet_fabric_is_old(uet_fabric_of(domain->object.parent));
	int ret = attr ? check(attr, flags, old_api) : -FI_EINVAL;
	struct uet_region *region;
	struct mr *mr;

	if (ret)
		return ret;
	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return -FI_ENOMEM;
	mr->domain = domain;
	region = &mr->region;
	*region = (struct uet_region){ .key = attr->requested_key,
				       .base = attr->offset,
				       .access = attr->access & REMOTE_ACCESS,
				       .idempotent = flags & FI_UET_IDEMPOTENT };
	uet_iov_set(&region->memory, attr->mr_iov, attr->iov_count);
	if (domain->mr_mode & (UET_MR_BASIC | FI_MR_VIRT_ADDR))
		region->base = (uintptr_t)region->memory.pieces[0].iov_base;
	if (domain->mr_mode & (UET_MR_BASIC | FI_MR_PROV_KEY) &&
	    getentropy(&region->key, sizeof(region->key))) {
		free(mr);
		return -errno;
	}
	mr->fid.key = region->key;
	mr->fid.mem_desc = mr;
	uet_object_init(&mr->object, &domain->object,
			(struct fid){ FI_CLASS_MR, attr->context, &fid_ops }, mr_destroy);
	uet_progress_lock(domain->progress);
	ret = publish(mr, attr->context);
	uet_progress_unlock(domain->progress);
	if (ret) {
		uet_object_release(&domain->object);
		free(mr);
		return ret;
	}
	*opened = &mr->fid;
	return 0;
}

static int mr_regv(struct fid *fid, const struct iovec *iov, size_t count, uint64_t access,
		   uint64_t offset, uint64_t requested_key, uint64_t flags, struct fid_mr **opened,
		   void *context)
{
	const struct fi_mr_attr attr = { .mr_iov = iov,
					 .iov_count = count,
					 .access = access,
					 .offset = offset,
					 .requested_key = requested_key,
					 .context = context };

	return mr_regattr(fid, &attr, flags, opened);
}

static int mr_reg(struct fid *fid, const void *buf, size_t len, uint64_t access, uint64_t offset,
		  uint64_t requested_key, uint64_t flags, struct fid_mr **opened, void *context)
{
	return mr_regv(fid, &(struct iovec){ (void *)buf, len }, 1, access, offset, requested_key,
		       flags, opened, context);
}

struct fi_ops_mr uet_mr_ops = {
	.size = sizeof(struct fi_ops_mr),
	.reg = mr_reg,
	.regv = mr_regv,
	.regattr = mr_regattr,
};
