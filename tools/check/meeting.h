/* SPDX-License-Identifier: BSD-2-Clause */
/* How the hosts of a check find their leader. Failures are fatal. */
#pragma once

#include "tools/json.h"

#define UET_HOSTS_MAX 65536

struct uet_meeting {
	bool leads;
	int fd;		 /* the leader's listening socket, or another host's connection to it */
	json_t *names;	 /* the leader's: one for each host expected, "" if its name is unknown */
	uint32_t ticket; /* keeps a launcher's ranks from joining another job's leader */
	bool launched;
};

/* Whoever can listen at @address, HOST[:PORT], leads. @hosts is a count, or names and commas. */
struct uet_meeting uet_meet_at(const char *address, const char *hosts, uint64_t timeout_ns);

/* Rank 0 leads. */
struct uet_meeting uet_meet_through_launcher(uint64_t timeout_ns);

/* For the two above. Returns the descriptor, or -1 with errno set. */
struct sockaddr;
int uet_listen(const struct sockaddr *address, unsigned int len);

/* Tries the strings of @hosts in turn, until one takes a connection at @port. */
int uet_call_leader(const json_t *hosts, const char *port, uint64_t timeout_ns);
