/* SPDX-License-Identifier: BSD-2-Clause */
#include "nccl-plugin/properties.h"

#include "nccl-plugin/devices.h"
#include "nccl-plugin/rails.h"

#include <limits.h>

static enum nccl_result describe(int index, struct nccl_properties_head *head)
{
	const struct uet_nccl_device *device = uet_nccl_device(index);

	*head = (struct nccl_properties_head){};
	if (!device)
		return NCCL_INTERNAL_ERROR;
	head->name = device->iface.name;
	head->pci_path = device->pci_path;
	head->guid = device->iface.index;
	head->pointer_kinds = NCCL_POINTER_HOST;
	head->link.mbits_per_s =
		(int)((device->iface.bits_per_s ?: UET_NCCL_GUESSED_BITS_PER_S) / 1000000);
	head->link.max_connections = INT_MAX;
	head->link.max_group = 1;
	return NCCL_SUCCESS;
}

enum nccl_result uet_nccl_properties_v8(int device, struct nccl_properties_v8 *properties)
{
	struct nccl_properties_head head;
	enum nccl_result result = describe(device, &head);

	*properties = (struct nccl_properties_v8){ .name = head.name,
						   .pci_path = head.pci_path,
						   .guid = head.guid,
						   .pointer_kinds = head.pointer_kinds,
						   .link = head.link };
	return result;
}

enum nccl_result uet_nccl_properties_v9(int device, struct nccl_properties_v9 *properties)
{
	*properties = (struct nccl_properties_v9){ .merged_count = 1,
						   .merged = { device },
						   .max_p2p_bytes = NCCL_MESSAGE_MAX,
						   .max_collective_bytes = NCCL_MESSAGE_MAX };
	return describe(device, &properties->head);
}

enum nccl_result uet_nccl_properties_v11(int device, void *opaque)
{
	struct nccl_properties_v11 *properties = opaque;

	properties->max_multi_request = 1;
	return uet_nccl_properties_v9(device, &properties->v9);
}

enum nccl_result uet_nccl_properties_v12(int device, void *opaque)
{
	struct nccl_properties_v12 *properties = opaque;

	*properties = (struct nccl_properties_v12){ .merged_count = 1,
						    .merged = { device },
						    .max_p2p_bytes = NCCL_MESSAGE_MAX,
						    .max_collective_bytes = NCCL_MESSAGE_MAX,
						    .max_multi_request = 1,
						    .rail_id = NCCL_UNDEFINED,
						    .plane_id = NCCL_UNDEFINED };
	return describe(device, &properties->head);
}
