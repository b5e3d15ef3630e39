/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/check/meeting.h"

#include "common/addr.h"
#include "common/parse.h"
#include "tools/command.h"
#include "tools/output.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_PORT "24793"
#define RETRY_NS (50 * UET_MS)
/* What Debian's /etc/hosts gives a host for its own name, while others get its real address. */
#define OWN_NAME_ALIAS 0x7f000101

static const struct addrinfo stream = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };

static int give_up(int fd)
{
	int error = errno;

	close(fd);
	errno = error;
	return -1;
}

int uet_listen(const struct sockaddr *address, unsigned int len)
{
	int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	return bind(fd, address, len) || listen(fd, SOMAXCONN) ? give_up(fd) : fd;
}

/* Brief, since the next attempt has another source port, and so may miss a silent link. */
static int call(const struct addrinfo *to)
{
	struct timeval patience = { .tv_sec = 1 };
	int fd = socket(to->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	return connect(fd, to->ai_addr, to->ai_addrlen) ? give_up(fd) : fd;
}

static int call_host(const char *host, const char *port)
{
	struct addrinfo *found;
	int fd = -1;

	if (getaddrinfo(host, port, &stream, &found))
		return -1;
	for (const struct addrinfo *to = found; to && fd < 0; to = to->ai_next)
		fd = call(to);
	freeaddrinfo(found);
	return fd;
}

int uet_call_leader(const json_t *hosts, const char *port, uint64_t timeout_ns)
{
	uint64_t end_ns = uet_monotonic_ns() + timeout_ns;
	int error = 0;

	do {
		uet_json_for_each (host, hosts) {
			int fd = call_host(json_string_value(host) ?: "", port);

			if (fd >= 0)
				return fd;
			error = errno == EINPROGRESS ? ETIMEDOUT : errno;
		}
		uet_sleep_ns(RETRY_NS);
	} while (uet_monotonic_ns() < end_ns);
	uet_die("the leader, %s, did not answer at TCP port %s within %s (--timeout): %s",
		json_string_value(json_array_get(hosts, 0)) ?: "", port,
		uet_format_ns((double)timeout_ns).text, strerror(error));
}

/* Cuts @text in two, and returns the host. */
static char *split_address(char *text, const char **port)
{
	char *bracket = *text == '[' ? strchr(text, ']') : nullptr;
	char *colon = strchr(bracket ?: text, ':');

	*port = DEFAULT_PORT;
	if (colon && !strchr(colon + 1, ':')) {
		*colon = '\0';
		*port = colon + 1;
	}
	if (!bracket)
		return text;
	*bracket = '\0';
	return text + 1;
}

static json_t *expected_names(const char *hosts)
{
	char *copy = uet_need(strdup(hosts)), *rest = copy;
	json_t *names = json_array(), *seen = json_object();
	uint64_t count;

	if (strchr(hosts, '['))
		uet_die("--hosts \"%.80s\" has a range; give their number, or each name, as "
			"scontrol show hostnames does",
			hosts);
	if (uet_parse_count(hosts, &count)) {
		for (count = MIN(count, UET_HOSTS_MAX + 1); count; count--)
			json_array_append_new(names, json_string(""));
	} else {
		/* A scheduler's node file has a host once for each of its slots. */
		for (const char *name; (name = strsep(&rest, ", \t\r\n"));) {
			if (*name && !json_object_get(seen, name))
				json_array_append_new(names, uet_json_name(name));
			json_object_set_new_nocheck(seen, name, json_true());
		}
	}
	json_decref(seen);
	free(copy);
	if (json_array_size(names) < 2 || json_array_size(names) > UET_HOSTS_MAX)
		uet_die("--hosts \"%.80s\" is not valid; allowed: a number from 2 to %d, or so "
			"many names separated by commas",
			hosts, UET_HOSTS_MAX);
	return names;
}

static int listen_if_ours(struct addrinfo *address)
{
	struct sockaddr_in *v4 = (void *)address->ai_addr;

	if (address->ai_family == AF_INET && v4->sin_addr.s_addr == htonl(OWN_NAME_ALIAS))
		v4->sin_addr.s_addr = htonl(INADDR_ANY);
	return uet_listen(address->ai_addr, address->ai_addrlen);
}

struct uet_meeting uet_meet_at(const char *address, const char *hosts, uint64_t timeout_ns)
{
	struct uet_meeting meeting = { .names = expected_names(hosts) };
	struct uet_text text = uet_format("%s", address);
	const char *port, *host = split_address(uet_trim(text.text), &port);
	struct addrinfo *found;
	uint64_t number;
	int error;

	if (!uet_parse_count(port, &number) || !number || number > UINT16_MAX)
		uet_die("--rendezvous \"%s\" is not valid; allowed: HOST or HOST:PORT", address);
	error = getaddrinfo(host, port, &stream, &found);
	if (error)
		uet_die("--rendezvous \"%s\" is not valid: %s", address, gai_strerror(error));
	meeting.fd = listen_if_ours(found);
	freeaddrinfo(found);
	meeting.leads = meeting.fd >= 0;
	if (!meeting.leads) {
		json_t *leader = json_pack("[o]", uet_json_name(host));

		meeting.fd = uet_call_leader(leader, port, timeout_ns);
		json_decref(leader);
	}
	return meeting;
}
