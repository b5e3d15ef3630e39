/* SPDX-License-Identifier: BSD-2-Clause */
/* The leader's list of hosts, and its way of giving them orders. */
#pragma once

#include "tools/check/channel.h"
#include "tools/check/meeting.h"

struct uet_member {
	json_t *name;	      /* unique among the members */
	json_t *introduction; /* NULL if it never came */
	struct uet_channel channel;
	uint64_t heard_ns;
	bool busy;
	json_t *result; /* of its latest order; NULL if it gave none */
};

struct uet_roster {
	struct uet_member *members; /* in order of name */
	size_t count;
	uint64_t timeout_ns;
};

/*
 * Waits until all hosts have come, or none has for @timeout_ns. @own_fd leads to the leader's own
 * agent. Dies if one runs another release, or if they are not the hosts that were meant.
 */
void uet_roster_gather(struct uet_roster *roster, const struct uet_meeting *meeting, int own_fd,
		       uint64_t timeout_ns);

static inline bool uet_member_present(const struct uet_member *member)
{
	return member->introduction && member->channel.fd >= 0;
}

static inline const json_t *uet_member_rails(const struct uet_member *member)
{
	return json_object_get(member->introduction, "rails");
}

/* Takes the reference to @order. */
void uet_member_order(struct uet_member *member, json_t *order);

/* Waits for every result, and drops each host that stays silent for the time-out. */
void uet_roster_await(struct uet_roster *roster);

/* Gives every host the exit status and a line for its user, and frees the roster. */
void uet_roster_dismiss(struct uet_roster *roster, int status, const char *summary);
