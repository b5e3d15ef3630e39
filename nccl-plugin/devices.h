/* SPDX-License-Identifier: BSD-2-Clause */
/* The devices that NCCL is offered: one for each rail. */
#pragma once

#include "common/iface.h"

#include <rdma/fabric.h>

struct uet_nccl_device {
	struct fi_info *info; /* NULL in the stand-in */
	struct uet_iface iface;
	char *pci_path; /* NULL if it has none */
};

/*
 * Finds the devices unless that has been done; they then last as long as the process, since NCCL
 * keeps their strings. Not thread-safe. Returns false after logging the cause.
 */
[[nodiscard]] bool uet_nccl_devices_find(void);

/* Where none was found: offers one device on which nothing connects. Not thread-safe. */
void uet_nccl_devices_stand_in(void);

int uet_nccl_device_count(void);
/* NULL, with a line in the log, if there is no such device. */
const struct uet_nccl_device *uet_nccl_device(int index);
/* The device to reach @ip from: the one at @index, unless only another is in the subnet of @ip. */
int uet_nccl_device_toward(int index, const struct in6_addr *ip);
