/* SPDX-License-Identifier: BSD-2-Clause */
/* Key files: one or two lines of 64 hexadecimal digits. The first key seals, and either opens. */
#pragma once

#include "common/base.h"

#define UET_KEY_BYTES 32
#define UET_KEYS_MAX 2
#define UET_KEY_FILE_MAX (16 * UET_KIB)

/* Whoever has one wipes it. */
struct uet_keys {
	size_t count;
	uint8_t key[UET_KEYS_MAX][UET_KEY_BYTES];
};

/* What is wrong and how to cure it, worded to follow the file's name. It never quotes the file. */
struct uet_key_fault {
	char text[256];
};

[[nodiscard]] bool uet_keys_parse(const char *text, size_t len, struct uet_keys *keys,
				  struct uet_key_fault *fault);
/* Follows symbolic links, and refuses a file that all users may read or write. */
[[nodiscard]] bool uet_keys_read(const char *path, struct uet_keys *keys,
				 struct uet_key_fault *fault);
