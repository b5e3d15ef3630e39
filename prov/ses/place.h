/* SPDX-License-Identifier: BSD-2-Clause */
/* Copies a packet's payload into a buffer that its owner may be reading already. */
#pragma once

#include "common/iov.h"

#include <rdma/fi_ext_uet.h>

/* memcpy() may store in any order, and for some lengths does store the end first. */
static inline void uet_copy_by_lines(char *to, const char *from, size_t len)
{
	const size_t body = FI_UET_LINE_BYTES - sizeof(uint64_t);
	const char *end = from + len;
	uint64_t last;

	for (; end - from >= FI_UET_LINE_BYTES;
	     to += FI_UET_LINE_BYTES, from += FI_UET_LINE_BYTES) {
		memcpy(to, from, body);
		memcpy(&last, from + body, sizeof(last));
		__atomic_store_n((uint64_t *)(to + body), last, __ATOMIC_RELEASE);
	}
	memcpy(to, from, end - from);
}

/* As uet_iov_scatter(), but keeps the promise of FI_UET_LINE_ORDER if @by_lines. */
static inline void uet_place(const struct uet_iov *memory, bool by_lines, size_t offset,
			     const void *payload, size_t len)
{
	if (by_lines && memory->count == 1 && offset < memory->len &&
	    !(((uintptr_t)memory->pieces[0].iov_base + offset) % sizeof(uint64_t)))
		uet_copy_by_lines((char *)memory->pieces[0].iov_base + offset, payload,
				  MIN(len, memory->len - offset));
	else
		uet_iov_scatter(memory, offset, payload, len);
}
