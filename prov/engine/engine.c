/* SPDX-License-Identifier: BSD-2-Clause */
/* An engine's life, and the poll that ties its layers together. */
#include "prov/engine/state.h"
#include "prov/ses/recv.h"
#include "prov/ses/send.h"

/* At close, a peer that has gone without a word must not cost the whole time-out. */
#define CLOSING_TIMEOUT_NS (5 * UET_SECOND)
#define LINGER_NS (250 * UET_MS)
/* For this long, what arrives goes before a timer that is due, since it may be the answer. */
#define TIMER_GRACE_NS (50 * UET_US)

static uint32_t draw_token(struct uet_random *random)
{
	uint32_t high = 1 + uet_random_below(random, UINT16_MAX);

	return high << 16 | (1 + uet_random_below(random, UINT16_MAX));
}

static uint8_t tos_of(const struct uet_engine_config *config, enum uet_class class)
{
	const uint8_t *set = config->settings->dscp;
	uint8_t dscp = config->dscp ?: set[UET_CLASS_DATA];

	if (class == UET_CLASS_CONTROL && set[class] != UET_DSCP_NONE)
		dscp = set[class];
	return dscp << UET_DSCP_SHIFT | UET_ECN_ECT0;
}

static void init_layers(struct uet_engine *engine, const struct uet_engine_config *config)
{
	struct uet_addr self = engine->net->local;

	self.token = draw_token(&engine->random);
	engine->pds = (struct uet_pds){
		.timers = &engine->timers,
		.counters = &engine->counters,
		.random = &engine->random,
		.timeout_ns = config->settings->timeout_ns,
		.paths = config->settings->paths,
		.cc = config->settings->cc,
		.initiator = uet_initiator_make(self.port, uet_addr_incarnation(&self)),
		.first_psn = config->first_psn,
		.secure = config->settings->key_file,
		.egress.acks_overtake =
			tos_of(config, UET_CLASS_CONTROL) != tos_of(config, UET_CLASS_DATA),
		.share.capacity_bytes = engine->net->rx_capacity,
	};
	uet_pds_init(&engine->pds);
	engine->ses = (struct uet_ses){ .pds = &engine->pds,
					.self = self,
					.accepts_tokenless = config->local.port,
					.datagram = config->datagram,
					.job_id = config->job_id,
					.msg_order = config->msg_order,
					.remote_access = config->remote_access,
					.regions = config->regions };
	uet_ses_init(&engine->ses);
}

static void release(struct uet_engine *engine)
{
	uet_watch_fini(&engine->watch);
	uet_guard_fini(&engine->guard);
	engine->net->ops->close(engine->net);
	free(engine);
}

int uet_engine_create(const struct uet_engine_config *config, struct uet_engine **created)
{
	struct uet_engine *engine = calloc(1, sizeof(*engine));
	int err;

	if (!engine)
		return -FI_ENOMEM;
	engine->net = config->net;
	err = engine->net ? 0 : uet_net_open(config->settings, &config->local, &engine->net);
	if (err) {
		free(engine);
		return err;
	}
	err = uet_guard_init(&engine->guard, config->settings, engine->net, &engine->counters);
	if (err) {
		release(engine);
		return err;
	}
	engine->settings = config->settings;
	engine->random.state = config->seed;
	engine->polls = 1;
	uet_hash_init(&engine->contacts);
	init_layers(engine, config);
	uet_outbox_init(&engine->outbox, &engine->guard, tos_of(config, UET_CLASS_DATA),
			tos_of(config, UET_CLASS_CONTROL));
	err = uet_watch_init(engine, !config->net);
	if (err) {
		uet_engine_destroy(engine);
		return err;
	}
	*created = engine;
	return 0;
}

void uet_engine_start(struct uet_engine *engine, const struct uet_outputs *outputs)
{
	engine->ses.outputs = *outputs;
	uet_engine_now_ns(engine);
}

[[gnu::cold]] static void handle_events(struct uet_engine *engine, struct uet_flow *flow)
{
	struct uet_peer *peer = uet_peer_of(flow);

	if (flow->events & UET_FLOW_QUIET)
		uet_contact_of(flow)->route.fell_silent = true;
	if (flow->events & UET_FLOW_FATAL)
		uet_peer_fail(peer);
	uet_engine_report_events(engine, peer);
	engine->counters.peers_failed += peer->casualties > 0;
	peer->casualties = 0;
	flow->events = 0;
	uet_list_remove(&flow->event_link);
}

/* Hands up what delivery has finished. Messages go first, while the events still say why. */
static void collect(struct uet_engine *engine)
{
	struct uet_pds *pds = &engine->pds;

	while (!uet_list_empty(&pds->finished))
		uet_send_on_finished(
			uet_container_of(pds->finished.next, struct uet_message, link));
	uet_list_for_each (flow, &pds->eventful, struct uet_flow, event_link)
		handle_events(engine, flow);
	uet_list_for_each (target, &pds->ended_targets, struct uet_target, link) {
		uet_stream_end(target);
		uet_target_destroy(target);
	}
}

[[gnu::cold]] static void advance_close(struct uet_engine *engine, uint64_t now_ns)
{
	if (engine->ses.owed_sends && now_ns < engine->phase_end_ns)
		return;
	engine->phase = UET_ENGINE_LINGERING;
	engine->phase_end_ns = now_ns + LINGER_NS;
	uet_pds_close(&engine->pds, now_ns);
}

/*
 * The application may be about to answer a lone small message, and the ACK that it asked for would
 * delay the answer by a system call. So that waits for the next poll.
 */
static bool reply_goes_first(const struct uet_engine *engine, uint64_t received_bytes)
{
	const struct uet_completions *queue = engine->ses.outputs.rx;

	return received_bytes && received_bytes < UET_PAYLOAD_MIN && queue && queue->count &&
	       uet_list_empty(&engine->pds.ready) && uet_pds_control_due(&engine->pds);
}

/* The grace runs from when we noticed, so that after our own stall the backlog is read first. */
static void run_timers(struct uet_engine *engine, bool received)
{
	uint64_t now_ns = engine->polled_ns;

	if (uet_timers_next_ns(&engine->timers) <= now_ns) {
		engine->timers_due_ns = engine->timers_due_ns ?: now_ns;
		if (received && now_ns - engine->timers_due_ns < TIMER_GRACE_NS)
			return;
		uet_timers_run(&engine->timers, now_ns);
	}
	engine->timers_due_ns = 0;
}

bool uet_engine_poll(struct uet_engine *engine)
{
	bool active = (engine->gathering || engine->ack_waits) && uet_engine_transmit(engine);
	uint64_t earlier_bytes = engine->counters.rx_bytes;
	bool received = uet_engine_receive(engine);

	engine->polls++;
	engine->polled_ns = engine->ses.now_ns;
	run_timers(engine, received);
	collect(engine);
	if (uet_unlikely(engine->phase == UET_ENGINE_DRAINING))
		advance_close(engine, engine->polled_ns);
	engine->ack_waits = reply_goes_first(engine, engine->counters.rx_bytes - earlier_bytes);
	if (!engine->ack_waits)
		active |= uet_engine_transmit(engine);
	if (uet_unlikely(engine->pds.unused_flow_count > UET_UNUSED_CONTACTS_KEPT))
		uet_engine_forget_contacts(engine, UET_UNUSED_CONTACTS_KEPT);
	return active || received;
}

uint64_t uet_engine_deadline_ns(const struct uet_engine *engine)
{
	const struct uet_pds *pds = &engine->pds;
	uint64_t deadline_ns = uet_timers_next_ns(&engine->timers);

	if (!uet_list_empty(&pds->ready) || uet_pds_control_due(pds) ||
	    !uet_list_empty(&pds->finished) || !uet_list_empty(&pds->ended_targets))
		return 0;
	if (engine->phase == UET_ENGINE_RUNNING || uet_engine_drained(engine))
		return deadline_ns;
	if (engine->phase == UET_ENGINE_DRAINING && !engine->ses.owed_sends)
		return 0;
	return MIN(deadline_ns, engine->phase_end_ns);
}

void uet_engine_shut_down(struct uet_engine *engine)
{
	if (engine->phase != UET_ENGINE_RUNNING)
		return;
	engine->phase = UET_ENGINE_DRAINING;
	engine->phase_end_ns = uet_engine_now_ns(engine) + engine->pds.timeout_ns;
	engine->pds.timeout_ns = MIN(engine->pds.timeout_ns, CLOSING_TIMEOUT_NS);
	uet_ses_close(&engine->ses);
}

bool uet_engine_drained(const struct uet_engine *engine)
{
	return engine->phase == UET_ENGINE_LINGERING &&
	       (uet_pds_closed(&engine->pds) || engine->polled_ns >= engine->phase_end_ns);
}

static void fail_all_peers(struct uet_engine *engine)
{
	for (size_t i = 0; i <= engine->contacts.mask; i++)
		uet_list_for_each (contact, &engine->contacts.buckets[i], struct uet_contact,
				   node.link)
			uet_peer_fail(&contact->peer);
}

void uet_engine_destroy(struct uet_engine *engine)
{
	uet_engine_shut_down(engine);
	/* Ending one operation can release another from behind a fence. */
	do {
		uet_pds_abandon(&engine->pds);
		collect(engine);
		fail_all_peers(engine);
	} while (!uet_list_empty(&engine->ses.sends) || !uet_pds_closed(&engine->pds));
	uet_engine_forget_contacts(engine, 0);
	assert(!engine->contacts.count);
	uet_hash_fini(&engine->contacts);
	uet_slices_fini(&engine->slices);
	uet_ses_fini(&engine->ses);
	uet_pds_fini(&engine->pds);
	release(engine);
}

void uet_engine_cancel(struct uet_engine *engine, void *context)
{
	uet_recv_cancel(&engine->ses, context);
}

void uet_engine_abort(struct uet_engine *engine, void *context)
{
	uet_ses_abort(&engine->ses, context);
}

void uet_engine_revoke(struct uet_engine *engine, const struct uet_region *region)
{
	uet_send_revoke(&engine->ses, region);
}

const struct uet_addr *uet_engine_addr(const struct uet_engine *engine)
{
	return &engine->ses.self;
}

const char *uet_engine_backend(const struct uet_engine *engine)
{
	return engine->net->name;
}

const struct uet_counters *uet_engine_counters(const struct uet_engine *engine)
{
	return &engine->counters;
}

bool uet_engine_gathering(const struct uet_engine *engine)
{
	return engine->gathering || !uet_list_empty(&engine->pds.egress.waiting);
}

bool uet_engine_owes_sends(const struct uet_engine *engine)
{
	return engine->ses.owed_sends;
}

bool uet_engine_awaits_sends(const struct uet_engine *engine)
{
	return engine->ses.awaited_sends;
}

uint64_t uet_engine_polled_ns(const struct uet_engine *engine)
{
	return engine->polled_ns;
}

int uet_engine_wait_fd(const struct uet_engine *engine)
{
	return engine->net->wait_fd;
}

void uet_engine_prepare_sleep(struct uet_engine *engine, struct uet_sleep *sleep)
{
	if (engine->net->ops->prepare_sleep)
		engine->net->ops->prepare_sleep(engine->net, sleep);
}
