/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/tss/tss.h"

#include "prov/pds/session.h"
#include "prov/tss/crc.h"
#include "test/unit/unit.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define TEXT "a packet's worth"
#define COUNTER_END (UINT64_C(1) << 48)
#define REKEY_PACKETS (UINT64_C(1) << UET_REKEY_SHIFT)
#define NEEDLE_BYTES 16

struct sealed {
	uint8_t bytes[sizeof(TEXT) + UET_TSS_OVERHEAD];
	struct uet_tss_header header;
};

static const struct uet_outer_headers outer = { "from here to there" };
static const struct uet_keys some_keys = { 1, { "thirty-one bytes and then a nul" } };
static uint64_t first_counter;

static int draw_with_first_counter(void *buffer, size_t len)
{
	int err = getentropy(buffer, len);

	((uint64_t *)buffer)[1] = first_counter;
	return err;
}

static struct uet_tss *create(int (*draw)(void *buffer, size_t len), const struct uet_keys *keys)
{
	struct uet_tss *tss = uet_tss_create(draw);

	require(tss);
	uet_tss_set_keys(tss, keys);
	return tss;
}

static bool try_seal(struct uet_tss *tss, struct sealed *sealed)
{
	struct iovec pieces[] = { { TEXT, 3 }, { &TEXT[3], sizeof(TEXT) - 3 } };

	return uet_tss_seal(tss, &outer, pieces, UET_ARRAY_SIZE(pieces), sealed->bytes) &&
	       uet_wire_decode_tss(&sealed->header, sealed->bytes);
}

static struct sealed seal(struct uet_tss *tss)
{
	struct sealed sealed;

	require(try_seal(tss, &sealed));
	return sealed;
}

static bool opens(struct uet_tss *tss, struct sealed sealed)
{
	uint8_t text[sizeof(TEXT)];

	return uet_tss_open(tss, &outer, sealed.bytes, sizeof(sealed.bytes), text) &&
	       !memcmp(text, TEXT, sizeof(TEXT));
}

static void derive(const uint8_t *key, struct uet_kdf_context context, struct uet_derived *derived)
{
	EVP_MAC_CTX *kdf = uet_kdf_create();

	require(kdf && uet_kdf_derive(kdf, key, &context, derived));
	EVP_MAC_CTX_free(kdf);
}

static void assert_hex(const uint8_t *bytes, const char *hex)
{
	long len;
	uint8_t *expected = OPENSSL_hexstr2buf(hex, &len);

	assert_memory_equal(bytes, expected, len);
	OPENSSL_free(expected);
}

/* The vectors of the UET reference provider, for its two labels. */
static void kdf_derive__gives_the_published_keys(void **state)
{
	uint8_t *key = OPENSSL_hexstr2buf(
		"34448a064292601b11a0978f56a2d34cf3fc35ede1a6bc04f8db3e5243a2b0ca", nullptr);
	struct uet_derived derived;

	derive(key, (struct uet_kdf_context){ UET_KDF_CLUSTER, 0x1dc0, 0x74e5, 0xc0a82a01 },
	       &derived);
	assert_hex(derived.key, "151b4ddb30112971ddeff3213000ee74d8f18aac2135601f1e5215e505fed449");
	assert_hex(derived.iv_mask, "a7c6992c26b0bd5dd5c20e0c");
	derive(key, (struct uet_kdf_context){ 'U' << 8 | '2', 0x1dc0, 0, 0xc0a82a01 }, &derived);
	assert_hex(derived.key, "245e67ab286218530edd53c26ea9ec33c96b35192d0a0eb54d08be281c5d304b");
	OPENSSL_free(key);
}

/* Opens a packet with the key that has @rekey in its derivation, and no help from tss.c. */
static bool opens_under(const struct sealed *sealed, uint32_t rekey)
{
	uint8_t covered[sizeof(outer) + UET_TSS_HEADER_BYTES], text[sizeof(TEXT)];
	struct uet_gcm_context context = { sealed->bytes + 4, covered, sizeof(covered) };
	const struct uet_tss_header *header = &sealed->header;
	struct uet_gcm gcm = {};
	struct uet_derived derived;
	struct uet_cipher cipher;
	bool opened;

	memcpy(mempcpy(covered, &outer, sizeof(outer)), sealed->bytes, UET_TSS_HEADER_BYTES);
	derive(some_keys.key[0], (struct uet_kdf_context){ UET_KDF_DOMAIN, 0, 0, header->sdi },
	       &derived);
	derive(derived.key,
	       (struct uet_kdf_context){ UET_KDF_CLUSTER, header->epoch, rekey, header->ssi },
	       &derived);
	require(uet_cipher_init(&cipher) && uet_gcm_set_key(&cipher, &gcm, &derived));
	opened = uet_gcm_open(&cipher, &gcm, &context, sealed->bytes + UET_TSS_HEADER_BYTES,
			      sizeof(text), text);
	uet_gcm_wipe(&cipher, &gcm);
	uet_cipher_fini(&cipher);
	return opened;
}

static void tss_seal__changes_key_as_the_counter_grows(void **state)
{
	struct uet_tss *sender, *receiver = create(getentropy, &some_keys);
	struct sealed before, after;

	first_counter = 5 * REKEY_PACKETS - 1;
	sender = create(draw_with_first_counter, &some_keys);
	before = seal(sender);
	after = seal(sender);
	assert_true(after.header.ssi == before.header.ssi &&
		    after.header.counter == before.header.counter + 1);
	assert_true(opens_under(&before, 4) && opens_under(&after, 5) && !opens_under(&after, 4));
	assert_true(opens(receiver, after) && opens(receiver, before));
	uet_tss_destroy(sender);
	uet_tss_destroy(receiver);
}

static bool same_sender(struct sealed a, struct sealed b)
{
	return a.header.sdi == b.header.sdi && a.header.ssi == b.header.ssi;
}

static void tss_seal__takes_a_new_identity_when_the_counter_ends(void **state)
{
	struct uet_tss *tss;
	struct sealed last, next;

	first_counter = COUNTER_END - 1;
	tss = create(draw_with_first_counter, &some_keys);
	last = seal(tss);
	next = seal(tss);
	assert_true(!same_sender(last, next) && opens(tss, last) && opens(tss, next));
	uet_tss_destroy(tss);
}

/* Each bit after the first byte is seen both ways; by chance this fails once in 2^56 runs. */
static void tss_seal__draws_120_bits_for_each_sender(void **state)
{
	uint8_t ones[UET_TSS_HEADER_BYTES] = {}, zeros[UET_TSS_HEADER_BYTES] = {};

	for (int i = 0; i < 64; i++) {
		struct uet_tss *tss = create(getentropy, &some_keys);
		struct sealed sealed = seal(tss);

		for (size_t at = 0; at < sizeof(ones); at++) {
			ones[at] |= sealed.bytes[at];
			zeros[at] |= ~sealed.bytes[at];
		}
		uet_tss_destroy(tss);
	}
	for (size_t at = 1; at < sizeof(ones); at++)
		assert_int_equal(ones[at] & zeros[at], 0xff);
}

static void expect_child_to_succeed(pid_t child)
{
	int status;

	require(child > 0 && waitpid(child, &status, 0) == child);
	assert_int_equal(status, 0);
}

static void tss_seal__does_not_go_on_in_a_forked_child(void **state)
{
	struct uet_tss *tss = create(getentropy, &some_keys);
	struct sealed parents = seal(tss), childs;
	pid_t child = fork();

	if (!child) {
		if (try_seal(tss, &childs))
			_exit(1);
		uet_tss_set_keys(tss, &some_keys);
		_exit(!try_seal(tss, &childs) || same_sender(parents, childs));
	}
	expect_child_to_succeed(child);
	uet_tss_destroy(tss);
}

static void tss_open__serves_more_senders_than_it_keeps(void **state)
{
	struct uet_tss *sender, *receiver = create(getentropy, &some_keys);
	struct sealed first;

	first_counter = COUNTER_END - 1;
	sender = create(draw_with_first_counter, &some_keys);
	first = seal(sender);
	assert_true(opens(receiver, first));
	for (size_t i = 0; i < UET_SENDERS_KEPT + 10; i++)
		assert_true(opens(receiver, seal(sender)));
	assert_true(opens(receiver, first));
	uet_tss_destroy(sender);
	uet_tss_destroy(receiver);
}

/* Inverted, so that the search does not find them here. */
struct needles {
	struct sealed sealed;
	uint8_t file[NEEDLE_BYTES], domain[NEEDLE_BYTES], packet[NEEDLE_BYTES];
};

static void make_needle(uint8_t *needle, const volatile uint8_t *key)
{
	for (size_t i = 0; i < NEEDLE_BYTES; i++)
		needle[i] = ~key[i];
}

static bool range_holds(int memory, uintptr_t start, uintptr_t end, const uint8_t *needle)
{
	static uint8_t chunk[64 * UET_KIB];
	bool found = false;

	for (; start < end && !found; start += sizeof(chunk) - NEEDLE_BYTES) {
		ssize_t len = pread(memory, chunk, MIN(sizeof(chunk), end - start), (off_t)start);

		for (ssize_t at = 0; at + NEEDLE_BYTES <= len && !found; at++) {
			size_t same = 0;

			while (same < NEEDLE_BYTES && (chunk[at + same] ^ needle[same]) == 0xff)
				same++;
			found = same == NEEDLE_BYTES;
		}
	}
	explicit_bzero(chunk, sizeof(chunk));
	return found;
}

/* Searches writable memory that a core dump would have, or with @hidden, that it would not. */
static bool memory_holds(const uint8_t *needle, bool hidden)
{
	int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	FILE *maps = fopen("/proc/self/smaps", "re");
	uintptr_t start = 0, end = 0;
	bool found = false;
	char line[4096], *rest;

	require(memory >= 0 && maps);
	while (fgets(line, sizeof(line), maps)) {
		uintptr_t number = strtoul(line, &rest, 16);

		if (*rest == '-') {
			start = number;
			end = strtoul(rest + 1, nullptr, 16);
		} else if (!strncmp(line, "VmFlags: rd wr", 14) && end - start < 64 * UET_MIB &&
			   hidden == (strstr(line, " dd") != nullptr)) {
			found |= range_holds(memory, start, end, needle);
		}
	}
	require(!fclose(maps) && !close(memory));
	return found;
}

static void derive_needles(struct needles *needles)
{
	const struct uet_tss_header *header = &needles->sealed.header;
	struct uet_derived derived;

	for (size_t i = 0; i < UET_KEY_BYTES; i++)
		derived.key[i] = ~needles->file[i % NEEDLE_BYTES];
	derive(derived.key, (struct uet_kdf_context){ UET_KDF_DOMAIN, 0, 0, header->sdi },
	       &derived);
	make_needle(needles->domain, derived.key);
	derive(derived.key,
	       (struct uet_kdf_context){ UET_KDF_CLUSTER, header->epoch,
					 header->counter >> UET_REKEY_SHIFT, header->ssi },
	       &derived);
	make_needle(needles->packet, derived.key);
}

static void keys__stay_out_of_core_dumps_and_are_wiped(void **state)
{
	struct needles *needles = mmap(nullptr, sizeof(*needles), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct uet_keys keys = { .count = 1 };
	struct uet_tss *tss;
	pid_t child;

	require(needles != MAP_FAILED && !getentropy(needles->file, NEEDLE_BYTES));
	make_needle(keys.key[0], needles->file);
	make_needle(keys.key[0] + NEEDLE_BYTES, needles->file);
	tss = create(getentropy, &keys);
	explicit_bzero(&keys, sizeof(keys));
	needles->sealed = seal(tss);
	assert_true(opens(tss, needles->sealed));
	child = fork();
	if (!child) {
		derive_needles(needles);
		_exit(0);
	}
	expect_child_to_succeed(child);

	assert_false(memory_holds(needles->file, false));
	assert_false(memory_holds(needles->domain, false));
	assert_false(memory_holds(needles->packet, false));
	assert_true(memory_holds(needles->file, true));
	uet_tss_destroy(tss);
	assert_false(memory_holds(needles->file, true));
	assert_false(memory_holds(needles->packet, true));
	require(!munmap(needles, sizeof(*needles)));
}

static uint32_t crc_by_bits(const void *bytes, size_t len)
{
	uint32_t crc = UINT32_MAX;

	for (size_t bit = 0; bit < 8 * len; bit++)
		crc = crc >> 1 ^
		      ((crc ^ ((const uint8_t *)bytes)[bit / 8] >> bit % 8) & 1 ? 0x82f63b78 : 0);
	return ~crc;
}

static void crc_append__is_crc32c_with_its_high_byte_first(void **state)
{
	uint8_t bytes[sizeof(outer) + sizeof(TEXT) + UET_CRC_BYTES];
	uint8_t *packet = mempcpy(bytes, &outer, sizeof(outer));
	uint32_t expected;

	assert_int_equal(crc_by_bits("123456789", 9), 0xe3069283);
	memcpy(packet, TEXT, sizeof(TEXT));
	expected = htobe32(crc_by_bits(bytes, sizeof(bytes) - UET_CRC_BYTES));
	uet_crc_append(&outer, packet, sizeof(TEXT));
	assert_memory_equal(packet + sizeof(TEXT), &expected, sizeof(expected));
}

static void session_stamp__differs_when_a_psn_comes_round_again(void **state)
{
	struct uet_session initiator = { .ticket = 77, .serial = UINT32_MAX - 1 }, target;
	uint64_t recorded = uet_session_stamp(&initiator, 3);

	target = uet_session_of_syn(
		&(struct uet_pds_request){ .psn = 3, .start_psn = UINT32_MAX - 1 }, recorded);
	assert_int_equal(target.ticket, initiator.ticket);
	for (uint32_t quarter = 1; quarter <= 4; quarter++) {
		uint32_t psn = 3 + (quarter << 30);

		assert_int_equal(uet_session_stamp(&initiator, psn),
				 uet_session_stamp(&target, psn));
	}
	assert_int_not_equal(uet_session_stamp_at(&target, 3), recorded);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys__stay_out_of_core_dumps_and_are_wiped),
		cmocka_unit_test(kdf_derive__gives_the_published_keys),
		cmocka_unit_test(tss_seal__changes_key_as_the_counter_grows),
		cmocka_unit_test(tss_seal__takes_a_new_identity_when_the_counter_ends),
		cmocka_unit_test(tss_seal__draws_120_bits_for_each_sender),
		cmocka_unit_test(tss_seal__does_not_go_on_in_a_forked_child),
		cmocka_unit_test(tss_open__serves_more_senders_than_it_keeps),
		cmocka_unit_test(crc_append__is_crc32c_with_its_high_byte_first),
		cmocka_unit_test(session_stamp__differs_when_a_psn_comes_round_again),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
