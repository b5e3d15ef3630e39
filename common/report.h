/* SPDX-License-Identifier: BSD-2-Clause */
/* What the user must see whatever the log level: why start-up stopped, or a peer failed. */
#pragma once

/* Writes "uet: MESSAGE" to stderr as one line, in one write so that ranks do not interleave. */
[[gnu::format(printf, 1, 2), gnu::cold]] void uet_report(const char *format, ...);
