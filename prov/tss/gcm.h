/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * AES-256-GCM through the functions of OpenSSL's provider. EVP would hide where the key schedule
 * lies, which we must know to keep it out of core dumps; it also costs more than a short packet.
 */
#pragma once

#include "prov/tss/kdf.h"

#include <openssl/core_dispatch.h>
#include <sys/uio.h>

#define UET_TAG_BYTES 16

struct uet_cipher {
	EVP_CIPHER *algorithm; /* keeps the provider loaded */
	OSSL_FUNC_cipher_newctx_fn *create;
	OSSL_FUNC_cipher_freectx_fn *destroy;
	OSSL_FUNC_cipher_encrypt_init_fn *begin_sealing;
	OSSL_FUNC_cipher_decrypt_init_fn *begin_opening;
	OSSL_FUNC_cipher_update_fn *update;
	OSSL_FUNC_cipher_final_fn *finish;
	OSSL_FUNC_cipher_get_ctx_params_fn *get;
};

/* One packet key. It has none when zeroed. */
struct uet_gcm {
	void *state;
	uint8_t iv_mask[UET_IV_BYTES];
};

/* What a tag covers besides the text. */
struct uet_gcm_context {
	const uint8_t *iv; /* before masking */
	const uint8_t *data;
	size_t len;
};

/* Call fini even if init fails. */
[[nodiscard]] bool uet_cipher_init(struct uet_cipher *cipher);
void uet_cipher_fini(struct uet_cipher *cipher);

[[nodiscard]] bool uet_gcm_set_key(const struct uet_cipher *cipher, struct uet_gcm *gcm,
				   const struct uet_derived *derived);
void uet_gcm_wipe(const struct uet_cipher *cipher, struct uet_gcm *gcm);

/* Encrypts @pieces to @out, where the first may already lie, and appends the tag. */
[[nodiscard]] bool uet_gcm_seal(const struct uet_cipher *cipher, const struct uet_gcm *gcm,
				const struct uet_gcm_context *context, const struct iovec *pieces,
				size_t count, uint8_t *out);
/* Decrypts @len bytes, which the tag follows. If it fails, @out holds nothing to be trusted. */
[[nodiscard]] bool uet_gcm_open(const struct uet_cipher *cipher, const struct uet_gcm *gcm,
				const struct uet_gcm_context *context, const uint8_t *in,
				size_t len, uint8_t *out);
