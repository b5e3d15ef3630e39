/* SPDX-License-Identifier: BSD-2-Clause */
/* Numbers as people type them, read the same way in every locale. Spaces around them are fine. */
#pragma once

#include "common/base.h"

/* Cuts the spaces from both ends, in place. */
char *uet_trim(char *text);

/* Decimal, or hexadecimal after 0x. A leading zero does not mean octal. */
[[nodiscard]] bool uet_parse_count(const char *text, uint64_t *count);

/* "4096", "4k", "1.5 MiB". Every unit is a power of 1024. */
[[nodiscard]] bool uet_parse_bytes(const char *text, uint64_t *bytes);

/* "500us", "1.5 s", "5m". A bare number is seconds. */
[[nodiscard]] bool uet_parse_ns(const char *text, uint64_t *ns);

/* "on", "yes", "true" or "1", and their opposites, in any letter case. */
[[nodiscard]] bool uet_parse_switch(const char *text, bool *on);
