/* SPDX-License-Identifier: BSD-2-Clause */
/* What libFuzzer's targets share. */
#pragma once

#include "common/base.h"

#include <stdlib.h>

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static inline void expect(bool holds)
{
	if (!holds)
		abort();
}
