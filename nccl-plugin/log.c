/* SPDX-License-Identifier: BSD-2-Clause */
#include "nccl-plugin/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Atomic nccl_logger current_logger;

void uet_nccl_set_logger(nccl_logger logger)
{
	current_logger = logger;
}

void uet_nccl_log(enum nccl_log_level level, const char *file, int line, const char *format, ...)
{
	/* NCCL_DEBUG_SUBSYS filters warnings too. */
	unsigned long subsystems =
		level == NCCL_LOG_WARN ? NCCL_LOG_ALL : NCCL_LOG_INIT | NCCL_LOG_NET;
	nccl_logger logger = current_logger;
	char text[768];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (logger)
		logger(level, subsystems, basename(file), line, "NET/uet: %s", text);
}
