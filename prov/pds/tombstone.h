/* SPDX-License-Identifier: BSD-2-Clause */
/* Traces of closed PDCs, so that a late SYN packet cannot open one again and be delivered twice. */
#pragma once

#include "prov/pds/pds.h"

/*
 * @origin is the hash that names a PDC. Its @ticket is spent when the tombstone goes, which without
 * memory is at once.
 */
void uet_tombstone_add(struct uet_pds *pds, uint64_t origin, uint64_t ticket, uint64_t now_ns);
bool uet_tombstone_exists(const struct uet_pds *pds, uint64_t origin);
void uet_tombstones_expire(struct uet_pds *pds, uint64_t now_ns);
