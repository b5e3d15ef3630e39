/* SPDX-License-Identifier: BSD-2-Clause */
/* A fabric is one subnet. It holds the settings for everything that is opened on it. */
#pragma once

#include "common/settings.h"
#include "prov/fi/object.h"

struct uet_fabric {
	struct uet_object object;
	struct fid_fabric fid;
	char *name;
	struct uet_settings settings;
};

static inline struct uet_fabric *uet_fabric_of(struct uet_object *object)
{
	return uet_container_of(object, struct uet_fabric, object);
}

static inline struct uet_fabric *uet_fabric_from(struct fid_fabric *fid)
{
	return uet_container_of(fid, struct uet_fabric, fid);
}

/* Whether the application was written before libfabric 1.5. Intel MPI says 0.0, and means 1.5. */
static inline bool uet_api_is_old(uint32_t version)
{
	return version && FI_VERSION_LT(version, FI_VERSION(1, 5));
}

/* Error entries then end before err_data_size. */
static inline bool uet_fabric_is_old(const struct uet_fabric *fabric)
{
	return uet_api_is_old(fabric->fid.api_version);
}

int uet_fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **opened, void *context);
