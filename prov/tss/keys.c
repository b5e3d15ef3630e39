/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/tss/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEY_DIGITS (2 * (size_t)UET_KEY_BYTES)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define CURE "make one with 'uet keygen FILE', and give every rank a copy"

[[gnu::format(printf, 2, 3)]] static bool refuse(struct uet_key_fault *fault, const char *format,
						 ...)
{
	va_list args;

	va_start(args, format);
	(void)vsnprintf(fault->text, sizeof(fault->text), format, args);
	va_end(args);
	return false;
}

static bool refuse_with_errno(struct uet_key_fault *fault)
{
	char error[64];

	return refuse(fault, "cannot be read (%s); %s", strerror_r(errno, error, sizeof(error)),
		      errno == ENOENT ? CURE : "make it a file that this user can read");
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static bool parse_line(const char *start, const char *end, size_t line, struct uet_keys *keys,
		       struct uet_key_fault *fault)
{
	size_t mark_len = strlen(BYTE_ORDER_MARK);
	uint8_t *key = keys->key[keys->count];

	/* On any line, since files are joined to rotate a key. */
	if ((size_t)(end - start) >= mark_len && !memcmp(start, BYTE_ORDER_MARK, mark_len))
		start += mark_len;
	end = memchr(start, '#', end - start) ?: end;
	while (start < end && is_blank(*start))
		start++;
	while (start < end && is_blank(end[-1]))
		end--;
	if (start == end)
		return true;
	for (const char *at = start; at < end; at++)
		if (OPENSSL_hexchar2int(*at) < 0)
			return refuse(fault, "has more than hexadecimal digits on line %zu; " CURE,
				      line);
	if ((size_t)(end - start) == 2 * KEY_DIGITS)
		return refuse(fault, "has the digits of two keys on line %zu; give each a line",
			      line);
	if ((size_t)(end - start) != KEY_DIGITS)
		return refuse(fault, "has %td digits on line %zu, and a key has %zu; " CURE,
			      end - start, line, KEY_DIGITS);
	if (keys->count == UET_KEYS_MAX)
		return refuse(fault, "has a third key on line %zu; remove the oldest", line);
	for (size_t i = 0; i < UET_KEY_BYTES; i++)
		key[i] = OPENSSL_hexchar2int(start[2 * i]) << 4 |
			 OPENSSL_hexchar2int(start[2 * i + 1]);
	keys->count++;
	return true;
}

bool uet_keys_parse(const char *text, size_t len, struct uet_keys *keys,
		    struct uet_key_fault *fault)
{
	*keys = (struct uet_keys){};
	for (size_t line = 1, at = 0; at < len; line++) {
		const char *end = memchr(text + at, '\n', len - at) ?: text + len;

		if (!parse_line(text + at, end, line, keys, fault))
			return false;
		at = end - text + 1;
	}
	return keys->count || refuse(fault, "holds no key; " CURE);
}

static bool is_fit(int fd, struct uet_key_fault *fault)
{
	struct stat status;

	if (fstat(fd, &status))
		return refuse_with_errno(fault);
	if (!S_ISREG(status.st_mode))
		return refuse(fault, "is not a regular file; " CURE);
	if (status.st_mode & (S_IROTH | S_IWOTH))
		return refuse(fault,
			      "is open to all users (mode %04o); run 'chmod 600' on it, or mount "
			      "its Secret with defaultMode 0440",
			      status.st_mode & ALLPERMS);
	if (status.st_size > (off_t)UET_KEY_FILE_MAX)
		return refuse(fault, "is over 16 KiB, too long for a key file; " CURE);
	return true;
}

/* Not through stdio, whose buffer would keep a copy. */
static bool read_keys(int fd, struct uet_keys *keys, struct uet_key_fault *fault)
{
	char text[UET_KEY_FILE_MAX];
	ssize_t len = TEMP_FAILURE_RETRY(read(fd, text, sizeof(text)));
	bool parsed;

	if (len < 0)
		return refuse_with_errno(fault);
	parsed = uet_keys_parse(text, len, keys, fault);
	explicit_bzero(text, len);
	return parsed;
}

bool uet_keys_read(const char *path, struct uet_keys *keys, struct uet_key_fault *fault)
{
	/* Opening a FIFO would otherwise block. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	bool done;

	if (fd < 0)
		return refuse_with_errno(fault);
	done = is_fit(fd, fault) && read_keys(fd, keys, fault);
	close(fd);
	return done;
}
