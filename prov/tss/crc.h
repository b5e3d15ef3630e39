/* SPDX-License-Identifier: BSD-2-Clause */
/* The CRC-32C trailer: a stronger check than UDP's against accidents, and none against attack. */
#pragma once

#include "prov/wire/sealed.h"

#define UET_CRC_BYTES 4

/* In both, @len does not count the trailer. */
void uet_crc_append(const struct uet_outer_headers *outer, uint8_t *packet, size_t len);
[[nodiscard]] bool uet_crc_holds(const struct uet_outer_headers *outer, const uint8_t *packet,
				 size_t len);
