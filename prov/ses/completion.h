/* SPDX-License-Identifier: BSD-2-Clause */
/* Where the results of operations go: queues and tallies, which libfabric's objects wrap. */
#pragma once

#include "common/addr.h"

#include <rdma/fi_eq.h>

/* Lets the owner of a queue or tally hear of each change, so that it can wake a sleeper. */
struct uet_signal {
	void (*raise)(struct uet_signal *signal); /* NULL while nobody listens */
};

struct uet_completion {
	struct fi_cq_tagged_entry entry; /* every shorter format is a prefix of this one */
	size_t olen;
	int err;	      /* a positive FI_E*, or 0 */
	int prov_errno;	      /* an enum uet_return_code */
	struct uet_addr peer; /* the source, or a transmit's destination; port 0 if none */
};

/* A queue that grows. Room is reserved when work is accepted, so that no result is ever lost. */
struct uet_completions {
	struct uet_completion *ring; /* all zero when empty and new */
	size_t capacity;	     /* 0 or a power of two */
	size_t head, count;
	size_t reserved;
	struct uet_signal signal;
};

struct uet_tally {
	uint64_t done, failed;
	struct uet_signal signal;
};

enum uet_tally_kind {
	UET_TALLY_SEND,
	UET_TALLY_RECV,
	UET_TALLY_WRITE, /* and atomics that do not fetch */
	UET_TALLY_READ,	 /* and atomics that do */
	UET_TALLY_REMOTE_WRITE,
	UET_TALLY_REMOTE_READ,
	UET_TALLY_KINDS,
};

/* What an endpoint is bound to. Any may be NULL. */
struct uet_outputs {
	struct uet_completions *tx, *rx;
	struct uet_tally *tallies[UET_TALLY_KINDS];
};

void uet_completions_fini(struct uet_completions *queue);
[[nodiscard]] bool uet_completions_grow(struct uet_completions *queue);

/* Sets room aside for one push; false without memory. A NULL @queue takes and drops anything. */
[[nodiscard]] static inline bool uet_completions_reserve(struct uet_completions *queue)
{
	if (!queue)
		return true;
	if (queue->count + queue->reserved == queue->capacity && !uet_completions_grow(queue))
		return false;
	queue->reserved++;
	return true;
}

static inline void uet_completions_unreserve(struct uet_completions *queue)
{
	if (queue)
		queue->reserved--;
}

static inline void uet_signal_raise(struct uet_signal *signal)
{
	if (signal->raise)
		signal->raise(signal);
}

/* Uses up one reservation. */
static inline void uet_completions_push(struct uet_completions *queue,
					const struct uet_completion *completion)
{
	if (!queue)
		return;
	assert(queue->reserved);
	queue->reserved--;
	queue->ring[(queue->head + queue->count++) & (queue->capacity - 1)] = *completion;
	uet_signal_raise(&queue->signal);
}

/* The oldest result, or NULL. Valid until the next reservation. */
static inline const struct uet_completion *uet_completions_peek(const struct uet_completions *queue)
{
	return queue->count ? &queue->ring[queue->head] : nullptr;
}

static inline void uet_completions_pop(struct uet_completions *queue)
{
	queue->head = (queue->head + 1) & (queue->capacity - 1);
	queue->count--;
}

static inline void uet_tally_add(struct uet_tally *tally, int err)
{
	if (!tally)
		return;
	if (err)
		tally->failed++;
	else
		tally->done++;
	uet_signal_raise(&tally->signal);
}
