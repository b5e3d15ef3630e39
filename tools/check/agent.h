/* SPDX-License-Identifier: BSD-2-Clause */
/* Each host's part in a check, the leader's too: it carries out the leader's orders. */
#pragma once

#include "tools/check/channel.h"
#include "tools/check/probe.h"

#define UET_RAILS_MAX 32
/*
 * In a range, each path keeps its port from run to run, and a tracer can share that port. This one
 * is below the ephemeral ports, and its upper half holds the most paths that can be asked for.
 */
#define UET_CHECK_PORTS "24793-25304"

struct uet_agent {
	struct uet_rail rails[UET_RAILS_MAX];
	json_t *errors[UET_RAILS_MAX]; /* each NIC's counts at the start */
	size_t rail_count;

	struct uet_channel channel;
	pthread_mutex_t send_lock;
	uint32_t ticket;
	json_t *verdict; /* the leader's last message; NULL if it went away without one */
};

/* Opens an endpoint on each rail. Changes the environment, so call it before any thread starts. */
void uet_agent_open(struct uet_agent *agent);
void uet_agent_close(struct uet_agent *agent);

/* Takes the agent, with its channel and ticket set. Returns when the check is over. */
void *uet_agent_run(void *argument);
