/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/tss/gcm.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/provider.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ALGORITHM "AES-256-GCM"
/* The state is opaque. It has about 1 KiB in OpenSSL 3. */
#define STATE_BYTES_MAX 2048

static void take_functions(struct uet_cipher *cipher, const OSSL_DISPATCH *function)
{
	for (; function->function_id; function++) {
		switch (function->function_id) {
		case OSSL_FUNC_CIPHER_NEWCTX:
			cipher->create = OSSL_FUNC_cipher_newctx(function);
			break;
		case OSSL_FUNC_CIPHER_FREECTX:
			cipher->destroy = OSSL_FUNC_cipher_freectx(function);
			break;
		case OSSL_FUNC_CIPHER_ENCRYPT_INIT:
			cipher->begin_sealing = OSSL_FUNC_cipher_encrypt_init(function);
			break;
		case OSSL_FUNC_CIPHER_DECRYPT_INIT:
			cipher->begin_opening = OSSL_FUNC_cipher_decrypt_init(function);
			break;
		case OSSL_FUNC_CIPHER_UPDATE:
			cipher->update = OSSL_FUNC_cipher_update(function);
			break;
		case OSSL_FUNC_CIPHER_FINAL:
			cipher->finish = OSSL_FUNC_cipher_final(function);
			break;
		case OSSL_FUNC_CIPHER_GET_CTX_PARAMS:
			cipher->get = OSSL_FUNC_cipher_get_ctx_params(function);
			break;
		default:
			break;
		}
	}
}

bool uet_cipher_init(struct uet_cipher *cipher)
{
	const OSSL_ALGORITHM *offers;
	const OSSL_PROVIDER *provider;
	int no_cache;

	*cipher = (struct uet_cipher){ .algorithm = EVP_CIPHER_fetch(nullptr, ALGORITHM, nullptr) };
	if (!cipher->algorithm)
		return false;
	provider = EVP_CIPHER_get0_provider(cipher->algorithm);
	offers = OSSL_PROVIDER_query_operation(provider, OSSL_OP_CIPHER, &no_cache);
	for (const OSSL_ALGORITHM *offer = offers; offer && offer->algorithm_names; offer++)
		if (!strncmp(offer->algorithm_names, ALGORITHM ":", strlen(ALGORITHM ":")))
			take_functions(cipher, offer->implementation);
	OSSL_PROVIDER_unquery_operation(provider, OSSL_OP_CIPHER, offers);
	return cipher->create && cipher->destroy && cipher->begin_sealing &&
	       cipher->begin_opening && cipher->update && cipher->finish && cipher->get;
}

void uet_cipher_fini(struct uet_cipher *cipher)
{
	EVP_CIPHER_free(cipher->algorithm);
}

static void *create_state(const struct uet_cipher *cipher)
{
	char *state = cipher->create(
		OSSL_PROVIDER_get0_provider_ctx(EVP_CIPHER_get0_provider(cipher->algorithm)));
	size_t into_page = (uintptr_t)state % getpagesize();

	/* If the range runs off the heap's end, this fails only after marking the rest. */
	if (state)
		(void)madvise(state - into_page, into_page + STATE_BYTES_MAX, MADV_DONTDUMP);
	return state;
}

bool uet_gcm_set_key(const struct uet_cipher *cipher, struct uet_gcm *gcm,
		     const struct uet_derived *derived)
{
	gcm->state = gcm->state ?: create_state(cipher);
	memcpy(gcm->iv_mask, derived->iv_mask, UET_IV_BYTES);
	return gcm->state &&
	       cipher->begin_sealing(gcm->state, derived->key, UET_KEY_BYTES, nullptr, 0, nullptr);
}

void uet_gcm_wipe(const struct uet_cipher *cipher, struct uet_gcm *gcm)
{
	if (gcm->state)
		cipher->destroy(gcm->state);
	explicit_bzero(gcm, sizeof(*gcm));
}

static bool begin(const struct uet_cipher *cipher, const struct uet_gcm *gcm,
		  const struct uet_gcm_context *context, const OSSL_PARAM *expected_tag)
{
	uint8_t iv[UET_IV_BYTES];
	size_t done;

	for (size_t i = 0; i < sizeof(iv); i++)
		iv[i] = context->iv[i] ^ gcm->iv_mask[i];
	return (expected_tag ? cipher->begin_opening : cipher->begin_sealing)(
		       gcm->state, nullptr, 0, iv, sizeof(iv), expected_tag) &&
	       cipher->update(gcm->state, nullptr, &done, context->len, context->data,
			      context->len);
}

bool uet_gcm_seal(const struct uet_cipher *cipher, const struct uet_gcm *gcm,
		  const struct uet_gcm_context *context, const struct iovec *pieces, size_t count,
		  uint8_t *out)
{
	OSSL_PARAM tag[] = {
		OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, nullptr, UET_TAG_BYTES),
		OSSL_PARAM_END,
	};
	size_t done;

	if (!begin(cipher, gcm, context, nullptr))
		return false;
	for (size_t i = 0; i < count; out += pieces[i++].iov_len)
		if (!cipher->update(gcm->state, out, &done, pieces[i].iov_len, pieces[i].iov_base,
				    pieces[i].iov_len))
			return false;
	tag[0].data = out;
	return cipher->finish(gcm->state, out, &done, 0) && cipher->get(gcm->state, tag);
}

bool uet_gcm_open(const struct uet_cipher *cipher, const struct uet_gcm *gcm,
		  const struct uet_gcm_context *context, const uint8_t *in, size_t len,
		  uint8_t *out)
{
	OSSL_PARAM tag[] = {
		OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, (void *)(in + len),
					UET_TAG_BYTES),
		OSSL_PARAM_END,
	};
	size_t done;

	return begin(cipher, gcm, context, tag) &&
	       cipher->update(gcm->state, out, &done, len, in, len) &&
	       cipher->finish(gcm->state, out + len, &done, 0);
}
