/* SPDX-License-Identifier: BSD-2-Clause */
/* What Linux knows of a network interface. Whatever cannot be read is left out. */
#pragma once

#include "tools/json.h"

#include <rdma/fabric.h>

/* Its name, address, MTU, speed, driver and firmware. */
json_t *uet_nic_describe(const struct fi_info *offer);

/* Whether the feature that `ethtool -k` calls @feature is known, and off. */
bool uet_nic_lacks(const char *name, const char *feature);

/* The kernel's and the driver's counts of errors, drops and FEC corrections, by name. */
json_t *uet_nic_errors(const char *name);
