/* SPDX-License-Identifier: BSD-2-Clause */
/* Byte ranges of scattered buffers. */
#pragma once

#include "common/base.h"

#include <string.h>
#include <sys/uio.h>

/* The most pieces that one buffer may have. */
#define UET_IOV_MAX 4

struct uet_iov {
	struct iovec pieces[UET_IOV_MAX];
	size_t count;
	size_t len; /* of all pieces together */
};

static inline void uet_iov_set(struct uet_iov *iov, const struct iovec *pieces, size_t count)
{
	assert(count <= UET_IOV_MAX);
	iov->count = count;
	iov->len = 0;
	for (size_t i = 0; i < count; i++) {
		iov->pieces[i] = pieces[i];
		iov->len += pieces[i].iov_len;
	}
}

/* Describes in @slice as much of bytes [@offset, @offset + @len) as @iov has. */
static inline void uet_iov_slice(const struct uet_iov *iov, size_t offset, size_t len,
				 struct uet_iov *slice)
{
	slice->count = slice->len = 0;
	for (size_t i = 0; i < iov->count && slice->len < len; i++) {
		const struct iovec *piece = &iov->pieces[i];

		if (offset < piece->iov_len) {
			size_t taken = MIN(piece->iov_len - offset, len - slice->len);

			slice->pieces[slice->count++] =
				(struct iovec){ (char *)piece->iov_base + offset, taken };
			slice->len += taken;
		}
		offset = uet_sub_or_zero(offset, piece->iov_len);
	}
}

/* Starts to bring those bytes into the cache. */
static inline void uet_iov_prefetch(const struct uet_iov *iov, size_t offset, size_t len)
{
	struct uet_iov slice;

	uet_iov_slice(iov, offset, len, &slice);
	for (size_t i = 0; i < slice.count; i++)
		for (size_t done = 0; done < slice.pieces[i].iov_len; done += UET_CACHE_LINE)
			__builtin_prefetch((char *)slice.pieces[i].iov_base + done);
}

/* Copies all of @iov to @to. */
static inline void uet_iov_gather(const struct uet_iov *iov, void *to)
{
	for (size_t i = 0; i < iov->count; i++)
		if (iov->pieces[i].iov_len)
			to = mempcpy(to, iov->pieces[i].iov_base, iov->pieces[i].iov_len);
}

/* Copies @len bytes to @offset in @iov, leaving out any that would lie beyond its end. */
static inline void uet_iov_scatter(const struct uet_iov *iov, size_t offset, const void *from,
				   size_t len)
{
	struct uet_iov slice;

	uet_iov_slice(iov, offset, len, &slice);
	for (size_t i = 0; i < slice.count; i++) {
		memcpy(slice.pieces[i].iov_base, from, slice.pieces[i].iov_len);
		from = (const char *)from + slice.pieces[i].iov_len;
	}
}
