/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Traces each path with its own addresses and ports, so that switches hash the probe as they did
 * the traffic. The kernel queues their ICMP replies on the socket, which takes no privilege.
 */
#include "tools/check/report.h"
#include "tools/check/session.h"
#include "tools/command.h"

#include <linux/errqueue.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <unistd.h>

#define HOPS_MAX 7
#define PACE_NS (200 * UET_US)
#define REPLY_WAIT_NS (40 * UET_MS)
/* Switches ration their replies, commonly by the second. */
#define ATTEMPTS 3
#define ATTEMPT_NS (1100 * UET_MS)

struct tracer {
	json_t *path;
	int fd;
	struct uet_addr hops[HOPS_MAX];
	bool known[HOPS_MAX];
};

struct tracing {
	bool v4;
	size_t count, depth; /* depth is that of the farthest hop to reply */
	struct tracer tracers[UET_CHECK_PATHS_MAX];
};

static void set(int fd, int level, int option, int value)
{
	setsockopt(fd, level, option, &value, sizeof(value));
}

/* Being connected, it gets the replies rather than the provider's socket on the same port. */
static void add_tracer(struct tracing *tracing, const struct uet_rail *rail,
		       const struct uet_addr *peer, json_t *path)
{
	uint16_t port = uet_json_count(path, "port");
	const char *device = uet_json_text(rail->nic, "name");
	union uet_sockaddr from, to;
	socklen_t len = uet_ip_to_sockaddr(&rail->endpoint.addr.ip, port, &from);
	int fd = socket(from.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return;
	uet_ip_to_sockaddr(&peer->ip, peer->port, &to);
	set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	set(fd, tracing->v4 ? IPPROTO_IP : IPPROTO_IPV6, tracing->v4 ? IP_RECVERR : IPV6_RECVERR,
	    1);
	setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, device, strlen(device));
	if (!port || bind(fd, &from.any, len) || connect(fd, &to.any, len))
		close(fd);
	else
		tracing->tracers[tracing->count++] = (struct tracer){ .path = path, .fd = fd };
}

static bool expired(const struct sock_extended_err *error)
{
	return (error->ee_origin == SO_EE_ORIGIN_ICMP && error->ee_type == ICMP_TIME_EXCEEDED) ||
	       (error->ee_origin == SO_EE_ORIGIN_ICMP6 && error->ee_type == ICMP6_TIME_EXCEEDED);
}

/* A reply that quotes none of the probe is taken to be for @hop, the latest. */
static bool read_reply(struct tracing *tracing, struct tracer *tracer, uint8_t hop)
{
	alignas(struct cmsghdr) char
		control[CMSG_SPACE(sizeof(struct sock_extended_err) + sizeof(union uet_sockaddr))];
	struct msghdr message = { .msg_iov = &(struct iovec){ &hop, sizeof(hop) },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct sock_extended_err *error;

	if (recvmsg(tracer->fd, &message, MSG_ERRQUEUE) < 0 || !CMSG_FIRSTHDR(&message))
		return false;
	error = (void *)CMSG_DATA(CMSG_FIRSTHDR(&message));
	if (expired(error) && hop < HOPS_MAX &&
	    uet_addr_from_sockaddr(&tracer->hops[hop], SO_EE_OFFENDER(error),
				   sizeof(union uet_sockaddr))) {
		tracer->known[hop] = true;
		tracing->depth = MAX(tracing->depth, hop + 1U);
	}
	return true;
}

static void probe_hop(struct tracing *tracing, uint8_t hop)
{
	for (size_t i = 0; i < tracing->count; i++) {
		const struct tracer *tracer = &tracing->tracers[i];

		if (tracer->known[hop])
			continue;
		set(tracer->fd, tracing->v4 ? IPPROTO_IP : IPPROTO_IPV6,
		    tracing->v4 ? IP_TTL : IPV6_UNICAST_HOPS, hop + 1);
		send(tracer->fd, &hop, sizeof(hop), 0);
		uet_sleep_ns(PACE_NS);
	}
	uet_sleep_ns(REPLY_WAIT_NS);
	for (size_t i = 0; i < tracing->count; i++)
		while (read_reply(tracing, &tracing->tracers[i], hop))
			;
}

static void record(const struct tracing *tracing, const struct tracer *tracer)
{
	json_t *hops = json_array();

	for (size_t hop = 0; hop < tracing->depth; hop++) {
		struct uet_addr addr = { .ip = tracer->hops[hop].ip };

		json_array_append_new(hops, tracer->known[hop]
						    ? json_string(uet_addr_format(&addr).text)
						    : json_null());
	}
	json_object_set_new(tracer->path, "hops", hops);
}

/* The next path from *@index on that is @bad, or NULL. */
static json_t *next_path(const json_t *paths, size_t *index, bool bad)
{
	json_t *path;

	while ((path = json_array_get(paths, (*index)++)) && uet_path_is_bad(path) != bad)
		;
	return path;
}

void uet_trace_hops(const struct uet_rail *rail, const struct uet_addr *peer, json_t *pair)
{
	struct tracing tracing = { .v4 = uet_ip_is_v4(&peer->ip) };
	const json_t *paths = json_object_get(pair, "paths");
	size_t next[2] = {};

	/* Bad and good paths take turns, so that both get a share of a switch's replies. */
	for (size_t turn = 1; turn <= 2 * MIN(json_array_size(paths), UET_CHECK_PATHS_MAX);
	     turn++) {
		json_t *path = next_path(paths, &next[turn % 2], turn % 2);

		if (path && tracing.count < UET_CHECK_PATHS_MAX)
			add_tracer(&tracing, rail, peer, path);
	}
	for (size_t attempt = 1; attempt <= ATTEMPTS; attempt++) {
		uint64_t next_ns = uet_monotonic_ns() + ATTEMPT_NS;

		for (size_t hop = 0;
		     hop < (attempt == 1 ? HOPS_MAX : MIN(tracing.depth + 2, HOPS_MAX)); hop++)
			probe_hop(&tracing, hop);
		if (attempt < ATTEMPTS)
			uet_sleep_ns(uet_sub_or_zero(next_ns, uet_monotonic_ns()));
	}
	json_object_set_new(pair, "traced", json_true());
	for (size_t i = 0; i < tracing.count; i++) {
		record(&tracing, &tracing.tracers[i]);
		close(tracing.tracers[i].fd);
	}
}
