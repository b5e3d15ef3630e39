/* SPDX-License-Identifier: BSD-2-Clause */
/* An authorization key is a JobID, most significant byte first. */
#pragma once

#include "common/base.h"

#include <stdlib.h>
#include <string.h>

#define UET_AUTH_KEY_BYTES 3

static inline bool uet_auth_key_suits(size_t size)
{
	return !size || size == UET_AUTH_KEY_BYTES;
}

static inline uint32_t uet_auth_key_job_id(const uint8_t *key, size_t size, uint32_t otherwise)
{
	return key && size == UET_AUTH_KEY_BYTES ? (uint32_t)(key[0] << 16 | key[1] << 8 | key[2])
						 : otherwise;
}

/* Repeats a hint's key in an fi_info. Returns false without memory. */
static inline bool uet_auth_key_copy(const uint8_t *key, size_t size, uint8_t **copy,
				     size_t *copy_size)
{
	*copy_size = size;
	if (!key || !size)
		return true;
	*copy = malloc(size);
	return *copy && memcpy(*copy, key, size);
}
