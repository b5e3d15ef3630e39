/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What peers do to our registered memory. Key, access and bounds are checked on every packet,
 * since a region may be closed between two. As in stream.c, false means that the packet has to
 * wait and nothing has changed.
 */
#pragma once

#include "prov/ses/stream.h"

[[nodiscard]] bool uet_rma_begin_write(struct uet_stream *stream, const struct uet_request *request,
				       struct uet_course *course);
/* Sets @course to nowhere if the write has failed. */
[[nodiscard]] bool uet_rma_continue_write(struct uet_stream *stream,
					  const struct uet_request *request,
					  struct uet_course *course, bool last);
void uet_rma_drop_write(struct uet_stream *stream, struct uet_course *course);

[[nodiscard]] bool uet_rma_on_read(struct uet_stream *stream, const struct uet_request *request);
[[nodiscard]] bool uet_rma_on_atomic(struct uet_stream *stream, const struct uet_request *request);

/* Carries out a RUDI request, and fills in the response, which the caller is to send at once. */
void uet_rma_on_idempotent(struct uet_ses *ses, const struct uet_receipt *receipt,
			   const struct uet_packet *request, struct uet_packet *response,
			   struct uet_iov *payload);
