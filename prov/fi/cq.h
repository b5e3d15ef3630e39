/* SPDX-License-Identifier: BSD-2-Clause */
/* Completion queues. Reading one makes progress. */
#pragma once

#include "prov/fi/av.h"
#include "prov/fi/waitable.h"

/*
 * A completion names its source by raw address, and endpoints that share a queue need not share
 * an address vector. So the queue has one lane for each way of translating sources; most have one.
 */
struct uet_cq_lane {
	struct uet_completions queue;
	struct uet_list link;
	struct uet_cq *cq;
	const struct uet_av *sources; /* NULL without FI_SOURCE */
	bool strangers_fail;	      /* FI_SOURCE_ERR */
	size_t users;
};

struct uet_cq {
	struct uet_object object;
	struct fid_cq fid;
	struct uet_progress *progress;
	struct uet_list lanes; /* in the order in which they are read */
	enum fi_cq_format format;
	unsigned int reads_since_poll;
	bool gave_entries;	/* at the last fi_cq_read() */
	uint64_t signals;	/* calls of fi_cq_signal() */
	uint64_t signals_taken; /* by the end of a blocking read */
	struct uet_waitable waitable;
	union uet_sockaddr err_data;
};

int uet_cq_open(struct fid_domain *domain_fid, struct fi_cq_attr *attr, struct fid_cq **opened,
		void *context);

/* Both need the lock. Joining returns NULL without memory. */
struct uet_completions *uet_cq_join(struct uet_cq *cq, const struct uet_av *sources,
				    bool strangers_fail);
/* What is in @queue, which may be NULL, can still be read. */
void uet_cq_leave(struct uet_completions *queue);
