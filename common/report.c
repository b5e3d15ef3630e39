/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/report.h"

#include <stdarg.h>
#include <stdio.h>

void uet_report(const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	(void)fprintf(stderr, "uet: %s\n", message);
}
