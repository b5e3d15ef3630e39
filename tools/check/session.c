/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/check/session.h"

#include "common/hash.h"
#include "tools/command.h"

#include <arpa/inet.h>
#include <poll.h>

#define FIRST_WAIT_NS (2 * UET_MS)
#define LONGEST_WAIT_NS (20 * UET_MS)
/* So often a sweep asks along the path itself, before it goes round. */
#define DIRECT_TRIES 3
/* After so many queries without an answer, every other one tries a new way. */
#define USUAL_WAY_TRIES 2

struct uet_addr uet_order_peer(const json_t *order)
{
	const json_t *peer = json_object_get(order, "peer");
	struct uet_addr addr = { .port = uet_json_count(peer, "port"),
				 .token = uet_json_count(peer, "token") };
	struct in_addr v4;

	if (inet_pton(AF_INET, uet_json_text(peer, "address"), &v4) == 1)
		addr.ip = uet_ip_from_v4(v4);
	else if (inet_pton(AF_INET6, uet_json_text(peer, "address"), &addr.ip) != 1)
		uet_die("the leader named a peer with no address");
	return addr;
}

static void on_answer(void *context, const struct uet_arrival *arrival)
{
	struct uet_session *session = context;
	const struct uet_probe *probe = &arrival->probe;
	uint64_t *rtt_ns = &session->paths[probe->path].rtt_ns;
	uint64_t left_ns = probe->sent_ns + probe->answer.service_ns;

	if (probe->session != session->number)
		return;
	session->unanswered = 0;
	if (probe->way.out < session->limits.paths)
		session->way = probe->way;
	if (probe->step == session->step &&
	    probe->answer.step_received >= session->latest.answer.step_received)
		session->latest = *probe;
	if (probe->index == session->sweep) {
		session->paths[probe->path].tally = probe->answer.tally;
		session->paths[probe->path].sweep = session->sweep;
	}
	if (probe->sent_ns && arrival->time_ns > left_ns)
		*rtt_ns = MIN(*rtt_ns ?: UET_NEVER, arrival->time_ns - left_ns);
}

/* Serves the host that is measuring us meanwhile. Returns whether @done came true in time. */
static bool wait_for(struct uet_session *session, uint64_t wait_ns,
		     bool (*done)(const struct uet_session *session))
{
	uint64_t end_ns = uet_monotonic_ns() + wait_ns;

	do {
		struct pollfd bell = { .fd = session->rail->bell_fd, .events = POLLIN };
		struct timespec limit = uet_timespec(uet_rail_may_sleep_ns(session->rail, wait_ns));

		ppoll(&bell, 1, &limit, nullptr);
		uet_rail_serve(session->rail, on_answer, session);
		if (done && done(session))
			return true;
		wait_ns = uet_sub_or_zero(end_ns, uet_monotonic_ns());
	} while (wait_ns);
	return false;
}

/* Patience counts tries, not time, so that a host which was not run for a while blames nobody. */
static uint64_t try_again(struct uet_session *session, uint64_t waited_ns)
{
	session->abandoned = ++session->unanswered > session->patience;
	return MIN(waited_ns + waited_ns / 4, LONGEST_WAIT_NS);
}

/* Keeping to a way that works, a session is no slower where few do, as behind a firewall. */
static struct uet_way choose_way(struct uet_session *session)
{
	uint64_t random = uet_hash_mix(++session->queries);

	if (session->unanswered <= USUAL_WAY_TRIES || session->unanswered % 2)
		return session->way;
	return (struct uet_way){ .out = random % session->limits.paths, .back = random >> 32 };
}

static void query(struct uet_session *session, unsigned int about, bool direct, uint32_t sweep)
{
	struct uet_probe probe = { .kind = UET_PROBE_QUERY,
				   .session = session->number,
				   .step = session->step,
				   .path = about,
				   .index = sweep,
				   .way = choose_way(session),
				   .sent_ns = direct ? uet_monotonic_ns() : 0 };

	if (direct)
		probe.way.out = about;
	uet_rail_send(session->rail, session->peer, probe.way.out, probe, sizeof(probe), 1);
}

void uet_step_begin(struct uet_session *session, size_t packets)
{
	session->step++;
	session->step_packets = packets;
	session->step_sent = 0;
	session->latest = (struct uet_probe){};
}

void uet_step_send(struct uet_session *session, enum uet_probe_kind kind, unsigned int path,
		   size_t len, size_t count)
{
	if (session->abandoned)
		return;
	uet_rail_send(session->rail, session->peer, path,
		      (struct uet_probe){ .kind = kind,
					  .session = session->number,
					  .step = session->step,
					  .step_packets = session->step_packets,
					  .path = path,
					  .index = session->step_sent,
					  .way = { path, session->way.back } },
		      len, count);
	session->step_sent += count;
}

static bool step_arrived(const struct uet_session *session)
{
	return session->latest.step &&
	       session->latest.answer.step_received >= session->step_packets;
}

uint64_t uet_step_finish(struct uet_session *session, uint64_t quiet_ns)
{
	uint64_t wait_ns = FIRST_WAIT_NS;

	while (!session->abandoned && !wait_for(session, wait_ns, step_arrived) &&
	       session->latest.answer.quiet_ns < quiet_ns) {
		query(session, 0, false, 0);
		wait_ns = try_again(session, wait_ns);
	}
	if (session->pause_ns && !session->abandoned)
		wait_for(session, session->pause_ns, nullptr);
	return session->latest.answer.bits_per_s;
}

static bool swept(const struct uet_session *session)
{
	for (size_t path = 0; path < session->limits.paths; path++)
		if (session->paths[path].sweep != session->sweep)
			return false;
	return true;
}

void uet_session_sweep(struct uet_session *session)
{
	uint64_t wait_ns = FIRST_WAIT_NS;

	session->sweep++;
	for (unsigned int tries = 0; !session->abandoned && !swept(session); tries++) {
		for (unsigned int path = 0; path < session->limits.paths; path++)
			if (session->paths[path].sweep != session->sweep)
				query(session, path, tries < DIRECT_TRIES, session->sweep);
		/* While the peer is not reading, more queries would only crowd its buffer. */
		while (!wait_for(session, wait_ns, swept) && session->unanswered &&
		       !session->abandoned) {
			query(session, 0, false, 0);
			wait_ns = try_again(session, wait_ns);
		}
		session->unanswered = 1;
	}
}

void uet_session_open(struct uet_session *session, struct uet_rail *rail, const json_t *order)
{
	struct uet_addr peer = uet_order_peer(order);
	union uet_sockaddr name;

	uet_addr_to_sockaddr(&peer, &name);
	*session = (struct uet_session){ .rail = rail,
					 .peer = uet_rail_insert(rail, &name),
					 .limits = rail->limits,
					 .number = uet_json_count(order, "session"),
					 .patience = uet_json_count(order, "patience"),
					 .pause_ns = uet_json_count(order, "pause_ns"),
					 .sweep = 1 };
	session->abandoned = session->peer == FI_ADDR_NOTAVAIL;
	if (!session->abandoned)
		uet_must(rail->ops->limits(rail->endpoint.ep, session->peer, &session->limits),
			 "limits");
	/* An empty step ends at the first answer. The sweep then has each hop find the next. */
	uet_step_begin(session, 0);
	uet_step_finish(session, UET_NEVER);
	uet_session_sweep(session);
}

void uet_session_close(struct uet_session *session)
{
	if (session->peer != FI_ADDR_NOTAVAIL)
		fi_av_remove(session->rail->endpoint.av, &session->peer, 1, 0);
}
