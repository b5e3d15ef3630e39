/* SPDX-License-Identifier: BSD-2-Clause */
/* A copy of one packet that cannot be put in place yet. The back end's buffers are never kept. */
#pragma once

#include "prov/ses/ses.h"

struct uet_fragment {
	struct uet_list link;
	struct uet_request request; /* points at the copies */
	struct uet_ses_request header;
};

/* Returns NULL without memory. */
struct uet_fragment *uet_fragment_create(struct uet_ses *ses, const struct uet_request *request);
/* Takes it off its list too. */
void uet_fragment_destroy(struct uet_ses *ses, struct uet_fragment *fragment);
