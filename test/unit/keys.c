/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/tss/keys.h"
#include "test/unit/unit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIGITS "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
#define UPPER "000102030405060708090A0B0C0D0E0F101112131415161718191A1B1C1D1E1F"
#define OTHER "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"

static struct uet_keys keys;
static struct uet_key_fault fault;
static char directory[] = "/tmp/uet-keys-XXXXXX";

static bool parse(const char *text)
{
	return uet_keys_parse(text, strlen(text), &keys, &fault);
}

static void expect_fault(bool accepted, const char *cause, const char *cure)
{
	assert_false(accepted);
	if (!strstr(fault.text, cause) || !strstr(fault.text, cure) || strstr(fault.text, "0102"))
		fail_msg("expected \"%s\" and \"%s\" in: %s", cause, cure, fault.text);
}

static void keys_parse__takes_files_as_people_write_them(void **state)
{
	static const char *const texts[] = {
		DIGITS "\n",
		DIGITS,
		UPPER "\r\n",
		"\r\n\n# the cluster's key\r\n \t" DIGITS "  # made in May\n\n",
		"\xef\xbb\xbf" DIGITS "\r\n",
	};

	for (size_t i = 0; i < UET_ARRAY_SIZE(texts); i++) {
		assert_true(parse(texts[i]));
		assert_int_equal(keys.count, 1);
		for (size_t at = 0; at < UET_KEY_BYTES; at++)
			assert_int_equal(keys.key[0][at], at);
	}
	assert_true(parse(OTHER "\n#\n" DIGITS));
	assert_true(keys.count == 2 && keys.key[0][1] == 0xff && keys.key[1][1] == 1);
	assert_true(parse(OTHER "\n\xef\xbb\xbf" DIGITS "\r\n") && keys.count == 2);
}

static void keys_parse__names_the_fault_and_quotes_nothing(void **state)
{
	expect_fault(parse(""), "no key", "uet keygen");
	expect_fault(parse("# " DIGITS "\n"), "no key", "uet keygen");
	expect_fault(parse("\n" DIGITS "0\n"), "65 digits on line 2", "uet keygen");
	expect_fault(parse(&DIGITS[2]), "62 digits on line 1", "uet keygen");
	expect_fault(parse(DIGITS OTHER "\n"), "two keys on line 1", "give each a line");
	expect_fault(parse("key=" DIGITS), "hexadecimal digits on line 1", "uet keygen");
	expect_fault(parse(DIGITS "\n" OTHER "\n" DIGITS), "third key on line 3", "remove");
	expect_fault(uet_keys_parse(DIGITS "\0", sizeof(DIGITS), &keys, &fault), "line 1", "uet");
}

static bool read_with(mode_t mode, off_t size)
{
	int fd = open("key", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRWXU);
	bool accepted;

	require(fd >= 0 && write(fd, DIGITS "#", sizeof(DIGITS)) == sizeof(DIGITS));
	require(!ftruncate(fd, size) && !fchmod(fd, mode) && !close(fd));
	require(!symlink("key", "link"));
	accepted = uet_keys_read("link", &keys, &fault);
	require(!unlink("key") && !unlink("link"));
	return accepted;
}

static void keys_read__refuses_only_what_is_unsafe_or_no_key_file(void **state)
{
	require(mkdtemp(directory) && !chdir(directory));
	assert_true(read_with(0600, 64));
	assert_true(read_with(0440, UET_KEY_FILE_MAX));
	expect_fault(read_with(0644, 64), "0644", "chmod 600");
	expect_fault(read_with(0602, 64), "0602", "chmod 600");
	expect_fault(read_with(0600, UET_GIB), "16 KiB", "uet keygen");
	expect_fault(uet_keys_read("absent", &keys, &fault), "No such file", "uet keygen");
	expect_fault(uet_keys_read(".", &keys, &fault), "regular file", "uet keygen");
	require(!mkfifo("fifo", S_IRWXU));
	expect_fault(uet_keys_read("fifo", &keys, &fault), "regular file", "uet keygen");
	require(!unlink("fifo") && !chdir("/") && !rmdir(directory));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_parse__takes_files_as_people_write_them),
		cmocka_unit_test(keys_parse__names_the_fault_and_quotes_nothing),
		cmocka_unit_test(keys_read__refuses_only_what_is_unsafe_or_no_key_file),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
