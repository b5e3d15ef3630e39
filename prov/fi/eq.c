/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/eq.h"

#include "prov/fi/fabric.h"
#include "prov/fi/unsupported.h"

#include <stdio.h>
#include <stdlib.h>

struct event {
	struct uet_list link;
	uint32_t type;
	int err;
	size_t len;
	char bytes[]; /* a struct fi_eq_entry, unless the application wrote it */
};

struct read_call {
	struct uet_eq *eq;
	uint32_t *type;
	void *buf;
	size_t len;
	uint64_t flags;
	ssize_t result;
};

static struct uet_eq *eq_from(struct fid_eq *fid)
{
	return uet_container_of(fid, struct uet_eq, fid);
}

static int push(struct uet_eq *eq, uint32_t type, int err, const void *bytes, size_t len)
{
	struct event *event = malloc(sizeof(*event) + len);

	if (!event)
		return -FI_ENOMEM;
	*event = (struct event){ .type = type, .err = err, .len = len };
	if (len)
		memcpy(event->bytes, bytes, len);
	pthread_mutex_lock(&eq->lock);
	uet_list_append(&eq->events, &event->link);
	pthread_mutex_unlock(&eq->lock);
	uet_bell_ring(eq->waitable.bell);
	return 0;
}

int uet_eq_report(struct uet_eq *eq, uint32_t event, int err, const struct fi_eq_entry *entry)
{
	return push(eq, event, err, entry, sizeof(*entry));
}

static ssize_t eq_write(struct fid_eq *fid, uint32_t type, const void *buf, size_t len,
			uint64_t flags)
{
	int ret;

	if (flags)
		return -FI_EBADFLAGS;
	if (len > SSIZE_MAX)
		return -FI_EINVAL;
	ret = push(eq_from(fid), type, 0, buf, len);
	return ret ? ret : (ssize_t)len;
}

static void consume(struct event *event, uint64_t flags)
{
	if (flags & FI_PEEK)
		return;
	uet_list_remove(&event->link);
	free(event);
}

static ssize_t take(struct event *event, const struct read_call *call)
{
	size_t len = event->len;

	if (event->err)
		return -FI_EAVAIL;
	if (len > call->len)
		return -FI_ETOOSMALL;
	*call->type = event->type;
	if (len)
		memcpy(call->buf, event->bytes, len);
	consume(event, call->flags);
	return (ssize_t)len;
}

/* Every push rings the bell, so there is nothing to arrange before sleeping. */
static bool attempt_read(void *arg, bool will_sleep)
{
	struct read_call *call = arg;
	struct event *event;

	pthread_mutex_lock(&call->eq->lock);
	event = uet_list_first(&call->eq->events, struct event, link);
	call->result = event ? take(event, call) : -FI_EAGAIN;
	pthread_mutex_unlock(&call->eq->lock);
	return call->result != -FI_EAGAIN;
}

static ssize_t eq_sread(struct fid_eq *fid, uint32_t *type, void *buf, size_t len, int timeout_ms,
			uint64_t flags)
{
	struct read_call call = {
		.eq = eq_from(fid), .type = type, .buf = buf, .len = len, .flags = flags
	};

	if (uet_object_inherited(&call.eq->object))
		return -FI_EOPBADSTATE;
	uet_bell_await(call.eq->waitable.bell, timeout_ms, attempt_read, &call);
	return call.result;
}

static ssize_t eq_read(struct fid_eq *fid, uint32_t *type, void *buf, size_t len, uint64_t flags)
{
	return eq_sread(fid, type, buf, len, 0, flags);
}

static ssize_t eq_readerr(struct fid_eq *fid, struct fi_eq_err_entry *error, uint64_t flags)
{
	struct uet_eq *eq = eq_from(fid);
	struct fi_eq_entry entry;
	struct event *event;
	ssize_t ret = -FI_EAGAIN;

	pthread_mutex_lock(&eq->lock);
	event = uet_list_first(&eq->events, struct event, link);
	if (event && event->err) {
		memcpy(&entry, event->bytes, sizeof(entry));
		error->fid = entry.fid;
		error->context = entry.context;
		error->data = entry.data;
		error->err = error->prov_errno = event->err;
		if (uet_fabric_is_old(uet_fabric_of(eq->object.parent)) || !error->err_data_size)
			error->err_data = nullptr;
		else
			error->err_data_size = 0;
		consume(event, flags);
		ret = sizeof(*error);
	}
	pthread_mutex_unlock(&eq->lock);
	return ret;
}

static const char *eq_strerror(struct fid_eq *fid, int prov_errno, const void *err_data, char *buf,
			       size_t len)
{
	if (!buf || !len)
		return fi_strerror(prov_errno);
	(void)snprintf(buf, len, "%s", fi_strerror(prov_errno));
	return buf;
}

static bool eq_ready(struct uet_waitable *waitable, uint64_t *seen, bool will_sleep)
{
	struct uet_eq *eq = uet_container_of(waitable, struct uet_eq, waitable);
	bool ready;

	pthread_mutex_lock(&eq->lock);
	ready = !uet_list_empty(&eq->events);
	pthread_mutex_unlock(&eq->lock);
	return ready;
}

int uet_eq_bind(const struct uet_object *fabric, struct fid *fid, struct uet_eq **slot)
{
	struct uet_object *eq;
	int ret = uet_object_child(fabric, fid, FI_CLASS_EQ, &eq);

	if (ret)
		return ret;
	if (*slot)
		return -FI_EINVAL;
	uet_object_hold(eq);
	*slot = uet_container_of(eq, struct uet_eq, object);
	return 0;
}

static void eq_destroy(struct uet_object *object)
{
	struct uet_eq *eq = uet_container_of(object, struct uet_eq, object);

	uet_waitable_fini(&eq->waitable);
	uet_list_for_each (event, &eq->events, struct event, link)
		free(event);
	pthread_mutex_destroy(&eq->lock);
	free(eq);
}

static struct fi_ops fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = uet_object_close,
	.bind = uet_no_bind,
	.control = uet_waitable_control,
	.ops_open = uet_no_ops_open,
};

static struct fi_ops_eq eq_ops = {
	.size = sizeof(struct fi_ops_eq),
	.read = eq_read,
	.readerr = eq_readerr,
	.write = eq_write,
	.sread = eq_sread,
	.strerror = eq_strerror,
};

int uet_eq_open(struct fid_fabric *fabric_fid, struct fi_eq_attr *attr, struct fid_eq **opened,
		void *context)
{
	struct uet_eq *eq;
	int ret;

	if (!attr)
		return -FI_EINVAL;
	if (attr->flags & ~(FI_WRITE | FI_AFFINITY))
		return -FI_EBADFLAGS;
	eq = calloc(1, sizeof(*eq));
	if (!eq)
		return -FI_ENOMEM;
	pthread_mutex_init(&eq->lock, nullptr);
	uet_list_init(&eq->events);
	ret = uet_waitable_init(&eq->waitable, eq_ready, attr->wait_obj, attr->wait_set);
	if (ret) {
		free(eq);
		return ret;
	}
	eq->fid.ops = &eq_ops;
	uet_object_init(&eq->object, &uet_fabric_from(fabric_fid)->object,
			(struct fid){ FI_CLASS_EQ, context, &fid_ops }, eq_destroy);
	*opened = &eq->fid;
	return 0;
}
