/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/ses/unexpected.h"

#include "prov/ses/send.h"

#define KEPT_BYTES_MAX (32 * UET_MIB)
#define HEADERS_MAX (512 * UET_KIB)

static size_t kept_cost(uint64_t len)
{
	return sizeof(struct uet_fragment) + len;
}

bool uet_unexpected_fits(const struct uet_ses *ses, uint64_t len)
{
	return len <= UET_KEPT_MESSAGE_MAX &&
	       ses->unexpected_bytes + kept_cost(len) <= KEPT_BYTES_MAX;
}

static void on_filled(struct uet_wait *wait, struct uet_outcome outcome)
{
	struct uet_unexpected *message = uet_container_of(wait, struct uet_unexpected, sink.wait);

	uet_sink_close(&message->sink);
	message->outcome = outcome;
	if (outcome.err && !message->claimed)
		uet_unexpected_destroy(message);
}

static bool keep_payload(struct uet_unexpected *message, const struct uet_request *first)
{
	struct uet_ses *ses = message->peer->ses;
	struct uet_fragment *fragment = uet_fragment_create(ses, first);

	if (!fragment)
		return false;
	uet_list_append(&message->sink.fragments, &fragment->link);
	ses->unexpected_bytes += kept_cost(message->envelope.len);
	if (first->len < message->envelope.len) {
		message->sink.token = uet_ses_new_token(ses);
		message->sink.missing_bytes = message->envelope.len - first->len;
		uet_sink_open(&message->sink, message->peer, on_filled);
	}
	return true;
}

struct uet_unexpected *uet_unexpected_create(struct uet_peer *peer,
					     const struct uet_envelope *envelope,
					     const struct uet_request *first,
					     uint32_t restart_token)
{
	struct uet_ses *ses = peer->ses;
	struct uet_unexpected *message =
		ses->unexpected_count < HEADERS_MAX ? uet_pool_get(&ses->unexpected_pool) : nullptr;

	if (!message)
		return nullptr;
	message->arrived.label =
		(struct uet_label){ envelope->tag, &peer->flow.addr, peer->addr_hash };
	message->envelope = *envelope;
	message->peer = peer;
	message->restart_token = restart_token;
	message->claimed = false;
	message->outcome = UET_SUCCESS;
	message->sink = (struct uet_sink){};
	uet_list_init(&message->sink.fragments);
	if (!restart_token && !keep_payload(message, first)) {
		uet_pool_put(&ses->unexpected_pool, message);
		return nullptr;
	}
	uet_flow_get(&peer->flow);
	uet_matcher_add_arrived(uet_matcher_for(ses, envelope->flags), &message->arrived);
	ses->unexpected_count++;
	ses->pds->counters->rx_unexpected++;
	ses->pds->counters->rx_deferred += restart_token != 0;
	return message;
}

static void unlist(struct uet_unexpected *message)
{
	if (message->claimed)
		uet_list_remove(&message->arrived.by_age);
	else
		uet_matcher_remove_arrived(
			uet_matcher_for(message->peer->ses, message->envelope.flags),
			&message->arrived);
}

void uet_unexpected_destroy(struct uet_unexpected *message)
{
	struct uet_ses *ses = message->peer->ses;

	unlist(message);
	uet_sink_close(&message->sink);
	uet_list_for_each (fragment, &message->sink.fragments, struct uet_fragment, link)
		uet_fragment_destroy(ses, fragment);
	if (!message->restart_token)
		ses->unexpected_bytes -= kept_cost(message->envelope.len);
	ses->unexpected_count--;
	uet_flow_put(&message->peer->flow);
	uet_pool_put(&ses->unexpected_pool, message);
}

void uet_unexpected_claim(struct uet_unexpected *message, void *context)
{
	unlist(message);
	message->claimed = true;
	message->claim_context = context;
	uet_list_append(&message->peer->ses->claimed, &message->arrived.by_age);
}

struct uet_unexpected *uet_unexpected_find_claimed(struct uet_ses *ses, const void *context)
{
	uet_list_for_each (message, &ses->claimed, struct uet_unexpected, arrived.by_age)
		if (message->claim_context == context)
			return message;
	return nullptr;
}

/* A sender that is closing too would otherwise wait for us to want its message. */
static void discard_each(struct uet_list *messages)
{
	uet_list_for_each (message, messages, struct uet_unexpected, arrived.by_age) {
		struct uet_send *request =
			message->restart_token ? uet_send_create(message->peer) : nullptr;

		if (request)
			uet_send_restart_request(request, message->restart_token, 0, 0);
		uet_unexpected_destroy(message);
	}
}

void uet_unexpected_discard_all(struct uet_ses *ses)
{
	discard_each(&ses->claimed);
	for (size_t i = 0; i < UET_ARRAY_SIZE(ses->matchers); i++)
		discard_each(&ses->matchers[i].arrived);
}
