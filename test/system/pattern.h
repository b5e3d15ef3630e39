/* SPDX-License-Identifier: BSD-2-Clause */
/* Checkable payloads. Bytes that land in the wrong place or the wrong message do not match. */
#pragma once

#include <string.h>

#include "common/base.h"

static inline uint64_t pattern_word(uint64_t seed, size_t offset)
{
	uint64_t word = ((seed + 1) * 0x9e3779b97f4a7c15 + offset) * 0xbf58476d1ce4e5b9;

	return word ^ word >> 32;
}

static inline void pattern_fill(char *buffer, size_t bytes, uint64_t seed)
{
	uint64_t word;
	size_t at;

	for (at = 0; at + sizeof(word) <= bytes; at += sizeof(word)) {
		word = pattern_word(seed, at);
		memcpy(buffer + at, &word, sizeof(word));
	}
	word = pattern_word(seed, at);
	memcpy(buffer + at, &word, bytes - at);
}

static inline bool pattern_matches(const char *buffer, size_t bytes, uint64_t seed)
{
	uint64_t word;
	size_t at;

	for (at = 0; at + sizeof(word) <= bytes; at += sizeof(word)) {
		memcpy(&word, buffer + at, sizeof(word));
		if (word != pattern_word(seed, at))
			return false;
	}
	word = pattern_word(seed, at);
	return memcmp(buffer + at, &word, bytes - at) == 0;
}
