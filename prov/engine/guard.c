/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/engine/guard.h"

#include "common/report.h"
#include "prov/tss/crc.h"
#include "prov/tss/tss.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define SEALED_OVERHEAD (UET_TSS_OVERHEAD + UET_STAMP_BYTES)
#define REREAD_EVERY_NS UET_SECOND
#define REPORT_EVERY_NS (60 * UET_SECOND)
#define CACHE_LINE 64

static_assert(UET_PAYLOAD_MAX + UET_REQUEST_HEADER_BYTES + UET_ATOMIC_HEADER_BYTES +
			      SEALED_OVERHEAD <=
		      UET_PACKET_MAX,
	      "the longest sealed packet");

size_t uet_guard_overhead(const struct uet_settings *settings)
{
	if (settings->key_file)
		return SEALED_OVERHEAD;
	return settings->crc ? UET_CRC_BYTES : 0;
}

static bool load_keys(struct uet_guard *guard)
{
	struct uet_keys keys;
	bool loaded = uet_keys_read(guard->key_file, &keys, &guard->fault);

	if (loaded) {
		uet_tss_set_keys(guard->tss, &keys);
		*guard->fault.text = '\0';
	}
	explicit_bzero(&keys, sizeof(keys));
	guard->reread_ns = guard->net->ops->now_ns(guard->net) + REREAD_EVERY_NS;
	return loaded;
}

/* A Secret is as easily put in the environment as mounted, and its key must not reach the log. */
static bool is_key_text(const char *path)
{
	const char *name = basename(path);
	struct uet_key_fault fault;
	struct uet_keys keys;
	bool parsed = uet_keys_parse(name, strlen(name), &keys, &fault);

	explicit_bzero(&keys, sizeof(keys));
	return parsed && access(path, F_OK);
}

int uet_guard_init(struct uet_guard *guard, const struct uet_settings *settings,
		   struct uet_net *net, struct uet_counters *counters)
{
	*guard = (struct uet_guard){ .net = net,
				     .counters = counters,
				     .key_file = settings->key_file,
				     .overhead = uet_guard_overhead(settings) };
	if (!guard->overhead)
		return 0;
	guard->opened = aligned_alloc(CACHE_LINE, UET_PACKET_MAX);
	guard->wrapped = aligned_alloc(CACHE_LINE, (size_t)UET_BURST_PACKETS * UET_PACKET_MAX);
	if (!guard->opened || !guard->wrapped)
		return -ENOMEM;
	if (!guard->key_file)
		return 0;
	guard->tss = uet_tss_create(getentropy);
	if (!guard->tss) {
		uet_report("FI_UET_KEY_FILE is set, but AES-256-GCM and CMAC could not be set up; "
			   "check OpenSSL's configuration");
		return -ENOTSUP;
	}
	if (load_keys(guard))
		return 0;
	if (is_key_text(guard->key_file))
		uet_report("FI_UET_KEY_FILE holds a key; set it to the path of the key's file");
	else
		uet_report("the key file %s (FI_UET_KEY_FILE) %s", guard->key_file,
			   guard->fault.text);
	return -EINVAL;
}

void uet_guard_fini(struct uet_guard *guard)
{
	if (guard->tss)
		uet_tss_destroy(guard->tss);
	free(guard->opened);
	free(guard->wrapped);
}

/* Whoever mends the file must learn whether that worked, before taking a rotation further. */
[[gnu::cold]] static void reload_keys(struct uet_guard *guard)
{
	struct uet_key_fault before = guard->fault;
	bool loaded = load_keys(guard);

	if (!strcmp(guard->fault.text, before.text))
		return;
	if (loaded)
		uet_report("the key file %s is good again, and its keys are in use",
			   guard->key_file);
	else
		uet_report("warning: going on with the keys in use, since the key file %s now %s",
			   guard->key_file, guard->fault.text);
}

void uet_guard_refresh(struct uet_guard *guard, uint64_t now_ns)
{
	if (guard->tss && uet_unlikely(now_ns >= guard->reread_ns))
		reload_keys(guard);
}

/* A long payload is encrypted straight from the user's memory. */
static size_t seal(struct uet_guard *guard, const struct uet_outer_headers *outer,
		   const struct uet_packet *packet, const struct uet_iov *payload, uint8_t *out)
{
	uint8_t *text = out + UET_TSS_HEADER_BYTES;
	size_t header_len = UET_STAMP_BYTES + uet_wire_encode(packet, text + UET_STAMP_BYTES);
	struct iovec pieces[1 + UET_IOV_MAX];
	size_t count = 1;

	uet_wire_encode_stamp(packet->type == UET_PDS_UUD_REQ ? 0 : packet->stamp, text);
	pieces[0] = (struct iovec){ text, header_len };
	if (payload->len > UET_COPIED_PAYLOAD_MAX) {
		for (size_t i = 0; i < payload->count; i++)
			pieces[count++] = payload->pieces[i];
	} else {
		uet_iov_gather(payload, text + header_len);
		pieces[0].iov_len += payload->len;
	}
	return uet_tss_seal(guard->tss, outer, pieces, count, out)
		       ? UET_TSS_OVERHEAD + header_len + payload->len
		       : 0;
}

size_t uet_guard_wrap(struct uet_guard *guard, const struct uet_addr *to,
		      const struct uet_packet *packet, const struct uet_iov *payload, uint8_t *out)
{
	static const struct uet_iov nothing;
	struct uet_outer_headers outer = uet_wire_outer_headers(&guard->net->local.ip, to);
	size_t len;

	payload = payload ?: &nothing;
	if (guard->tss)
		return seal(guard, &outer, packet, payload, out);
	len = uet_wire_encode(packet, out);
	uet_iov_gather(payload, out + len);
	uet_crc_append(&outer, out, len + payload->len);
	return len + payload->len + UET_CRC_BYTES;
}

[[gnu::cold]] static bool turn_away(struct uet_guard *guard, const struct in6_addr *from,
				    uint64_t *counter, const char *why)
{
	uint64_t now_ns = guard->net->ops->now_ns(guard->net);

	++*counter;
	if (now_ns < guard->next_report_ns)
		return false;
	guard->next_report_ns = now_ns + REPORT_EVERY_NS;
	uet_report("warning: %s dropped a packet from %s that failed %s. This is said at most once "
		   "a minute",
		   uet_addr_format(&guard->net->local).text,
		   uet_addr_format(&(struct uet_addr){ .ip = *from }).text, why);
	return false;
}

static bool unseal(struct uet_guard *guard, const struct uet_outer_headers *outer,
		   struct uet_opened *packet)
{
	if (packet->len < SEALED_OVERHEAD || packet->len > UET_PACKET_MAX ||
	    !uet_tss_open(guard->tss, outer, packet->data, packet->len, guard->opened))
		return false;
	*packet = (struct uet_opened){ .data = guard->opened + UET_STAMP_BYTES,
				       .len = packet->len - SEALED_OVERHEAD,
				       .stamp = uet_wire_decode_stamp(guard->opened) };
	return true;
}

bool uet_guard_check(struct uet_guard *guard, const struct uet_rx_train *train,
		     struct uet_opened *packet)
{
	const struct in6_addr *from = &train->from;
	struct uet_outer_headers outer = uet_wire_outer_headers(from, &guard->net->local);
	bool sealed = uet_wire_is_sealed(packet->data, packet->len);
	uint64_t *unauthentic = &guard->counters->rx_unauthentic;

	if (train->in_memory && guard->tss &&
	    uet_wire_decode_bare(&packet->stamp, packet->data, packet->len)) {
		packet->data += UET_BARE_PREFIX_BYTES;
		packet->len -= UET_BARE_PREFIX_BYTES;
		packet->bare = true;
		return true;
	}
	if (uet_unlikely(sealed && !guard->tss))
		return turn_away(guard, from, unauthentic,
				 "authentication: it is encrypted, and FI_UET_KEY_FILE is not set "
				 "here");
	if (uet_unlikely(!sealed && guard->tss))
		return turn_away(guard, from, unauthentic,
				 "authentication: it is not encrypted, so its sender has no "
				 "FI_UET_KEY_FILE");
	if (sealed)
		return unseal(guard, &outer, packet) ||
		       turn_away(guard, from, unauthentic,
				 "authentication: its sender has another key (FI_UET_KEY_FILE), or "
				 "it was forged or altered");
	if (packet->len < UET_CRC_BYTES ||
	    !uet_crc_holds(&outer, packet->data, packet->len - UET_CRC_BYTES))
		return turn_away(guard, from, &guard->counters->rx_bad_crc,
				 "its CRC: it was damaged, or its sender has not set FI_UET_CRC");
	packet->len -= UET_CRC_BYTES;
	return true;
}
