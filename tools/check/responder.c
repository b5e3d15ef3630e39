/* SPDX-License-Identifier: BSD-2-Clause */
/* Counts and times the probes that a peer sends, and tells it the results. */
#include "tools/check/probe.h"

/* What a shaper commonly lets through unslowed. */
#define BURST_ALLOWANCE (64 * UET_KIB)

static void begin_session(struct uet_rail *rail, const struct uet_probe *probe)
{
	struct uet_responder *responder = &rail->responder;

	if (responder->sender != FI_ADDR_NOTAVAIL)
		fi_av_remove(rail->endpoint.av, &responder->sender, 1, 0);
	*responder = (struct uet_responder){ .session = probe->session,
					     .sender = uet_rail_insert(rail, &probe->sender) };
}

static void begin_step(struct uet_responder *responder, const struct uet_arrival *arrival)
{
	responder->step = arrival->probe.step;
	responder->step_received = 0;
	responder->latest_ns = MAX(responder->latest_ns, arrival->time_ns);
	responder->train_bytes = responder->timed_bytes = responder->timed_from_ns = 0;
}

/* Once a train has filled the bottleneck's queue, it leaves at the bottleneck's rate. */
static void time_train(struct uet_responder *responder, const struct uet_arrival *arrival)
{
	uint64_t whole = (uint64_t)arrival->probe.step_packets * arrival->len;

	if (responder->train_bytes < UET_CLAMP(BURST_ALLOWANCE, whole / 4, whole / 2)) {
		responder->timed_from_ns = responder->timed_to_ns = arrival->time_ns;
	} else if (arrival->time_ns > responder->timed_from_ns) {
		responder->timed_bytes += arrival->len;
		responder->timed_to_ns = MAX(responder->timed_to_ns, arrival->time_ns);
	}
	responder->train_bytes += arrival->len;
}

static uint64_t train_rate(const struct uet_responder *responder)
{
	uint64_t ns = uet_sub_or_zero(responder->timed_to_ns, responder->timed_from_ns);

	return ns ? responder->timed_bytes * 8 * UET_SECOND / ns : 0;
}

static void answer(struct uet_rail *rail, const struct uet_arrival *arrival)
{
	struct uet_responder *responder = &rail->responder;
	struct uet_probe probe = {
		.kind = UET_PROBE_ANSWER,
		.session = responder->session,
		.step = responder->step,
		.path = arrival->probe.path,
		.index = arrival->probe.kind == UET_PROBE_QUERY ? arrival->probe.index : 0,
		.way = arrival->probe.way,
		.sent_ns = arrival->probe.sent_ns,
		.answer = { .tally = responder->tallies[arrival->probe.path],
			    .step_received = responder->step_received,
			    .bits_per_s = train_rate(responder),
			    .quiet_ns = uet_sub_or_zero(arrival->time_ns, responder->latest_ns),
			    .service_ns = uet_monotonic_ns() - arrival->time_ns },
	};

	uet_rail_send(rail, responder->sender, probe.way.back % rail->limits.paths, probe,
		      sizeof(probe), 1);
}

static void count(struct uet_responder *responder, const struct uet_arrival *arrival)
{
	struct uet_tally *tally = &responder->tallies[arrival->probe.path];

	tally->small += arrival->probe.kind == UET_PROBE_SMALL;
	tally->large += arrival->probe.kind == UET_PROBE_LARGE;
	tally->corrupt += !arrival->intact;
	if (!tally->port)
		tally->port = arrival->port;
	responder->latest_ns = MAX(responder->latest_ns, arrival->time_ns);
	if (arrival->probe.step != responder->step)
		return;
	responder->step_received++;
	/* A sender whose socket is full goes round by another, and so by another path. */
	if (arrival->probe.kind == UET_PROBE_TRAIN && arrival->port == tally->port)
		time_train(responder, arrival);
}

void uet_respond(struct uet_rail *rail, const struct uet_arrival *arrival)
{
	struct uet_responder *responder = &rail->responder;
	const struct uet_probe *probe = &arrival->probe;

	if (probe->session < responder->session)
		return;
	if (probe->session > responder->session)
		begin_session(rail, probe);
	if (probe->step > responder->step)
		begin_step(responder, arrival);
	if (probe->kind != UET_PROBE_QUERY)
		count(responder, arrival);
	if (probe->kind == UET_PROBE_QUERY ||
	    (probe->step == responder->step && responder->step_received == probe->step_packets))
		answer(rail, arrival);
}
