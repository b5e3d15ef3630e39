/* SPDX-License-Identifier: BSD-2-Clause */
/* A domain is one address of one interface. Its progress lock guards every object opened on it. */
#pragma once

#include "common/iface.h"
#include "prov/engine/progress.h"
#include "prov/fi/fabric.h"

struct uet_eq;

struct uet_domain {
	struct uet_object object;
	struct fid_domain fid;
	struct uet_progress *progress;
	const struct uet_settings *settings; /* the fabric's */
	struct uet_iface iface;
	struct uet_list link; /* among the process's domains */
	struct uet_hash regions;
	int mr_mode;
	uint32_t tclass;
	uint32_t job_id;	   /* of endpoints that have no authorization key of their own */
	struct uet_eq *eq;	   /* for events that have no queue of their own; may be NULL */
	bool reports_registration; /* in @eq */
};

static inline struct uet_domain *uet_domain_of(struct uet_object *object)
{
	return uet_container_of(object, struct uet_domain, object);
}

static inline struct uet_domain *uet_domain_from(struct fid_domain *fid)
{
	return uet_container_of(fid, struct uet_domain, fid);
}

int uet_domain_open(struct fid_fabric *fabric_fid, struct fi_info *info, struct fid_domain **opened,
		    void *context);
