/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The transport security sublayer of one endpoint, in UET's cluster mode: each sender's packet key
 * is derived from the shared key and its TSS header. docs/security.md has the format, and the
 * argument that no key and IV are used twice.
 */
#pragma once

#include "prov/tss/gcm.h"
#include "prov/wire/sealed.h"

#define UET_TSS_OVERHEAD (UET_TSS_HEADER_BYTES + UET_TAG_BYTES)
/* The counter's bits from this one up go into the key, so none seals more than 2^24 packets. */
#define UET_REKEY_SHIFT 24
/* The most senders whose keys are kept ready. Any other costs a derivation. */
#define UET_SENDERS_KEPT 4096

struct uet_tss;

/* @draw fills a buffer with random bytes, as getentropy() does. Returns NULL if OpenSSL fails. */
struct uet_tss *uet_tss_create(int (*draw)(void *buffer, size_t len));
/* Wipes every key. */
void uet_tss_destroy(struct uet_tss *tss);

/* Until it has keys, nothing can be sealed or opened. */
void uet_tss_set_keys(struct uet_tss *tss, const struct uet_keys *keys);

/*
 * Writes the TSS header, then @pieces encrypted, then the tag. The first piece may already be in
 * its place. Fails only without memory or keys.
 */
[[nodiscard]] bool uet_tss_seal(struct uet_tss *tss, const struct uet_outer_headers *outer,
				const struct iovec *pieces, size_t count, uint8_t *out);

/*
 * Takes any @len bytes. If they are authentic, writes @len - UET_TSS_OVERHEAD bytes of plain text.
 * If not, nothing is remembered of them.
 */
[[nodiscard]] bool uet_tss_open(struct uet_tss *tss, const struct uet_outer_headers *outer,
				const uint8_t *packet, size_t len, uint8_t *out);
