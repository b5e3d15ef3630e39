/* SPDX-License-Identifier: BSD-2-Clause */
/* Event queues. With no connections, they carry only the results of insertion and registration. */
#pragma once

#include "prov/fi/waitable.h"

struct uet_eq {
	struct uet_object object;
	struct fid_eq fid;
	struct uet_waitable waitable;
	pthread_mutex_t lock; /* of @events; may be taken with a domain's held */
	struct uet_list events;
};

int uet_eq_open(struct fid_fabric *fabric_fid, struct fi_eq_attr *attr, struct fid_eq **opened,
		void *context);

/* Puts a queue of @fabric into *@slot, which must be empty, and holds it. */
[[nodiscard]] int uet_eq_bind(const struct uet_object *fabric, struct fid *fid,
			      struct uet_eq **slot);

/* Queues @event, or an error if @err, a positive FI_E*, is not 0. Fails only without memory. */
[[nodiscard]] int uet_eq_report(struct uet_eq *eq, uint32_t event, int err,
				const struct fi_eq_entry *entry);
