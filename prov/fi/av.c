/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/av.h"

#include "common/parse.h"
#include "prov/fi/eq.h"
#include "prov/fi/name.h"
#include "prov/fi/provider.h"
#include "prov/fi/unsupported.h"

#include <limits.h>
#include <netdb.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_CAPACITY 64
#define INSERT_FLAGS (FI_MORE | FI_SYNC_ERR | FI_AV_USER_ID)

/* One call that inserts addresses. */
struct insertion {
	struct uet_av *av;
	fi_addr_t *indices; /* may be NULL */
	uint64_t flags;
	void *context;
	struct uet_eq *eq; /* NULL if the call itself gives the result */
	size_t tried;
	int inserted;
	int lost_event; /* -FI_ENOMEM once one could not be queued */
};

static struct uet_av *av_from(struct fid_av *fid)
{
	return uet_container_of(fid, struct uet_av, fid);
}

/* An entry with the right incarnation is preferred to one that stands for any. */
const struct uet_av_entry *uet_av_find(const struct uet_av *av, const struct uet_addr *source)
{
	const struct uet_av_entry *tokenless = nullptr;

	uet_hash_for_each_match (entry, &av->by_addr, uet_addr_hash(source), struct uet_av_entry,
				 node) {
		if (!uet_addr_names(&entry->addr, source))
			continue;
		if (entry->addr.token)
			return entry;
		if (!tokenless)
			tokenless = entry;
	}
	return tokenless;
}

static bool take_index(struct uet_av *av, fi_addr_t *index)
{
	if (av->by_addr.count < av->used) {
		while (av->entries[av->first_gap])
			av->first_gap++;
		*index = av->first_gap;
		return true;
	}
	if (av->used == av->capacity) {
		size_t capacity = MAX(2 * av->capacity, FIRST_CAPACITY);
		struct uet_av_entry **entries =
			reallocarray(av->entries, capacity, sizeof(struct uet_av_entry *));

		if (!entries)
			return false;
		av->entries = entries;
		av->capacity = capacity;
	}
	*index = av->first_gap = av->used++;
	return true;
}

/* Returns 0 or a positive FI_E*. @user_id may be NULL. */
static int add_entry(struct uet_av *av, const struct uet_addr *addr, const fi_addr_t *user_id,
		     fi_addr_t *index)
{
	struct uet_av_entry *entry;
	bool added;

	if (!addr->port || uet_ip_is_wildcard(&addr->ip) ||
	    !uet_ip_same_family(&addr->ip, &av->domain->iface.ip))
		return FI_EINVAL;
	entry = malloc(sizeof(*entry));
	if (!entry)
		return FI_ENOMEM;
	uet_progress_lock(av->domain->progress);
	added = take_index(av, index);
	if (added) {
		entry->addr = *addr;
		entry->source_id = user_id ? *user_id : *index;
		uet_hash_insert(&av->by_addr, &entry->node, uet_addr_hash(addr));
		av->entries[*index] = entry;
	} else {
		free(entry);
	}
	uet_progress_unlock(av->domain->progress);
	return added ? 0 : FI_ENOMEM;
}

static int begin(struct insertion *insertion, size_t count)
{
	struct uet_av *av = insertion->av;

	if (insertion->flags & ~INSERT_FLAGS || (insertion->flags & FI_SYNC_ERR && av->reports))
		return -FI_EBADFLAGS;
	if (count > INT_MAX || (insertion->flags & FI_SYNC_ERR && !insertion->context) ||
	    (insertion->flags & FI_AV_USER_ID && !insertion->indices))
		return -FI_EINVAL;
	if (!av->reports)
		return 0;
	uet_progress_lock(av->domain->progress);
	insertion->eq = av->eq ? av->eq : av->domain->eq;
	uet_progress_unlock(av->domain->progress);
	return insertion->eq ? 0 : -FI_ENOEQ;
}

static void report(struct insertion *insertion, int err, uint64_t data)
{
	const struct fi_eq_entry entry = { &insertion->av->fid.fid, insertion->context, data };

	if (uet_eq_report(insertion->eq, FI_AV_COMPLETE, err, &entry))
		insertion->lost_event = -FI_ENOMEM;
}

/* @addr is NULL for an address that could not be read. */
static void insert_next(struct insertion *insertion, const struct uet_addr *addr)
{
	size_t position = insertion->tried++;
	fi_addr_t index = FI_ADDR_NOTAVAIL;
	const fi_addr_t *user_id =
		insertion->flags & FI_AV_USER_ID ? &insertion->indices[position] : nullptr;
	int err = addr ? add_entry(insertion->av, addr, user_id, &index) : FI_EINVAL;

	if (insertion->indices)
		insertion->indices[position] = index;
	if (insertion->flags & FI_SYNC_ERR)
		((int *)insertion->context)[position] = err;
	if (!err) {
		insertion->inserted++;
		return;
	}
	FI_WARN(&uet_provider, FI_LOG_AV,
		"cannot insert address %zu as an IPv%d host and port: %s\n", position,
		uet_ip_is_v4(&insertion->av->domain->iface.ip) ? 4 : 6, fi_strerror(err));
	if (insertion->eq)
		report(insertion, err, position);
}

static int finish(struct insertion *insertion)
{
	if (!insertion->eq)
		return insertion->inserted;
	report(insertion, 0, insertion->inserted);
	return insertion->lost_event;
}

static int av_insert(struct fid_av *fid, const void *names, size_t count, fi_addr_t *indices,
		     uint64_t flags, void *context)
{
	struct insertion insertion = {
		.av = av_from(fid), .indices = indices, .flags = flags, .context = context
	};
	size_t len = uet_name_len(&insertion.av->domain->iface.ip);
	int ret = count && !names ? -FI_EINVAL : begin(&insertion, count);

	if (ret)
		return ret;
	for (size_t i = 0; i < count; i++) {
		struct uet_addr addr;
		bool valid = uet_addr_from_sockaddr(&addr, (const char *)names + i * len, len);

		insert_next(&insertion, valid ? &addr : nullptr);
	}
	return finish(&insertion);
}

static bool resolve(const struct uet_av *av, const char *node, const char *service, uint64_t flags,
		    struct uet_addr *addr)
{
	struct uet_names names;

	if (uet_name_resolve(node, service, flags, &names))
		return false;
	for (size_t i = 0; i < names.count; i++) {
		*addr = names.addrs[i];
		if (uet_ip_same_family(&addr->ip, &av->domain->iface.ip))
			return true;
	}
	return false;
}

/* Counts on from a numeric address, or from the number that ends a name: node09, node10. */
static bool resolve_nth(const struct uet_av *av, const char *node, const char *service, size_t nth,
			struct uet_addr *addr)
{
	size_t stem = strlen(node);
	char name[NI_MAXHOST];
	uint64_t number;

	if (!nth)
		return resolve(av, node, service, 0, addr);
	if (resolve(av, node, service, FI_NUMERICHOST, addr)) {
		number = ntohl(addr->ip.s6_addr32[3]) + nth;
		addr->ip.s6_addr32[3] = htonl((uint32_t)number);
		return number <= UINT32_MAX;
	}
	while (stem && node[stem - 1] >= '0' && node[stem - 1] <= '9')
		stem--;
	if (!uet_parse_count(node + stem, &number))
		return false;
	(void)snprintf(name, sizeof(name), "%.*s%0*zu", (int)stem, node, (int)strlen(node + stem),
		       (size_t)number + nth);
	return resolve(av, name, service, 0, addr);
}

static int av_insertsym(struct fid_av *fid, const char *node, size_t node_count,
			const char *service, size_t service_count, fi_addr_t *indices,
			uint64_t flags, void *context)
{
	struct insertion insertion = {
		.av = av_from(fid), .indices = indices, .flags = flags, .context = context
	};
	size_t count;
	int ret;

	if (!node || ckd_mul(&count, node_count, service_count))
		return -FI_EINVAL;
	ret = begin(&insertion, count);
	if (ret)
		return ret;
	for (size_t nth = 0; count && nth < node_count; nth++) {
		struct uet_addr addr = {};
		bool valid = resolve_nth(insertion.av, node, service, nth, &addr);

		for (size_t i = 0; i < service_count; i++) {
			valid = valid && addr.port;
			insert_next(&insertion, valid ? &addr : nullptr);
			addr.port++;
		}
	}
	return finish(&insertion);
}

static int av_insertsvc(struct fid_av *fid, const char *node, const char *service, fi_addr_t *index,
			uint64_t flags, void *context)
{
	return av_insertsym(fid, node, 1, service, 1, index, flags, context);
}

static int av_remove(struct fid_av *fid, fi_addr_t *indices, size_t count, uint64_t flags)
{
	struct uet_av *av = av_from(fid);
	int ret = 0;

	if (flags)
		return -FI_EBADFLAGS;
	uet_progress_lock(av->domain->progress);
	for (const fi_addr_t *index = indices; index < indices + count; index++) {
		if (!uet_av_addr(av, *index)) {
			ret = -FI_EINVAL;
			continue;
		}
		uet_hash_remove(&av->by_addr, &av->entries[*index]->node);
		free(av->entries[*index]);
		av->entries[*index] = nullptr;
		av->first_gap = MIN(av->first_gap, *index);
	}
	uet_progress_unlock(av->domain->progress);
	return ret;
}

static int av_lookup(struct fid_av *fid, fi_addr_t index, void *name, size_t *len)
{
	struct uet_av *av = av_from(fid);
	const struct uet_addr *addr;

	uet_progress_lock(av->domain->progress);
	addr = uet_av_addr(av, index);
	if (addr)
		uet_name_export(addr, name, len);
	uet_progress_unlock(av->domain->progress);
	return addr ? 0 : -FI_EINVAL;
}

static const char *av_straddr(struct fid_av *fid, const void *name, char *text, size_t *len)
{
	size_t room = text ? *len : 0;
	struct uet_addr addr;

	if (uet_addr_from_sockaddr(&addr, name, uet_name_len(&av_from(fid)->domain->iface.ip)))
		*len = uet_name_print(&addr, text, room) + 1;
	else
		*len = snprintf(text, room, "invalid address") + 1;
	return text;
}

static int av_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct uet_av *av = uet_container_of(fid, struct uet_av, fid.fid);
	int ret;

	if (flags)
		return -FI_EBADFLAGS;
	uet_progress_lock(av->domain->progress);
	ret = uet_eq_bind(av->domain->object.parent, other, &av->eq);
	uet_progress_unlock(av->domain->progress);
	return ret;
}

static void av_destroy(struct uet_object *object)
{
	struct uet_av *av = uet_container_of(object, struct uet_av, object);

	for (size_t i = 0; i < av->used; i++)
		free(av->entries[i]);
	free(av->entries);
	uet_hash_fini(&av->by_addr);
	if (av->eq)
		uet_object_release(&av->eq->object);
	free(av);
}

static struct fi_ops fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = uet_object_close,
	.bind = av_bind,
	.control = uet_no_control,
	.ops_open = uet_no_ops_open,
};

static struct fi_ops_av av_ops = {
	.size = sizeof(struct fi_ops_av),
	.insert = av_insert,
	.insertsvc = av_insertsvc,
	.insertsym = av_insertsym,
	.remove = av_remove,
	.lookup = av_lookup,
	.straddr = av_straddr,
	.av_set = uet_no_av_set,
};

int uet_av_open(struct fid_domain *domain_fid, struct fi_av_attr *attr, struct fid_av **opened,
		void *context)
{
	struct uet_av *av;

	if (!attr || attr->type > FI_AV_TABLE)
		return -FI_EINVAL;
	if (attr->name)
		return -FI_ENOSYS;
	if (attr->flags & ~(FI_EVENT | FI_SYMMETRIC))
		return -FI_EBADFLAGS;
	av = calloc(1, sizeof(*av));
	if (!av)
		return -FI_ENOMEM;
	if (attr->type == FI_AV_UNSPEC)
		attr->type = FI_AV_TABLE;
	av->domain = uet_domain_from(domain_fid);
	av->reports = attr->flags & FI_EVENT;
	uet_hash_init(&av->by_addr);
	av->fid.ops = &av_ops;
	uet_object_init(&av->object, &av->domain->object,
			(struct fid){ FI_CLASS_AV, context, &fid_ops }, av_destroy);
	*opened = &av->fid;
	return 0;
}
