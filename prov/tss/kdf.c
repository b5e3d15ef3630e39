/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/tss/kdf.h"

#include <endian.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>

#define BLOCK_BYTES 16
#define DERIVED_BITS (8 * (UET_KEY_BYTES + UET_IV_BYTES))

struct [[gnu::packed]] input {
	uint8_t round;
	uint16_t label;
	uint8_t separator;
	uint16_t epoch;
	uint32_t rekey, identity;
	uint16_t bits;
};

static_assert(sizeof(struct input) == BLOCK_BYTES, "the short form");
static_assert(sizeof(struct uet_derived) % BLOCK_BYTES == 0, "whole rounds");

EVP_MAC_CTX *uet_kdf_create(void)
{
	/* OpenSSL copies only a CMAC that has had some key. */
	static const uint8_t no_key[UET_KEY_BYTES];
	char cipher[] = "AES-256-CBC";
	OSSL_PARAM params[] = { OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_CIPHER, cipher, 0),
				OSSL_PARAM_END };
	EVP_MAC *cmac = EVP_MAC_fetch(nullptr, OSSL_MAC_NAME_CMAC, nullptr);
	EVP_MAC_CTX *kdf = cmac ? EVP_MAC_CTX_new(cmac) : nullptr;

	EVP_MAC_free(cmac);
	if (kdf && EVP_MAC_init(kdf, no_key, sizeof(no_key), params))
		return kdf;
	EVP_MAC_CTX_free(kdf);
	return nullptr;
}

bool uet_kdf_derive(const EVP_MAC_CTX *kdf, const uint8_t *key,
		    const struct uet_kdf_context *context, struct uet_derived *derived)
{
	struct input input = { .label = htobe16(context->label),
			       .epoch = htobe16(context->epoch),
			       .rekey = htobe32(context->rekey),
			       .identity = htobe32(context->identity),
			       .bits = htobe16(DERIVED_BITS) };
	/* A copy, because freeing it is what wipes the key from OpenSSL's heap. */
	EVP_MAC_CTX *cmac = EVP_MAC_CTX_dup(kdf);
	bool done = cmac;
	size_t len;

	for (size_t at = 0; done && at < sizeof(*derived); at += BLOCK_BYTES) {
		input.round++;
		done = EVP_MAC_init(cmac, at ? nullptr : key, at ? 0 : UET_KEY_BYTES, nullptr) &&
		       EVP_MAC_update(cmac, (const uint8_t *)&input, sizeof(input)) &&
		       EVP_MAC_final(cmac, (uint8_t *)derived + at, &len, BLOCK_BYTES);
	}
	EVP_MAC_CTX_free(cmac);
	return done;
}
