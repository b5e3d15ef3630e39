/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/ses/ses.h"

#include "prov/ses/recv.h"
#include "prov/ses/send.h"
#include "prov/ses/stream.h"
#include "prov/ses/unexpected.h"

#define SPARE_OBJECT_BYTES (512 * UET_KIB)
#define SPARE_BUFFER_BYTES UET_MIB

void uet_ses_init(struct uet_ses *ses)
{
	ses->next_token = uet_random_next(ses->pds->random);
	for (size_t i = 0; i < UET_ARRAY_SIZE(ses->matchers); i++)
		uet_matcher_init(&ses->matchers[i]);
	uet_list_init(&ses->sends);
	uet_list_init(&ses->filling);
	uet_list_init(&ses->claimed);
	uet_hash_init(&ses->sends_by_token);
	uet_hash_init(&ses->sinks);
	uet_hash_init(&ses->arrivals);
	uet_pool_init(&ses->send_pool, sizeof(struct uet_send), SPARE_OBJECT_BYTES);
	uet_pool_init(&ses->recv_pool, sizeof(struct uet_recv), SPARE_OBJECT_BYTES);
	uet_pool_init(&ses->unexpected_pool, sizeof(struct uet_unexpected), SPARE_OBJECT_BYTES);
	uet_pool_init(&ses->arrival_pool, sizeof(struct uet_arrival), SPARE_OBJECT_BYTES);
	uet_pool_init(&ses->fragment_pool, sizeof(struct uet_fragment), SPARE_OBJECT_BYTES);
	uet_buffers_init(&ses->buffers, SPARE_BUFFER_BYTES);
}

void uet_ses_fini(struct uet_ses *ses)
{
	assert(uet_list_empty(&ses->sends) && !ses->sinks.count && !ses->arrivals.count);
	assert(!ses->unexpected_count && !ses->unexpected_bytes && !ses->held_bytes);
	for (size_t i = 0; i < UET_ARRAY_SIZE(ses->matchers); i++)
		uet_matcher_fini(&ses->matchers[i]);
	uet_hash_fini(&ses->sends_by_token);
	uet_hash_fini(&ses->sinks);
	uet_hash_fini(&ses->arrivals);
	uet_pool_fini(&ses->send_pool);
	uet_pool_fini(&ses->recv_pool);
	uet_pool_fini(&ses->unexpected_pool);
	uet_pool_fini(&ses->arrival_pool);
	uet_pool_fini(&ses->fragment_pool);
	uet_buffers_fini(&ses->buffers);
}

void uet_ses_close(struct uet_ses *ses)
{
	ses->closing = true;
	uet_recv_drop_all(ses);
	uet_unexpected_discard_all(ses);
	uet_send_cancel_deferred(ses);
}

void uet_ses_abort(struct uet_ses *ses, void *context)
{
	if (!uet_recv_cancel(ses, context) && !uet_recv_abort(ses, context))
		uet_send_abort(ses, context);
}

static enum uet_tally_kind tally_of(uint64_t flags)
{
	if (flags & (FI_SEND | FI_RECV))
		return flags & FI_SEND ? UET_TALLY_SEND : UET_TALLY_RECV;
	return flags & FI_WRITE ? UET_TALLY_WRITE : UET_TALLY_READ;
}

void uet_ses_complete(struct uet_ses *ses, struct uet_completion *completion)
{
	uint64_t flags = completion->entry.flags;
	struct uet_completions *queue = flags & FI_RECV ? ses->outputs.rx : ses->outputs.tx;

	completion->entry.flags &= ~FI_COMPLETION;
	if (!ses->closing && (completion->err || flags & FI_COMPLETION))
		uet_completions_push(queue, completion);
	else
		uet_completions_unreserve(queue);
	if (!ses->closing)
		uet_tally_add(ses->outputs.tallies[tally_of(flags)], completion->err);
}
