/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/fabric.h"

#include "prov/fi/domain.h"
#include "prov/fi/eq.h"
#include "prov/fi/provider.h"
#include "prov/fi/stats.h"
#include "prov/fi/unsupported.h"
#include "prov/fi/waitset.h"

#include <stdlib.h>

static void fabric_destroy(struct uet_object *object)
{
	struct uet_fabric *fabric = uet_fabric_of(object);

	uet_settings_fini(&fabric->settings);
	free(fabric->name);
	free(fabric);
}

static struct fi_ops fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = uet_object_close,
	.bind = uet_no_bind,
	.control = uet_no_control,
	.ops_open = uet_no_ops_open,
};

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(struct fi_ops_fabric),
	.domain = uet_domain_open,
	.passive_ep = uet_no_passive_ep,
	.eq_open = uet_eq_open,
	.wait_open = uet_waitset_open,
	.trywait = uet_trywait,
};

int uet_fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **opened, void *context)
{
	struct uet_fabric *fabric = calloc(1, sizeof(*fabric));
	int ret;

	if (!fabric)
		return -FI_ENOMEM;
	ret = uet_provider_settings(&fabric->settings);
	if (ret) {
		free(fabric);
		return ret;
	}
	fabric->name = strdup(attr->name);
	ret = fabric->name ? uet_stats_check(&fabric->settings) : -FI_ENOMEM;
	if (ret) {
		fabric_destroy(&fabric->object);
		return ret;
	}
	fabric->fid.ops = &fabric_ops;
	uet_object_init(&fabric->object, nullptr,
			(struct fid){ FI_CLASS_FABRIC, context, &fid_ops }, fabric_destroy);
	*opened = &fabric->fid;
	return 0;
}
