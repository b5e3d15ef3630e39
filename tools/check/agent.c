/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/check/agent.h"

#include "common/iface.h"
#include "tools/check/session.h"
#include "tools/command.h"
#include "tools/nic.h"
#include "tools/output.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#define HEARTBEAT_NS (250 * UET_MS)

static bool is_rail(const struct uet_agent *agent, const struct fi_info *offer, bool chosen)
{
	json_t *nic = uet_nic_describe(offer);
	bool local = uet_json_is(nic, "name", "lo") || uet_json_is(nic, "driver", "bridge") ||
		     uet_json_is(nic, "driver", "tun");
	bool wanted = chosen || !agent->rail_count || !local;

	/* An interface's first address stands for it. */
	for (size_t i = 0; i < agent->rail_count; i++)
		wanted &= !uet_json_is(agent->rails[i].nic, "name", uet_json_text(nic, "name"));
	json_decref(nic);
	return wanted;
}

static bool is_set(const char *variable)
{
	return *(getenv(variable) ?: "");
}

/* Says why not. Such a host still takes part, since a launcher would end the others with it. */
static bool has_interfaces(void)
{
	struct uet_iface *ifaces = nullptr;
	int count = uet_iface_list(getenv("FI_UET_IFACE"), &ifaces);

	free(ifaces);
	if (count < 0 && count != -ENODEV)
		exit(UET_EXIT_FAILED);
	return count > 0;
}

void uet_agent_open(struct uet_agent *agent)
{
	struct fi_info *offers;

	*agent = (struct uet_agent){ .send_lock = PTHREAD_MUTEX_INITIALIZER, .channel.fd = -1 };
	if (!has_interfaces())
		return;
	setenv("FI_UET_PORTS", UET_CHECK_PORTS, !is_set("FI_UET_PORTS"));
	offers = uet_provider_offers();
	for (struct fi_info *offer = offers; offer; offer = offer->next) {
		if (!is_rail(agent, offer, is_set("FI_UET_IFACE")))
			continue;
		if (agent->rail_count == UET_RAILS_MAX)
			uet_die("this host has over %d interfaces; choose some with FI_UET_IFACE",
				UET_RAILS_MAX);
		agent->errors[agent->rail_count] = uet_nic_errors(offer->domain_attr->name);
		uet_rail_open(&agent->rails[agent->rail_count++], offer);
	}
	fi_freeinfo(offers);
}

void uet_agent_close(struct uet_agent *agent)
{
	for (size_t i = 0; i < agent->rail_count; i++) {
		uet_rail_close(&agent->rails[i]);
		json_decref(agent->errors[i]);
	}
	uet_channel_close(&agent->channel);
	json_decref(agent->verdict);
}

static void tell(struct uet_agent *agent, json_t *message)
{
	pthread_mutex_lock(&agent->send_lock);
	uet_channel_send(&agent->channel, message);
	pthread_mutex_unlock(&agent->send_lock);
}

/* Lets the leader tell a long measurement from a host that has stopped. */
static void *beat(void *agent)
{
	for (;;) {
		uet_sleep_ns(HEARTBEAT_NS);
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
		tell(agent, json_object());
		pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
	}
	return nullptr;
}

static json_t *introduction(const struct uet_agent *agent)
{
	json_t *rails = json_array();

	for (const struct uet_rail *rail = agent->rails; rail < agent->rails + agent->rail_count;
	     rail++)
		json_array_append_new(rails, json_pack("{ss ss si sI sI}", "name",
						       uet_json_text(rail->nic, "name"), "address",
						       uet_json_text(rail->nic, "address"), "port",
						       rail->endpoint.addr.port, "token",
						       (json_int_t)rail->endpoint.addr.token,
						       "receive_bytes",
						       (json_int_t)rail->limits.receive_bytes));
	return json_pack("{ss sI so so}", "version", PACKAGE_VERSION, "ticket",
			 (json_int_t)agent->ticket, "name", uet_host_name(), "rails", rails);
}

static json_t *describe_nics(const struct uet_agent *agent)
{
	json_t *nics = json_array();

	for (size_t i = 0; i < agent->rail_count; i++) {
		json_t *nic = json_copy(agent->rails[i].nic), *count;
		json_t *errors = uet_nic_errors(uet_json_text(nic, "name"));
		const char *name;

		json_object_foreach (errors, name, count)
			json_integer_set(
				count, json_integer_value(count) -
					       (json_int_t)uet_json_count(agent->errors[i], name));
		json_object_set_new(nic, "counter_changes", errors);
		json_array_append_new(nics, nic);
	}
	return nics;
}

static json_t *measure(struct uet_agent *agent, const json_t *order)
{
	struct uet_rail *rail = &agent->rails[uet_json_count(order, "rail") % agent->rail_count];
	json_t *pair = json_incref(json_object_get(order, "pair"));
	struct uet_addr peer = uet_order_peer(order);
	struct uet_session session;

	if (uet_json_is(order, "order", "hops")) {
		uet_trace_hops(rail, &peer, pair);
		return pair;
	}
	uet_session_open(&session, rail, order);
	if (uet_json_is(order, "order", "loss"))
		uet_measure_loss(&session, pair);
	else
		uet_measure_rate(&session, pair,
				 uet_json_count(json_object_get(order, "peer"), "receive_bytes"));
	json_object_set_new(pair, "answered", json_boolean(!session.abandoned));
	uet_session_close(&session);
	return pair;
}

static void obey(struct uet_agent *agent, json_t *order)
{
	if (uet_json_is(order, "order", "finish"))
		agent->verdict = json_incref(order);
	else
		tell(agent, json_pack("{so?}", "result",
				      uet_json_is(order, "order", "nics") || !agent->rail_count
					      ? describe_nics(agent)
					      : measure(agent, order)));
	json_decref(order);
}

/* Serves the peers until the leader has something to say. */
static void await_leader(struct uet_agent *agent)
{
	struct pollfd fds[1 + UET_RAILS_MAX] = { { .fd = agent->channel.fd, .events = POLLIN } };
	uint64_t limit_ns = UET_SECOND;
	struct timespec limit;

	for (size_t i = 0; i < agent->rail_count; i++) {
		fds[1 + i] = (struct pollfd){ .fd = agent->rails[i].bell_fd, .events = POLLIN };
		limit_ns = uet_rail_may_sleep_ns(&agent->rails[i], limit_ns);
	}
	limit = uet_timespec(limit_ns);
	while (!fds[0].revents) {
		ppoll(fds, 1 + agent->rail_count, &limit, nullptr);
		for (size_t i = 0; i < agent->rail_count; i++)
			uet_rail_serve(&agent->rails[i], nullptr, nullptr);
	}
}

static json_t *next_order(struct uet_agent *agent)
{
	json_t *order = nullptr;

	for (bool readable = false;; readable = true) {
		/* Either call may close the descriptor that heartbeats use. */
		pthread_mutex_lock(&agent->send_lock);
		if (readable)
			uet_channel_read(&agent->channel);
		order = uet_channel_next(&agent->channel);
		pthread_mutex_unlock(&agent->send_lock);
		if (order || agent->channel.fd < 0)
			return order;
		await_leader(agent);
	}
}

void *uet_agent_run(void *argument)
{
	struct uet_agent *agent = argument;
	pthread_t heart;
	json_t *order;

	tell(agent, introduction(agent));
	if (pthread_create(&heart, nullptr, beat, agent))
		uet_die("cannot start a thread");
	while (!agent->verdict && (order = next_order(agent)))
		obey(agent, order);
	pthread_cancel(heart);
	pthread_join(heart, nullptr);
	return nullptr;
}
