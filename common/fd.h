/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Descriptors that a forked child must not keep. A child that held our socket would keep the
 * port open, and a dead rank looking reachable, for as long as it lived. Thread-safe.
 */
#pragma once

#include "common/base.h"

/*
 * Takes the result of a call that opens a close-on-exec descriptor. Returns the descriptor, which
 * forked children now close, or a negative errno.
 */
[[nodiscard]] int uet_fd_adopt(int fd);

/* Closes an adopted descriptor; ignores a negative one. */
void uet_fd_close(int fd);

/* Call before being unloaded. The descriptors stay open, as other threads may be using them. */
void uet_fd_forget_all(void);

/* Differs between a process and its forked child, so an object can tell that it was inherited. */
unsigned int uet_fork_generation(void);
