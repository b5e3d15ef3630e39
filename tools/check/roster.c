/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/check/roster.h"

#include "tools/check/report.h"
#include "tools/command.h"
#include "tools/output.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#define POLL_MS 250
/* Room for callers that are not ours, such as a port scanner. */
#define STRANGERS_MAX 16

static void add_caller(struct uet_roster *roster, int fd)
{
	roster->members[roster->count++] =
		(struct uet_member){ .channel = uet_channel_open(fd, roster->timeout_ns),
				     .heard_ns = uet_monotonic_ns() };
}

static void take_message(struct uet_member *member, json_t *message)
{
	if (!member->introduction) {
		member->introduction = json_incref(message);
	} else if (member->busy && json_object_get(message, "result")) {
		member->result = json_incref(json_object_get(message, "result"));
		member->busy = false;
	}
	json_decref(message);
}

/* Waits a little for any member, or for @other_fd, which may be negative. */
static void hear(struct uet_roster *roster, int other_fd)
{
	struct pollfd *fds = uet_need(calloc(roster->count + 1, sizeof(*fds)));
	uint64_t began_ns = uet_monotonic_ns();
	int ready;

	for (size_t i = 0; i < roster->count; i++)
		fds[i] = (struct pollfd){ .fd = roster->members[i].channel.fd, .events = POLLIN };
	fds[roster->count] = (struct pollfd){ .fd = other_fd, .events = POLLIN };
	ready = poll(fds, roster->count + 1, POLL_MS);
	for (size_t i = 0; ready >= 0 && i < roster->count; i++) {
		struct uet_member *member = &roster->members[i];

		if (fds[i].revents) {
			member->heard_ns = uet_monotonic_ns();
			uet_channel_read(&member->channel);
		} else if (began_ns > member->heard_ns + roster->timeout_ns) {
			uet_channel_close(&member->channel);
		}
		for (json_t *message; (message = uet_channel_next(&member->channel));)
			take_message(member, message);
	}
	free(fds);
}

static void forget(struct uet_member *member)
{
	uet_channel_close(&member->channel);
	json_decref(member->introduction);
	json_decref(member->name);
	json_decref(member->result);
}

static bool is_stranger(const struct uet_member *member, uint32_t ticket)
{
	if (!member->introduction)
		return member->channel.fd < 0;
	return !*uet_json_text(member->introduction, "version") ||
	       uet_json_count(member->introduction, "ticket") != ticket;
}

/* Returns how many have introduced themselves. At the end, those who have not are strangers. */
static size_t drop_strangers(struct uet_roster *roster, uint32_t ticket, bool at_end)
{
	size_t kept = 0, known = 0;

	for (size_t i = 0; i < roster->count; i++) {
		struct uet_member *member = &roster->members[i];

		if (is_stranger(member, ticket) || (at_end && !member->introduction)) {
			forget(member);
			continue;
		}
		known += member->introduction != nullptr;
		roster->members[kept++] = *member;
	}
	roster->count = kept;
	return known;
}

static void admit(struct uet_roster *roster, const struct uet_meeting *meeting)
{
	size_t expected = json_array_size(meeting->names), known = 0;
	uint64_t end_ns = uet_monotonic_ns() + roster->timeout_ns;

	while (known < expected && uet_monotonic_ns() < end_ns) {
		size_t before = known;
		int fd;

		uet_show_progress("waiting for the hosts", known, expected);
		hear(roster, roster->count < expected + STRANGERS_MAX ? meeting->fd : -1);
		while (roster->count < expected + STRANGERS_MAX &&
		       (fd = accept4(meeting->fd, nullptr, nullptr, SOCK_CLOEXEC)) >= 0)
			add_caller(roster, fd);
		known = drop_strangers(roster, meeting->ticket, false);
		if (known > before)
			end_ns = uet_monotonic_ns() + roster->timeout_ns;
	}
	uet_show_progress(nullptr, 0, 0);
	drop_strangers(roster, meeting->ticket, true);
}

[[noreturn]] static void call_off(struct uet_roster *roster, struct uet_text why)
{
	uet_roster_dismiss(roster, UET_EXIT_FAILED, why.text);
	uet_die("%s", why.text);
}

static void insist_on_one_release(struct uet_roster *roster)
{
	for (size_t i = 0; i < roster->count; i++) {
		const json_t *introduction = roster->members[i].introduction;

		if (!uet_json_is(introduction, "version", PACKAGE_VERSION))
			call_off(roster,
				 uet_format("%s runs uet %s, but the leader runs " PACKAGE_VERSION
					    "; install one release on every host",
					    uet_json_text(introduction, "name"),
					    uet_json_text(introduction, "version")));
	}
}

static void insist_on_a_rail(struct uet_roster *roster)
{
	for (size_t i = 0; i < roster->count; i++)
		if (json_array_size(uet_member_rails(&roster->members[i])))
			return;
	call_off(roster, uet_format("no host has an interface to check; see FI_UET_IFACE"));
}

/* A launcher may know a host by its short name, and the host itself by its long one. */
static bool same_host(const char *a, const char *b)
{
	size_t len = MIN(strlen(a), strlen(b));

	return len && !strncasecmp(a, b, len) && strchr(".", a[len]) && strchr(".", b[len]);
}

static bool answers_to(const struct uet_member *member, const char *name)
{
	uet_json_for_each (rail, uet_member_rails(member))
		if (uet_json_is(rail, "address", name))
			return true;
	return same_host(name, json_string_value(member->name));
}

/* Takes the member's name out of @names, and returns whether it was there. */
static bool strike_off(json_t *names, const struct uet_member *member)
{
	uet_json_for_each (name, names)
		if (answers_to(member, json_string_value(name)))
			return !json_array_remove(names, name_index);
	return false;
}

/*
 * A host may go by a name that it does not know itself. So the absent are named only if the names
 * add up, and one that came is held to be in another's place only if the rest know their names.
 */
static void call_roll(struct uet_roster *roster, const struct uet_meeting *meeting)
{
	size_t absent = uet_sub_or_zero(json_array_size(meeting->names), roster->count);
	json_t *unmatched = json_deep_copy(meeting->names);
	const json_t *unlisted = nullptr;

	for (size_t i = 0; i < roster->count; i++)
		if (!strike_off(unmatched, &roster->members[i]))
			unlisted = roster->members[i].name;
	if (!meeting->launched && !absent && json_array_size(unmatched) == 1)
		call_off(roster,
			 uet_format("--hosts names %s, but %s came in its place; list each host, "
				    "the leader too, as hostname(1) gives it",
				    json_string_value(json_array_get(unmatched, 0)),
				    json_string_value(unlisted)));
	for (size_t i = 0; i < absent; i++) {
		const char *name = json_string_value(json_array_get(unmatched, i));
		bool sure = json_array_size(unmatched) == absent && *name;

		roster->members[roster->count++] =
			(struct uet_member){ .name = json_string(sure ? name : UET_UNNAMED_HOST),
					     .channel.fd = -1 };
	}
	json_decref(unmatched);
}

static const char *first_address(const struct uet_member *member)
{
	return uet_json_text(json_array_get(uet_member_rails(member), 0), "address");
}

static int by_name(const void *left, const void *right)
{
	const struct uet_member *a = left, *b = right;

	return strverscmp(json_string_value(a->name), json_string_value(b->name))
		       ?: strverscmp(first_address(a), first_address(b));
}

/* Two on one host would pass without a packet having left it. The members are in order. */
static void insist_on_one_per_host(struct uet_roster *roster)
{
	for (size_t i = 1; i < roster->count; i++) {
		const struct uet_member *member = &roster->members[i];

		if (*first_address(member) && !by_name(member - 1, member))
			call_off(roster,
				 uet_format("%s runs more than one check; start one on each host, "
					    "as with mpirun --map-by ppr:1:node",
					    json_string_value(member->name)));
	}
}

static void number_namesakes(struct uet_roster *roster)
{
	for (size_t first = 0, i = 1; i < roster->count; i++) {
		const json_t *name = roster->members[first].name;

		if (!json_equal(name, roster->members[i].name))
			first = i;
		else
			json_string_set(
				roster->members[i].name,
				uet_format("%s #%zu", json_string_value(name), i - first + 1).text);
	}
}

void uet_roster_gather(struct uet_roster *roster, const struct uet_meeting *meeting, int own_fd,
		       uint64_t timeout_ns)
{
	size_t room = json_array_size(meeting->names) + STRANGERS_MAX;

	*roster = (struct uet_roster){ .members = uet_need(calloc(room, sizeof(*roster->members))),
				       .timeout_ns = timeout_ns };
	add_caller(roster, own_fd);
	admit(roster, meeting);
	insist_on_one_release(roster);
	insist_on_a_rail(roster);
	for (size_t i = 0; i < roster->count; i++)
		roster->members[i].name =
			uet_json_name(uet_json_text(roster->members[i].introduction, "name"));
	call_roll(roster, meeting);
	qsort(roster->members, roster->count, sizeof(*roster->members), by_name);
	insist_on_one_per_host(roster);
	number_namesakes(roster);
}

void uet_member_order(struct uet_member *member, json_t *order)
{
	json_decref(member->result);
	member->result = nullptr;
	member->busy = true;
	uet_channel_send(&member->channel, order);
}

void uet_roster_await(struct uet_roster *roster)
{
	for (size_t i = 0; i < roster->count; i++)
		while (roster->members[i].busy && uet_member_present(&roster->members[i]))
			hear(roster, -1);
}

void uet_roster_dismiss(struct uet_roster *roster, int status, const char *summary)
{
	for (size_t i = 0; i < roster->count; i++)
		uet_member_order(&roster->members[i],
				 json_pack("{ss si so}", "order", "finish", "status", status,
					   "summary", uet_json_name(summary)));
	/* Each hangs up once it has read that. Were we first, a reset could overtake it. */
	uet_roster_await(roster);
	for (size_t i = 0; i < roster->count; i++)
		forget(&roster->members[i]);
	free(roster->members);
}
