/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells the user which peer has failed, and what to look at. */
#include "common/report.h"
#include "prov/engine/state.h"

#include <stdio.h>

struct advice {
	char text[512];
};

static const char *likely_cause(const struct uet_engine *engine, const struct uet_flow *flow)
{
	if (flow->heard_ns && engine->settings->key_file)
		return "its process or host has died, the network has failed, a new key has "
		       "reached "
		       "only one of the two (FI_UET_KEY_FILE), or a stateful firewall passes only "
		       "replies (FI_UET_PATHS=1 gets through one)";
	if (flow->heard_ns)
		return "its process or host has died, or the network has failed";
	if (engine->settings->key_file)
		return "failed authentication, because that rank has another key or none "
		       "(FI_UET_KEY_FILE); a firewall, the wrong interface (FI_UET_IFACE), another "
		       "FI_UET_JOB_ID, or a process that has already exited";
	return "a firewall, the wrong interface (FI_UET_IFACE), another FI_UET_JOB_ID or "
	       "FI_UET_CRC, failed authentication because only that rank has a key "
	       "(FI_UET_KEY_FILE), or a process that has already exited";
}

static struct advice advise(const struct uet_engine *engine, const struct uet_flow *flow)
{
	int send_errno = engine->net->last_send_errno;
	struct advice advice;
	char error[64];

	(void)snprintf(
		advice.text, sizeof(advice.text),
		"UDP port %u there and port %u here must be open to %s. Likely cause: %s%s%s",
		flow->addr.port, engine->ses.self.port,
		engine->settings->paths == 1 ? "each other" : "any source port",
		likely_cause(engine, flow), send_errno ? "; a send has failed with: " : "",
		send_errno ? strerror_r(send_errno, error, sizeof(error)) : "");
	return advice;
}

void uet_engine_report_revision(const struct uet_engine *engine, struct uet_contact *contact,
				unsigned int revision)
{
	if (!contact->incompatible)
		uet_report(
			"error: %s runs an incompatible version of uet, with protocol revision %u; "
			"%s runs uet " PACKAGE_VERSION ", with revision 0. Install one release "
			"on every host",
			uet_addr_format(&contact->peer.flow.addr).text, revision,
			uet_addr_format(&engine->ses.self).text);
	contact->incompatible = true;
}

static void report_narrow_path(struct uet_engine *engine, const struct uet_flow *flow)
{
	if (engine->told_of_narrow_path)
		return;
	engine->told_of_narrow_path = true;
	uet_report(
		"warning: packets from %s to %s with %u bytes of payload are dropped silently, so "
		"%u are used instead. Likely cause: a switch with a smaller MTU than this host's",
		uet_addr_format(&engine->ses.self).text, uet_addr_format(&flow->addr).text,
		flow->sizing.route_bytes, flow->payload_bytes);
}

void uet_engine_report_events(struct uet_engine *engine, const struct uet_peer *peer)
{
	const struct uet_flow *flow = &peer->flow;
	struct uet_addr_text here = uet_addr_format(&engine->ses.self);
	struct uet_addr_text there = uet_addr_format(&flow->addr);
	double silence_s = (double)flow->silence_ns / UET_SECOND;

	if (flow->events & UET_FLOW_NARROW)
		report_narrow_path(engine, flow);
	if (!(flow->events & UET_FLOW_FATAL)) {
		if (flow->events & UET_FLOW_QUIET && engine->phase == UET_ENGINE_RUNNING)
			uet_report(
				"warning: %s has had no answer from %s for %.1f s, and will give "
				"up after %g s (FI_UET_TIMEOUT). %s",
				here.text, there.text, silence_s,
				(double)engine->pds.timeout_ns / UET_SECOND,
				advise(engine, flow).text);
	} else if (!peer->casualties) {
		return;
	} else if (flow->events & UET_FLOW_DEAD) {
		uet_report("error: %s is unreachable from %s: no answer for %.1f s; operations "
			   "failed: %zu. %s",
			   there.text, here.text, silence_s, peer->casualties,
			   advise(engine, flow).text);
	} else {
		uet_report("error: %s %s while %s was using it; operations failed: %zu", there.text,
			   flow->events & UET_FLOW_CLOSED ? "closed its endpoint"
							  : "restarted, or gave us up as dead,",
			   here.text, peer->casualties);
	}
}

uint64_t uet_engine_silence_ns(struct uet_engine *engine, const struct uet_addr *peer)
{
	const struct uet_contact *contact = uet_engine_contact(engine, peer);

	if (!contact || !contact->peer.flow.heard_ns)
		return FI_UET_NEVER_HEARD;
	return uet_sub_or_zero(uet_engine_now_ns(engine), contact->peer.flow.heard_ns);
}
