/* SPDX-License-Identifier: BSD-2-Clause */
/* A wait set: one bell for queues and counters, which may be of several domains. */
#pragma once

#include "prov/fi/waitable.h"

struct uet_waitset {
	struct uet_object object;
	struct fid_wait fid;
	struct uet_waitable waitable;
	pthread_mutex_t lock; /* of @members; taken before their locks */
	struct uet_list members;
};

int uet_waitset_open(struct fid_fabric *fabric_fid, struct fi_wait_attr *attr,
		     struct fid_wait **opened);

void uet_waitset_add(struct uet_waitset *set, struct uet_waitable *member);
void uet_waitset_remove(struct uet_waitset *set, struct uet_waitable *member);
