/* SPDX-License-Identifier: BSD-2-Clause */
/* Each path's loss and round trip. A survey looks for any loss, and a longer run confirms it. */
#include "tools/check/session.h"

#define SMALL_BYTES 1024
/* A step fits Linux's default socket buffer, and any switch's queue. */
#define STEP_BYTES (128 * UET_KIB)
#define SMALL_BATCH 16
#define LARGE_BATCH 4
#define QUIET_NS (2 * UET_MS)

#define SURVEY_PACKETS 256
#define GENTLE_SURVEY_PACKETS 64
/* A path that drops 1% then loses fewer than LOSSES_BLAMED once in 400 times. */
#define CONFIRM_PACKETS 1024
#define LOSSES_BLAMED 3
#define RTT_SWEEPS 4

struct sent {
	uint32_t small, large;
};

/* Sends @wanted[path] probes down each path, a batch at a time, and fetches the tallies. */
static void send_all(struct uet_session *session, enum uet_probe_kind kind, uint32_t *wanted,
		     struct sent *sent)
{
	bool small = kind == UET_PROBE_SMALL;
	size_t len = small ? SMALL_BYTES : session->limits.datagram_bytes;
	size_t batch = small ? SMALL_BATCH : LARGE_BATCH, left = 0;
	size_t room = MAX(MIN(STEP_BYTES / len, STEP_BYTES / SMALL_BYTES) / batch, 1) * batch;
	unsigned int path = 0;

	for (size_t i = 0; i < session->limits.paths; i++)
		left += wanted[i];
	if (!left)
		return;
	while (left && !session->abandoned) {
		uet_step_begin(session, MIN(left, room));
		for (size_t due = MIN(left, room); due; path = (path + 1) % session->limits.paths) {
			if (!wanted[path])
				continue;
			uet_step_send(session, kind, path, len, batch);
			*(small ? &sent[path].small : &sent[path].large) += batch;
			wanted[path] -= batch;
			due -= batch;
			left -= batch;
		}
		uet_step_finish(session, QUIET_NS);
	}
	for (size_t i = 0; i < RTT_SWEEPS; i++)
		uet_session_sweep(session);
}

static uint64_t lost_on(const struct uet_session *session, const struct sent *sent, size_t path)
{
	return uet_sub_or_zero(sent[path].small, session->paths[path].tally.small);
}

/* Blaming a link needs the innocent paths known as surely as the guilty, so all are tried. */
static void confirm_loss(struct uet_session *session, struct sent *sent)
{
	uint32_t wanted[UET_CHECK_PATHS_MAX] = {};
	bool lossy = false;

	for (size_t path = 0; path < session->limits.paths; path++)
		lossy |= session->paths[path].tally.small && lost_on(session, sent, path);
	for (size_t path = 0; path < session->limits.paths; path++) {
		if (!session->paths[path].tally.small)
			wanted[path] = SMALL_BATCH;
		else if (lossy)
			wanted[path] = CONFIRM_PACKETS;
	}
	send_all(session, UET_PROBE_SMALL, wanted, sent);
}

static void try_large(struct uet_session *session, struct sent *sent, uint32_t packets)
{
	uint32_t wanted[UET_CHECK_PATHS_MAX] = {};

	for (size_t path = 0; path < session->limits.paths; path++)
		if (session->paths[path].tally.small && !session->paths[path].tally.large)
			wanted[path] = packets;
	send_all(session, UET_PROBE_LARGE, wanted, sent);
}

static uint64_t refused_sends(const struct uet_endpoint *endpoint)
{
	uint64_t count;

	uet_must(endpoint->counters->read(endpoint->ep, "tx_errors", &count), "reading a counter");
	return count;
}

static void try_mtu(struct uet_session *session, struct sent *sent)
{
	const struct uet_endpoint *endpoint = &session->rail->endpoint;
	uint64_t refused;

	try_large(session, sent, LARGE_BATCH);
	refused = refused_sends(endpoint);
	try_large(session, sent, 2 * LARGE_BATCH);
	/* Once a switch reports a small MTU, the kernel refuses full packets on every path. */
	if (refused_sends(endpoint) > refused)
		for (size_t path = 0; path < session->limits.paths; path++)
			session->paths[path].tally.large = 0;
}

static const char *judge(const struct uet_tally *tally, uint64_t confirmed_losses)
{
	if (!tally->small)
		return "silent";
	if (tally->corrupt)
		return "corrupt";
	if (confirmed_losses >= LOSSES_BLAMED)
		return "loss";
	return tally->large ? nullptr : "mtu";
}

static json_t *describe(const struct uet_session *session, const struct sent *sent,
			unsigned int path, uint64_t surveyed_losses)
{
	const struct uet_tally *tally = &session->paths[path].tally;
	const struct uet_rail *rail = session->rail;
	uint64_t lost = lost_on(session, sent, path);
	const char *fault = judge(tally, uet_sub_or_zero(lost, surveyed_losses));

	return json_pack("{si si sI sI sI sI ss*}", "path", path, "port",
			 tally->port ?: rail->ops->port(rail->endpoint.ep, path), "sent",
			 (json_int_t)sent[path].small, "lost", (json_int_t)lost, "corrupt",
			 (json_int_t)tally->corrupt, "rtt_ns",
			 (json_int_t)session->paths[path].rtt_ns, "fault",
			 session->abandoned ? "silent" : fault);
}

void uet_measure_loss(struct uet_session *session, json_t *pair)
{
	uint64_t surveyed_losses[UET_CHECK_PATHS_MAX] = {};
	struct sent sent[UET_CHECK_PATHS_MAX] = {};
	uint32_t wanted[UET_CHECK_PATHS_MAX] = {};
	json_t *paths = json_array();

	for (size_t path = 0; path < session->limits.paths; path++)
		wanted[path] = session->pause_ns ? GENTLE_SURVEY_PACKETS : SURVEY_PACKETS;
	send_all(session, UET_PROBE_SMALL, wanted, sent);
	for (size_t path = 0; path < session->limits.paths; path++)
		surveyed_losses[path] = lost_on(session, sent, path);
	confirm_loss(session, sent);
	try_mtu(session, sent);

	for (unsigned int path = 0; path < session->limits.paths; path++)
		json_array_append_new(paths, describe(session, sent, path, surveyed_losses[path]));
	json_object_set_new(pair, "paths", paths);
}
