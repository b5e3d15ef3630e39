/* SPDX-License-Identifier: BSD-2-Clause */
/* cmocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

/* Stops the test like assert_true(), in a way that static analysis can follow. */
#define require(condition)                          \
	do {                                        \
		if (!(condition)) {                 \
			fail_msg("%s", #condition); \
			abort();                    \
		}                                   \
	} while (0)
