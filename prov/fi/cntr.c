/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/cntr.h"

#include "prov/fi/unsupported.h"

#include <stdlib.h>

struct wait_call {
	struct uet_cntr *cntr;
	uint64_t threshold;
	uint64_t failed; /* as many as the caller knew of */
	int result;
};

static struct uet_cntr *cntr_from(struct fid_cntr *fid)
{
	return uet_container_of(fid, struct uet_cntr, fid);
}

static void wake(struct uet_signal *signal)
{
	signal->raise = nullptr;
	uet_bell_ring(uet_container_of(signal, struct uet_cntr, tally.signal)->waitable.bell);
}

static void prepare_to_sleep(struct uet_cntr *cntr)
{
	cntr->tally.signal.raise = wake;
	uet_progress_hand_over(cntr->progress);
}

static uint64_t poll_and_read(struct uet_cntr *cntr, const uint64_t *count)
{
	uint64_t value;

	if (uet_unlikely(uet_object_inherited(&cntr->object)))
		return *count;
	uet_progress_lock(cntr->progress);
	uet_progress_poll(cntr->progress);
	value = *count;
	if (count == &cntr->tally.failed)
		cntr->failures_told = value;
	uet_progress_unlock(cntr->progress);
	return value;
}

static uint64_t cntr_read(struct fid_cntr *fid)
{
	return poll_and_read(cntr_from(fid), &cntr_from(fid)->tally.done);
}

static uint64_t cntr_readerr(struct fid_cntr *fid)
{
	return poll_and_read(cntr_from(fid), &cntr_from(fid)->tally.failed);
}

static int change(struct uet_cntr *cntr, uint64_t *count, bool add, uint64_t value)
{
	uet_progress_lock(cntr->progress);
	*count = add ? *count + value : value;
	if (count == &cntr->tally.failed)
		cntr->failures_told = add ? cntr->failures_told + value : value;
	uet_signal_raise(&cntr->tally.signal);
	uet_progress_unlock(cntr->progress);
	return 0;
}

static int cntr_add(struct fid_cntr *fid, uint64_t value)
{
	return change(cntr_from(fid), &cntr_from(fid)->tally.done, true, value);
}

static int cntr_set(struct fid_cntr *fid, uint64_t value)
{
	return change(cntr_from(fid), &cntr_from(fid)->tally.done, false, value);
}

static int cntr_adderr(struct fid_cntr *fid, uint64_t value)
{
	return change(cntr_from(fid), &cntr_from(fid)->tally.failed, true, value);
}

static int cntr_seterr(struct fid_cntr *fid, uint64_t value)
{
	return change(cntr_from(fid), &cntr_from(fid)->tally.failed, false, value);
}

static bool attempt_wait(void *arg, bool will_sleep)
{
	struct wait_call *call = arg;
	struct uet_cntr *cntr = call->cntr;

	uet_progress_lock(cntr->progress);
	if (cntr->tally.done < call->threshold)
		uet_progress_poll(cntr->progress);
	if (cntr->tally.done >= call->threshold) {
		call->result = 0;
	} else if (cntr->tally.failed != call->failed) {
		call->result = -FI_EAVAIL;
		cntr->failures_told = cntr->tally.failed;
	} else if (will_sleep) {
		prepare_to_sleep(cntr);
	}
	uet_progress_unlock(cntr->progress);
	return call->result != -FI_ETIMEDOUT;
}

static int cntr_wait(struct fid_cntr *fid, uint64_t threshold, int timeout_ms)
{
	struct uet_cntr *cntr = cntr_from(fid);
	struct wait_call call = { .cntr = cntr, .threshold = threshold, .result = -FI_ETIMEDOUT };

	if (uet_object_inherited(&cntr->object))
		return -FI_EOPBADSTATE;
	uet_progress_lock(cntr->progress);
	call.failed = cntr->failures_told;
	uet_progress_unlock(cntr->progress);
	uet_bell_await(cntr->waitable.bell, timeout_ms, attempt_wait, &call);
	return call.result;
}

static bool cntr_ready(struct uet_waitable *waitable, uint64_t *seen, bool will_sleep)
{
	struct uet_cntr *cntr = uet_container_of(waitable, struct uet_cntr, waitable);
	uint64_t mark;
	bool changed;

	uet_progress_lock(cntr->progress);
	uet_progress_poll(cntr->progress);
	mark = cntr->tally.done ^ uet_hash_mix(cntr->tally.failed);
	changed = mark != *seen;
	*seen = mark;
	if (!changed && will_sleep)
		prepare_to_sleep(cntr);
	uet_progress_unlock(cntr->progress);
	return changed;
}

static void cntr_destroy(struct uet_object *object)
{
	struct uet_cntr *cntr = uet_cntr_of(object);

	uet_waitable_fini(&cntr->waitable);
	free(cntr);
}

static struct fi_ops fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = uet_object_close,
	.bind = uet_no_bind,
	.control = uet_waitable_control,
	.ops_open = uet_no_ops_open,
};

static struct fi_ops_cntr cntr_ops = {
	.size = sizeof(struct fi_ops_cntr),
	.read = cntr_read,
	.readerr = cntr_readerr,
	.add = cntr_add,
	.set = cntr_set,
	.wait = cntr_wait,
	.adderr = cntr_adderr,
	.seterr = cntr_seterr,
};

int uet_cntr_open(struct fid_domain *domain_fid, struct fi_cntr_attr *attr,
		  struct fid_cntr **opened, void *context)
{
	struct uet_domain *domain = uet_domain_from(domain_fid);
	struct uet_cntr *cntr;
	int ret;

	if (!attr)
		return -FI_EINVAL;
	if (attr->events != FI_CNTR_EVENTS_COMP)
		return -FI_ENOSYS;
	if (attr->flags)
		return -FI_EBADFLAGS;
	cntr = calloc(1, sizeof(*cntr));
	if (!cntr)
		return -FI_ENOMEM;
	cntr->progress = domain->progress;
	ret = uet_waitable_init(&cntr->waitable, cntr_ready, attr->wait_obj, attr->wait_set);
	if (ret) {
		free(cntr);
		return ret;
	}
	cntr->fid.ops = &cntr_ops;
	uet_object_init(&cntr->object, &domain->object,
			(struct fid){ FI_CLASS_CNTR, context, &fid_ops }, cntr_destroy);
	*opened = &cntr->fid;
	return 0;
}
