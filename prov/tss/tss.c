/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/tss/tss.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <sys/mman.h>

#define SDI_MAX ((UINT32_C(1) << 24) - 1)
#define COUNTER_END (UINT64_C(1) << 48)

/* A peer's packet key, which has opened a packet. */
struct sender {
	struct uet_hash_node node;
	struct uet_list by_use;
	struct uet_tss_header header; /* of that packet */
	struct uet_gcm gcm;
};

/* Left out of core dumps, and zeroed in a forked child, which must not go on with our counter. */
struct vault {
	struct uet_keys keys;
	struct uet_tss_header next; /* for the next packet that we seal */
	uint64_t rekey_at;	    /* the counter at which our key is used up; 0 if we have none */
	struct uet_derived derived; /* only while a key is being set */
};

struct uet_tss {
	struct vault *vault;
	int (*draw)(void *buffer, size_t len);
	EVP_MAC_CTX *kdf;
	struct uet_cipher cipher;
	struct uet_gcm own;
	struct uet_gcm trial; /* for a packet from a sender that we do not know */
	struct uet_hash senders;
	struct uet_list senders_by_use; /* least recent first */
};

/* The authenticated data. */
struct preamble {
	struct uet_outer_headers outer;
	uint8_t header[UET_TSS_HEADER_BYTES];
};

static struct vault *create_vault(void)
{
	struct vault *vault = mmap(nullptr, sizeof(*vault), PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (vault == MAP_FAILED)
		return nullptr;
	if (madvise(vault, sizeof(*vault), MADV_DONTDUMP) ||
	    madvise(vault, sizeof(*vault), MADV_WIPEONFORK)) {
		munmap(vault, sizeof(*vault));
		return nullptr;
	}
	return vault;
}

struct uet_tss *uet_tss_create(int (*draw)(void *buffer, size_t len))
{
	struct uet_tss *tss = calloc(1, sizeof(*tss));

	if (!tss)
		return nullptr;
	tss->draw = draw;
	uet_hash_init(&tss->senders);
	uet_list_init(&tss->senders_by_use);
	/* Endpoints drain at exit, after OpenSSL's own exit handler would have run. */
	OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
	tss->vault = create_vault();
	tss->kdf = uet_kdf_create();
	if (tss->vault && tss->kdf && uet_cipher_init(&tss->cipher))
		return tss;
	uet_tss_destroy(tss);
	return nullptr;
}

static void forget_senders(struct uet_tss *tss)
{
	uet_list_for_each (sender, &tss->senders_by_use, struct sender, by_use) {
		uet_hash_remove(&tss->senders, &sender->node);
		uet_gcm_wipe(&tss->cipher, &sender->gcm);
		free(sender);
	}
	uet_list_init(&tss->senders_by_use);
	uet_gcm_wipe(&tss->cipher, &tss->trial);
}

void uet_tss_destroy(struct uet_tss *tss)
{
	forget_senders(tss);
	uet_hash_fini(&tss->senders);
	uet_gcm_wipe(&tss->cipher, &tss->own);
	uet_cipher_fini(&tss->cipher);
	EVP_MAC_CTX_free(tss->kdf);
	if (tss->vault) {
		explicit_bzero(tss->vault, sizeof(*tss->vault));
		munmap(tss->vault, sizeof(*tss->vault));
	}
	free(tss);
}

/* By bytes, since memcpy() would leave the keys in vector registers, which a core dump has. */
static void copy_keys(volatile struct uet_keys *to, const struct uet_keys *from)
{
	to->count = from->count;
	for (size_t k = 0; k < UET_KEYS_MAX; k++)
		for (size_t i = 0; i < UET_KEY_BYTES; i++)
			to->key[k][i] = from->key[k][i];
}

void uet_tss_set_keys(struct uet_tss *tss, const struct uet_keys *keys)
{
	struct vault *vault = tss->vault;

	if (!CRYPTO_memcmp(&vault->keys, keys, sizeof(*keys)))
		return;
	if (CRYPTO_memcmp(vault->keys.key[0], keys->key[0], UET_KEY_BYTES)) {
		vault->next.an ^= vault->rekey_at != 0;
		vault->rekey_at = 0;
		uet_gcm_wipe(&tss->cipher, &tss->own);
	}
	copy_keys(&vault->keys, keys);
	forget_senders(tss);
}

static uint32_t rekey_of(const struct uet_tss_header *header)
{
	return header->counter >> UET_REKEY_SHIFT;
}

static bool derive(struct uet_tss *tss, const uint8_t *key, const struct uet_tss_header *header,
		   struct uet_gcm *gcm)
{
	struct uet_kdf_context domain = { .label = UET_KDF_DOMAIN, .identity = header->sdi };
	struct uet_kdf_context sender = { .label = UET_KDF_CLUSTER,
					  .epoch = header->epoch,
					  .rekey = rekey_of(header),
					  .identity = header->ssi };
	struct uet_derived *derived = &tss->vault->derived;
	bool done = uet_kdf_derive(tss->kdf, key, &domain, derived) &&
		    uet_kdf_derive(tss->kdf, derived->key, &sender, derived) &&
		    uet_gcm_set_key(&tss->cipher, gcm, derived);

	explicit_bzero(derived, sizeof(*derived));
	return done;
}

static bool draw_identity(struct uet_tss *tss)
{
	struct uet_tss_header *next = &tss->vault->next;
	uint64_t bits[2];

	if (tss->draw(bits, sizeof(bits)))
		return false;
	next->sdi = 1 + (bits[0] >> 32) % SDI_MAX;
	next->ssi = (uint32_t)bits[0];
	next->epoch = bits[1] / COUNTER_END;
	next->counter = bits[1] % COUNTER_END;
	return true;
}

[[gnu::cold]] static bool rekey(struct uet_tss *tss)
{
	struct vault *vault = tss->vault;
	bool has_identity = vault->rekey_at && vault->rekey_at < COUNTER_END;

	vault->rekey_at = 0;
	if (!vault->keys.count || !(has_identity || draw_identity(tss)) ||
	    !derive(tss, vault->keys.key[0], &vault->next, &tss->own))
		return false;
	vault->rekey_at = ((uint64_t)rekey_of(&vault->next) + 1) << UET_REKEY_SHIFT;
	return true;
}

static struct uet_gcm_context context_of(const struct preamble *preamble)
{
	return (struct uet_gcm_context){
		.iv = preamble->header + UET_TSS_HEADER_BYTES - UET_IV_BYTES,
		.data = (const uint8_t *)preamble,
		.len = sizeof(*preamble),
	};
}

bool uet_tss_seal(struct uet_tss *tss, const struct uet_outer_headers *outer,
		  const struct iovec *pieces, size_t count, uint8_t *out)
{
	struct preamble preamble = { .outer = *outer };
	struct uet_gcm_context context = context_of(&preamble);
	struct vault *vault = tss->vault;

	if (uet_unlikely(vault->next.counter >= vault->rekey_at) && !rekey(tss))
		return false;
	uet_wire_encode_tss(&vault->next, preamble.header);
	vault->next.counter++;
	out = mempcpy(out, preamble.header, sizeof(preamble.header));
	return uet_gcm_seal(&tss->cipher, &tss->own, &context, pieces, count, out);
}

static uint64_t hash_of(const struct uet_tss_header *header)
{
	return uet_hash_mix((uint64_t)rekey_of(header) << 32 | header->ssi);
}

static struct sender *find_sender(const struct uet_tss *tss, const struct uet_tss_header *header)
{
	uet_hash_for_each_match (sender, &tss->senders, hash_of(header), struct sender, node)
		if (sender->header.ssi == header->ssi && sender->header.sdi == header->sdi &&
		    sender->header.epoch == header->epoch &&
		    rekey_of(&sender->header) == rekey_of(header))
			return sender;
	return nullptr;
}

/* Keeps the trial key as that of @header's sender. Without memory it is derived again next time. */
static void keep_sender(struct uet_tss *tss, const struct uet_tss_header *header)
{
	struct sender *sender =
		tss->senders.count < UET_SENDERS_KEPT
			? calloc(1, sizeof(*sender))
			: uet_list_first(&tss->senders_by_use, struct sender, by_use);
	struct uet_gcm spare;

	if (!sender)
		return;
	spare = sender->gcm;
	sender->gcm = tss->trial;
	tss->trial = spare;
	sender->header = *header;
	uet_hash_remove(&tss->senders, &sender->node);
	uet_hash_insert(&tss->senders, &sender->node, hash_of(header));
	uet_list_remove(&sender->by_use);
	uet_list_append(&tss->senders_by_use, &sender->by_use);
}

bool uet_tss_open(struct uet_tss *tss, const struct uet_outer_headers *outer, const uint8_t *packet,
		  size_t len, uint8_t *out)
{
	const uint8_t *text = packet + MIN(len, UET_TSS_HEADER_BYTES);
	struct preamble preamble = { .outer = *outer };
	struct uet_gcm_context context = context_of(&preamble);
	const struct uet_keys *keys = &tss->vault->keys;
	struct uet_tss_header header;
	struct sender *sender;

	if (uet_unlikely(len < UET_TSS_OVERHEAD))
		return false;
	len -= UET_TSS_OVERHEAD;
	memcpy(preamble.header, packet, sizeof(preamble.header));
	if (uet_unlikely(!uet_wire_decode_tss(&header, preamble.header)))
		return false;
	sender = find_sender(tss, &header);
	if (sender) {
		if (uet_unlikely(
			    !uet_gcm_open(&tss->cipher, &sender->gcm, &context, text, len, out)))
			return false;
		uet_list_remove(&sender->by_use);
		uet_list_append(&tss->senders_by_use, &sender->by_use);
		return true;
	}
	/* Ranks rotate at different times, so a header cannot name a key's place in our file. */
	for (size_t i = 0; i < keys->count; i++) {
		if (derive(tss, keys->key[i], &header, &tss->trial) &&
		    uet_gcm_open(&tss->cipher, &tss->trial, &context, text, len, out)) {
			keep_sender(tss, &header);
			return true;
		}
	}
	return false;
}
