/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The live memory of this host's endpoints. The kernel decides whose we may open. What it holds
 * is another process's word, and is checked before use.
 */
#pragma once

#include "common/live.h"
#include "tools/json.h"

#include <sys/types.h>

struct uet_filter {
	uint64_t pid; /* 0 for any */
	const char *job;
};

#define UET_FILTER_OPTIONS(filter)                                                              \
	{                                                                                       \
		"pid",                                                                          \
		"PID",                                                                          \
		"only this process",                                                            \
		.count = &(filter)->pid,                                                        \
		.least = 1,                                                                     \
		.most = INT32_MAX                                                               \
	},                                                                                      \
	{                                                                                       \
		"job", "JOB", "only this job, as the launcher calls it", .text = &(filter)->job \
	}

struct uet_source {
	int fd;
	struct uet_live_head head; /* as it was when found */
	/* Its pid, user, command, job, rank, address and back end. */
	json_t *identity;
};

struct uet_sources {
	struct uet_source *all;
	size_t count;
};

/* @access is O_RDONLY or O_RDWR. Says, once, which processes run another release. */
struct uet_sources uet_sources_open(const struct uet_filter *filter, int access);
void uet_sources_close(struct uet_sources *sources);

/* Returns false for an entry that is free or beyond the last. */
bool uet_source_read_peer(const struct uet_source *source, size_t index,
			  struct uet_live_peer *peer);

/* Its address, or "others" for entry 0. */
struct uet_addr_text uet_peer_name(size_t index, const struct uet_live_peer *peer);

/* The words for "no jobs", for people. */
const char *uet_no_sources_text(const struct uet_filter *filter);
