/* SPDX-License-Identifier: BSD-2-Clause */
/* Lines for NCCL's log. */
#pragma once

#include "nccl-plugin/abi.h"

#define uet_nccl_warn(...) uet_nccl_log(NCCL_LOG_WARN, __FILE__, __LINE__, __VA_ARGS__)
#define uet_nccl_info(...) uet_nccl_log(NCCL_LOG_INFO, __FILE__, __LINE__, __VA_ARGS__)

void uet_nccl_set_logger(nccl_logger logger);

[[gnu::format(printf, 4, 5)]] void uet_nccl_log(enum nccl_log_level level, const char *file,
						int line, const char *format, ...);
