/* SPDX-License-Identifier: BSD-2-Clause */
/* UET's key derivation: NIST SP 800-108 in counter mode with AES-256-CMAC, in its short form. */
#pragma once

#include "prov/tss/keys.h"

#include <openssl/types.h>

#define UET_IV_BYTES 12

enum uet_kdf_label {
	UET_KDF_CLUSTER = 'U' << 8 | '1',
	UET_KDF_DOMAIN = 'U' << 8 | 'D', /* ours: from a file's key to a domain's */
};

struct uet_kdf_context {
	uint16_t label, epoch;
	uint32_t rekey, identity;
};

/* Whoever has one wipes it. */
struct uet_derived {
	uint8_t key[UET_KEY_BYTES];
	uint8_t iv_mask[UET_IV_BYTES];
	uint8_t rest_of_block[4];
};

/* A CMAC with no key, for EVP_MAC_CTX_free(); or NULL. */
EVP_MAC_CTX *uet_kdf_create(void);

/* Fails only without memory. @key may lie in @derived. */
[[nodiscard]] bool uet_kdf_derive(const EVP_MAC_CTX *kdf, const uint8_t *key,
				  const struct uet_kdf_context *context,
				  struct uet_derived *derived);
