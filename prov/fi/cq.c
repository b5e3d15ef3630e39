/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/cq.h"

#include "prov/fi/failure.h"
#include "prov/fi/name.h"
#include "prov/fi/unsupported.h"

#include <stdlib.h>

/*
 * A poll is a system call, so it waits while there are entries to hand out. But operations that
 * complete on the spot could keep the queue from ever being empty.
 */
#define READS_BETWEEN_POLLS 32
/* A poll may take only an acknowledgement, and leave behind it the message that is awaited. */
#define POLLS_IN_A_READ 4

#define ARRIVALS (FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE)

struct read_call {
	struct uet_cq *cq;
	void *entries;
	size_t count;
	fi_addr_t *sources; /* may be NULL */
	uint64_t signals;   /* those that do not end this wait */
	bool started;
	ssize_t result;
};

static struct uet_cq *cq_from(struct fid_cq *fid)
{
	return uet_container_of(fid, struct uet_cq, fid);
}

static struct uet_cq_lane *first_busy_lane(const struct uet_cq *cq)
{
	uet_list_for_each (lane, &cq->lanes, struct uet_cq_lane, link)
		if (lane->queue.count)
			return lane;
	return nullptr;
}

static struct uet_cq_lane *poll_for_lane(struct uet_cq *cq)
{
	struct uet_cq_lane *lane = first_busy_lane(cq);

	if (lane && ++cq->reads_since_poll < READS_BETWEEN_POLLS) {
		uet_progress_flush(cq->progress);
		return lane;
	}
	cq->reads_since_poll = 0;
	for (int polls = 0; polls < POLLS_IN_A_READ; polls++)
		if (!uet_progress_poll(cq->progress) || first_busy_lane(cq))
			break;
	return first_busy_lane(cq);
}

static fi_addr_t source_of(const struct uet_cq_lane *lane, const struct uet_completion *completion)
{
	const struct uet_av_entry *entry;

	if (!lane->sources || !(completion->entry.flags & ARRIVALS))
		return FI_ADDR_NOTAVAIL;
	entry = uet_av_find(lane->sources, &completion->peer);
	return entry ? entry->source_id : FI_ADDR_NOTAVAIL;
}

/* The oldest entry, or NULL. One from a stranger becomes an error here, and then stays one. */
static const struct uet_completion *head_of(struct uet_cq_lane *lane)
{
	struct uet_completion *head = (struct uet_completion *)uet_completions_peek(&lane->queue);

	if (uet_unlikely(lane->strangers_fail) && head && !head->err &&
	    head->entry.flags & ARRIVALS && head->peer.port &&
	    !uet_av_find(lane->sources, &head->peer))
		head->err = FI_EADDRNOTAVAIL;
	return head;
}

/* Returns where the next entry goes. Constant sizes let the compiler inline each copy. */
static void *copy_entry(void *to, const struct fi_cq_tagged_entry *entry, enum fi_cq_format format)
{
	switch (format) {
	case FI_CQ_FORMAT_TAGGED:
		return mempcpy(to, entry, sizeof(struct fi_cq_tagged_entry));
	case FI_CQ_FORMAT_DATA:
		return mempcpy(to, entry, sizeof(struct fi_cq_data_entry));
	case FI_CQ_FORMAT_MSG:
		return mempcpy(to, entry, sizeof(struct fi_cq_msg_entry));
	default:
		return mempcpy(to, entry, sizeof(struct fi_cq_entry));
	}
}

static ssize_t take(struct uet_cq *cq, void *entries, size_t count, fi_addr_t *sources)
{
	struct uet_cq_lane *lane = poll_for_lane(cq);
	const struct uet_completion *head;
	size_t taken = 0;

	if (!lane)
		return -FI_EAGAIN;
	for (; (head = head_of(lane)) && !head->err && taken < count; taken++) {
		entries = copy_entry(entries, &head->entry, cq->format);
		if (sources)
			sources[taken] = source_of(lane, head);
		uet_completions_pop(&lane->queue);
	}
	/* Lanes take turns, but one whose error is announced must be first for fi_cq_readerr(). */
	uet_list_remove(&lane->link);
	uet_list_insert_after(taken ? cq->lanes.prev : &cq->lanes, &lane->link);
	return !taken && head && head->err ? -FI_EAVAIL : (ssize_t)taken;
}

/* Open MPI 4 reads until there is nothing left, and only then acts on what it got. */
static bool confirms_empty(const struct uet_cq *cq)
{
	return cq->gave_entries && !first_busy_lane(cq) && uet_progress_just_polled(cq->progress);
}

static ssize_t cq_readfrom(struct fid_cq *fid, void *entries, size_t count, fi_addr_t *sources)
{
	struct uet_cq *cq = cq_from(fid);
	ssize_t ret;

	if (uet_unlikely(uet_object_inherited(&cq->object)))
		return -FI_EOPBADSTATE;
	uet_progress_lock(cq->progress);
	ret = confirms_empty(cq) ? -FI_EAGAIN : take(cq, entries, count, sources);
	cq->gave_entries = ret > 0;
	uet_progress_unlock(cq->progress);
	return ret;
}

static ssize_t cq_read(struct fid_cq *fid, void *entries, size_t count)
{
	return cq_readfrom(fid, entries, count, nullptr);
}

/*
 * The error data is the peer's socket address, in the caller's buffer if it gave one. With no peer
 * that buffer is left alone: fi_recv_cancel, of fabtests, passes an uninitialised pointer.
 */
static void give_err_data(struct uet_cq *cq, const struct uet_addr *peer,
			  struct fi_cq_err_entry *error)
{
	bool old_api = uet_fabric_is_old(uet_fabric_of(cq->object.parent->parent));
	size_t len = peer->port ? uet_name_len(&peer->ip) : 0;

	if (old_api || !error->err_data_size || !error->err_data) {
		error->err_data = len ? &cq->err_data : nullptr;
	} else if (error->err_data_size < len) {
		/* fi_cq_strerror() is told no length, so it must not find part of an address. */
		memset(error->err_data, 0, MIN(error->err_data_size, sizeof(sa_family_t)));
		len = 0;
	}
	if (len)
		uet_name_export(peer, error->err_data, &len);
	if (!old_api)
		error->err_data_size = len;
}

/* Writes field by field: the caller's structure may be shorter or longer than ours. */
static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *error, uint64_t flags)
{
	struct uet_cq *cq = cq_from(fid);
	const struct uet_completion *head;
	struct uet_cq_lane *lane;
	ssize_t ret = -FI_EAGAIN;

	if (uet_object_inherited(&cq->object))
		return -FI_EOPBADSTATE;
	uet_progress_lock(cq->progress);
	lane = first_busy_lane(cq);
	head = lane ? head_of(lane) : nullptr;
	if (head && head->err) {
		copy_entry(error, &head->entry, FI_CQ_FORMAT_TAGGED);
		error->olen = head->olen;
		error->err = head->err;
		error->prov_errno = uet_failure_code(head);
		give_err_data(cq, &head->peer, error);
		uet_completions_pop(&lane->queue);
		ret = 1;
	}
	uet_progress_unlock(cq->progress);
	return ret;
}

static const char *cq_strerror(struct fid_cq *fid, int prov_errno, const void *err_data, char *buf,
			       size_t len)
{
	static thread_local char text[UET_FAILURE_TEXT_MAX];

	if (!buf || !len) {
		buf = text;
		len = sizeof(text);
	}
	uet_failure_explain(prov_errno, err_data, buf, len);
	return buf;
}

static void wake(struct uet_signal *signal)
{
	signal->raise = nullptr;
	uet_bell_ring(
		uet_container_of(signal, struct uet_cq_lane, queue.signal)->cq->waitable.bell);
}

static void prepare_to_sleep(struct uet_cq *cq)
{
	uet_list_for_each (lane, &cq->lanes, struct uet_cq_lane, link)
		lane->queue.signal.raise = wake;
	uet_progress_hand_over(cq->progress);
}

/* A signal ends every wait that is under way, or else the next one. */
static bool attempt_read(void *arg, bool will_sleep)
{
	struct read_call *call = arg;
	struct uet_cq *cq = call->cq;
	bool over = true;

	uet_progress_lock(cq->progress);
	if (!call->started)
		call->signals = cq->signals_taken;
	call->started = true;
	call->result = take(cq, call->entries, call->count, call->sources);
	if (call->result == -FI_EAGAIN) {
		over = cq->signals != call->signals;
		cq->signals_taken = cq->signals;
	}
	if (!over && will_sleep)
		prepare_to_sleep(cq);
	uet_progress_unlock(cq->progress);
	return over;
}

/* @threshold is only a hint, which libfabric lets us ignore. */
static ssize_t cq_sreadfrom(struct fid_cq *fid, void *entries, size_t count, fi_addr_t *sources,
			    const void *threshold, int timeout_ms)
{
	struct read_call call = {
		.cq = cq_from(fid), .entries = entries, .count = count, .sources = sources
	};

	if (uet_object_inherited(&call.cq->object))
		return -FI_EOPBADSTATE;
	uet_bell_await(call.cq->waitable.bell, timeout_ms, attempt_read, &call);
	return call.result;
}

static ssize_t cq_sread(struct fid_cq *fid, void *entries, size_t count, const void *threshold,
			int timeout_ms)
{
	return cq_sreadfrom(fid, entries, count, nullptr, threshold, timeout_ms);
}

static int cq_signal(struct fid_cq *fid)
{
	struct uet_cq *cq = cq_from(fid);

	uet_progress_lock(cq->progress);
	cq->signals++;
	uet_bell_ring(cq->waitable.bell);
	uet_progress_unlock(cq->progress);
	return 0;
}

static bool cq_ready(struct uet_waitable *waitable, uint64_t *seen, bool will_sleep)
{
	struct uet_cq *cq = uet_container_of(waitable, struct uet_cq, waitable);
	bool ready;

	uet_progress_lock(cq->progress);
	ready = poll_for_lane(cq) || *seen != cq->signals;
	*seen = cq->signals;
	if (!ready && will_sleep)
		prepare_to_sleep(cq);
	uet_progress_unlock(cq->progress);
	return ready;
}

static struct uet_cq_lane *find_lane(struct uet_cq *cq, const struct uet_av *sources,
				     bool strangers_fail)
{
	uet_list_for_each (lane, &cq->lanes, struct uet_cq_lane, link)
		if ((lane->sources == sources && lane->strangers_fail == strangers_fail) ||
		    (!lane->users && !lane->queue.count))
			return lane;
	return nullptr;
}

struct uet_completions *uet_cq_join(struct uet_cq *cq, const struct uet_av *sources,
				    bool strangers_fail)
{
	struct uet_cq_lane *lane = find_lane(cq, sources, strangers_fail);

	if (!lane) {
		lane = calloc(1, sizeof(*lane));
		if (!lane)
			return nullptr;
		lane->cq = cq;
		/* A reader may have gone to sleep before there was this lane. */
		lane->queue.signal.raise = wake;
		uet_list_append(&cq->lanes, &lane->link);
	}
	lane->sources = sources;
	lane->strangers_fail = strangers_fail;
	lane->users++;
	return &lane->queue;
}

void uet_cq_leave(struct uet_completions *queue)
{
	struct uet_cq_lane *lane;

	if (!queue)
		return;
	lane = uet_container_of(queue, struct uet_cq_lane, queue);
	if (--lane->users)
		return;
	/* The address vector may now be closed. */
	lane->sources = nullptr;
	lane->strangers_fail = false;
}

static void cq_destroy(struct uet_object *object)
{
	struct uet_cq *cq = uet_container_of(object, struct uet_cq, object);

	uet_waitable_fini(&cq->waitable);
	uet_list_for_each (lane, &cq->lanes, struct uet_cq_lane, link) {
		uet_completions_fini(&lane->queue);
		free(lane);
	}
	free(cq);
}

static struct fi_ops fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = uet_object_close,
	.bind = uet_no_bind,
	.control = uet_waitable_control,
	.ops_open = uet_no_ops_open,
};

static struct fi_ops_cq cq_ops = {
	.size = sizeof(struct fi_ops_cq),
	.read = cq_read,
	.readfrom = cq_readfrom,
	.readerr = cq_readerr,
	.sread = cq_sread,
	.sreadfrom = cq_sreadfrom,
	.signal = cq_signal,
	.strerror = cq_strerror,
};

int uet_cq_open(struct fid_domain *domain_fid, struct fi_cq_attr *attr, struct fid_cq **opened,
		void *context)
{
	struct uet_domain *domain = uet_domain_from(domain_fid);
	struct uet_cq *cq;
	int ret;

	if (!attr)
		return -FI_EINVAL;
	if (attr->format > FI_CQ_FORMAT_TAGGED)
		return -FI_ENOSYS;
	if (attr->flags & ~FI_AFFINITY)
		return -FI_EBADFLAGS;
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return -FI_ENOMEM;
	cq->progress = domain->progress;
	cq->format = attr->format ? attr->format : FI_CQ_FORMAT_CONTEXT;
	uet_list_init(&cq->lanes);
	ret = uet_waitable_init(&cq->waitable, cq_ready, attr->wait_obj, attr->wait_set);
	if (ret) {
		free(cq);
		return ret;
	}
	cq->fid.ops = &cq_ops;
	uet_object_init(&cq->object, &domain->object,
			(struct fid){ FI_CLASS_CQ, context, &fid_ops }, cq_destroy);
	*opened = &cq->fid;
	return 0;
}
