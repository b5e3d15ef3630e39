/* SPDX-License-Identifier: BSD-2-Clause */
/* The prov_errno of a failed operation, and the words that fi_cq_strerror() makes of it. */
#pragma once

#include "prov/ses/completion.h"

#define UET_FAILURE_TEXT_MAX 192

/* UET's return code if there is one and a peer, and otherwise the FI_E* value negated. */
int uet_failure_code(const struct uet_completion *completion);

/* If @code is one that comes with a peer, @peer is a socket address, zeros, or NULL. */
void uet_failure_explain(int code, const void *peer, char *text, size_t size);
