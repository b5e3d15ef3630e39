/* SPDX-License-Identifier: BSD-2-Clause */
/* The kinds of work that mpibench times. Ranks work in pairs: 0 with 1, 2 with 3, and so on. */
#pragma once

#include "common/base.h"

struct job {
	const struct work *work;
	size_t message_bytes;
	bool check; /* fill every message with a pattern of its own, and verify it on arrival */
	int rank, ranks;
	char *out, *in;	    /* room for a window of messages each */
	uint64_t iteration; /* the same on every rank */
};

struct work {
	const char *name;
	int window;	      /* messages in flight at once; 0 for one from every other rank */
	int legs;	      /* transfers, one after the other, that share an iteration's time */
	bool collective;      /* all ranks move one message together, not one a pair */
	bool checks;	      /* it obeys job->check */
	unsigned int variant; /* for its own functions */
	size_t unit_bytes;    /* sizes must be a multiple of this, unless it is 0 */
	void (*iterate)(struct job *job);
	void (*open)(struct job *job), (*end_batch)(struct job *job),
		(*close)(struct job *job); /* may be NULL */
};

#define WINDOW_MAX 64

/* Each ends with a row that has no name. */
extern const struct work one_sided_works[], fabric_works[];

static inline int partner(const struct job *job)
{
	return job->rank ^ 1;
}

static inline bool leads_pair(const struct job *job)
{
	return job->rank < partner(job);
}

/* NULL if there is none of that name. */
const struct work *work_find(const char *name);

/* Ends the whole job with a message. */
[[gnu::format(printf, 1, 2), noreturn]] void fail(const char *format, ...);
