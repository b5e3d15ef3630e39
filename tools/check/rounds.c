/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * In a round, every host sends to the one that is a fixed distance further down the list, so each
 * has one peer to measure and one to serve. All hosts finish a phase before any starts the next:
 * one pair's trains could otherwise overflow a queue where another pair is counting losses.
 */
#include "tools/check/rounds.h"

#include "tools/check/report.h"
#include "tools/command.h"
#include "tools/output.h"

#include <stdlib.h>

/* Up to 32 hosts, these are all pairs. */
#define SAMPLED_PAIRS 1024
#define SAMPLED_ROUNDS_MIN 4
#define TRACED_PAIRS_PER_HOST 4
#define GENTLE_PAUSE_NS (20 * UET_MS)
/* In queries, which come to 20 ms apart. A host that has let two peers down gets less. */
#define PATIENCE 250
#define SHORT_PATIENCE 50

enum phase {
	LOSS,
	RATE,
	HOPS,
	PHASES
};

/* A host's part on the rail that is being measured. */
struct seat {
	struct uet_member *member;
	const json_t *rail;
	size_t rail_index;
	unsigned int answered, unanswered;
	size_t round; /* whose pair it is working on */
	size_t next_to_trace;
};

struct circle {
	struct uet_roster *roster;
	struct uet_plan *plan;
	const char *rail;
	struct seat *seats;
	size_t count, rounds;
	json_t *pairs; /* round by round, seat by seat */
};

/* Those of a typical host. Others may call theirs differently, or lack some. */
static json_t *name_rails(const struct uet_roster *roster)
{
	uint64_t *counts = uet_need(calloc(roster->count, sizeof(*counts))), usual;
	const struct uet_member *member = roster->members;
	json_t *names = json_array();
	size_t present = 0;

	for (size_t i = 0; i < roster->count; i++)
		if (json_array_size(uet_member_rails(&roster->members[i])))
			counts[present++] = json_array_size(uet_member_rails(&roster->members[i]));
	usual = uet_quantile(counts, present, 0.5);
	free(counts);
	while (json_array_size(uet_member_rails(member)) != usual)
		member++;
	uet_json_for_each (rail, uet_member_rails(member))
		json_array_append_new(names, json_string(uet_json_text(rail, "name")));
	return names;
}

/* By name, or else by position. Returns the index among the member's own, or -1. */
static ssize_t find_rail(const struct uet_member *member, const json_t *names, size_t index)
{
	const json_t *in_place = json_array_get(uet_member_rails(member), index);

	uet_json_for_each (rail, uet_member_rails(member))
		if (json_equal(json_object_get(rail, "name"), json_array_get(names, index)))
			return (ssize_t)rail_index;
	return in_place && !uet_json_contains(names, json_object_get(in_place, "name"))
		       ? (ssize_t)index
		       : -1;
}

/* A sample has a neighbour in the list, who may share a leaf, then hosts spread over the rest. */
static struct seat *peer_of(const struct circle *circle, size_t seat, size_t round)
{
	size_t distance = 1 + round * (circle->count - 1) / circle->rounds;

	return &circle->seats[(seat + distance) % circle->count];
}

static bool has_good_and_bad(const json_t *pair)
{
	size_t bad = uet_count_bad_paths(pair);

	return bad && bad < json_array_size(json_object_get(pair, "paths"));
}

static json_t *pair_of(const struct circle *circle, size_t seat, size_t round)
{
	return json_array_get(circle->pairs, round * circle->count + seat);
}

/* Tracing takes no part of the peer, so each host goes straight to its next pair that needs it. */
static size_t round_to_trace(const struct circle *circle, size_t seat)
{
	size_t *round = &circle->seats[seat].next_to_trace;

	while (*round < circle->rounds && !has_good_and_bad(pair_of(circle, seat, *round)))
		++*round;
	return (*round)++;
}

static bool is_due(const struct seat *from, const struct seat *to, const json_t *pair,
		   enum phase phase)
{
	return pair && uet_member_present(from->member) && uet_member_present(to->member) &&
	       (phase == LOSS || json_is_true(json_object_get(pair, "answered")));
}

static bool seems_cut_off(const struct seat *seat)
{
	return seat->unanswered > 2 && !seat->answered;
}

static void give_order(const struct circle *circle, const struct seat *from, const struct seat *to,
		       json_t *pair, enum phase phase)
{
	static const char *const orders[] = { [LOSS] = "loss", [RATE] = "rate", [HOPS] = "hops" };

	uet_member_order(
		from->member,
		json_pack("{ss sI sI si sI sO sO}", "order", orders[phase], "session",
			  (json_int_t)circle->plan->sessions, "rail", (json_int_t)from->rail_index,
			  "patience",
			  seems_cut_off(from) || seems_cut_off(to) ? SHORT_PATIENCE : PATIENCE,
			  "pause_ns", (json_int_t)(circle->plan->gentle ? GENTLE_PAUSE_NS : 0),
			  "peer", to->rail, "pair", pair));
}

static void take_result(struct seat *from, struct seat *to, json_t *pair)
{
	bool answered;

	if (!from->member->result)
		return;
	json_object_update(pair, from->member->result);
	json_decref(from->member->result);
	from->member->result = nullptr;
	answered = json_is_true(json_object_get(pair, "answered"));
	from->answered += answered;
	to->answered += answered;
	from->unanswered += !answered;
	to->unanswered += !answered;
}

static void run_round(struct circle *circle, enum phase phase, size_t round)
{
	circle->plan->sessions++;
	for (size_t i = 0; i < circle->count; i++) {
		struct seat *seat = &circle->seats[i];
		json_t *pair;

		seat->round = phase == HOPS ? round_to_trace(circle, i) : round;
		pair = pair_of(circle, i, seat->round);
		if (is_due(seat, peer_of(circle, i, seat->round), pair, phase))
			give_order(circle, seat, peer_of(circle, i, seat->round), pair, phase);
	}
	uet_roster_await(circle->roster);
	for (size_t i = 0; i < circle->count; i++) {
		struct seat *seat = &circle->seats[i];

		take_result(seat, peer_of(circle, i, seat->round), pair_of(circle, i, seat->round));
	}
}

static size_t rounds_in(const struct circle *circle, enum phase phase)
{
	if (phase == HOPS)
		return MIN(circle->rounds, TRACED_PAIRS_PER_HOST);
	return phase == RATE && circle->plan->gentle ? 0 : circle->rounds;
}

static json_t *new_pair(const struct circle *circle, const struct seat *from, const struct seat *to)
{
	return json_pack("{sO sO ss ss ss sI}", "from", from->member->name, "to", to->member->name,
			 "rail", circle->rail, "source", uet_json_text(from->rail, "address"),
			 "destination", uet_json_text(to->rail, "address"), "port",
			 (json_int_t)uet_json_count(to->rail, "port"));
}

static void seat_members(struct circle *circle, const json_t *rails, size_t rail)
{
	size_t wanted;

	for (size_t i = 0; i < circle->roster->count; i++) {
		struct uet_member *member = &circle->roster->members[i];
		ssize_t index = find_rail(member, rails, rail);

		if (uet_member_present(member) && index >= 0)
			circle->seats[circle->count++] =
				(struct seat){ .member = member,
					       .rail = json_array_get(uet_member_rails(member),
								      index),
					       .rail_index = index };
	}
	if (!circle->count)
		return;
	wanted = circle->plan->rounds ?: MAX(SAMPLED_PAIRS / circle->count, SAMPLED_ROUNDS_MIN);
	circle->rounds = MIN(wanted, circle->count - 1);
	for (size_t round = 0; round < circle->rounds; round++)
		for (size_t i = 0; i < circle->count; i++)
			json_array_append_new(circle->pairs, new_pair(circle, &circle->seats[i],
								      peer_of(circle, i, round)));
}

/* What a pair measured of a host that then went away says nothing of the fabric. */
static void keep_measured(const struct circle *circle, json_t *pairs)
{
	for (size_t round = 0; round < circle->rounds; round++)
		for (size_t seat = 0; seat < circle->count; seat++) {
			json_t *pair = json_array_get(circle->pairs, round * circle->count + seat);

			if (json_object_get(pair, "paths") &&
			    uet_member_present(circle->seats[seat].member) &&
			    uet_member_present(peer_of(circle, seat, round)->member))
				json_array_append(pairs, pair);
		}
}

static void measure_rail(struct uet_roster *roster, struct uet_plan *plan, const json_t *rails,
			 size_t rail, json_t *pairs)
{
	static const char *const labels[] = { [LOSS] = "counting losses",
					      [RATE] = "timing trains",
					      [HOPS] = "tracing bad paths" };
	struct circle circle = { .roster = roster,
				 .plan = plan,
				 .rail = json_string_value(json_array_get(rails, rail)),
				 .seats = uet_need(calloc(roster->count, sizeof(struct seat))),
				 .pairs = json_array() };

	seat_members(&circle, rails, rail);
	for (enum phase phase = 0; phase < PHASES; phase++) {
		for (size_t round = 0; round < rounds_in(&circle, phase) && !uet_interrupted();
		     round++) {
			uet_show_progress(uet_format("%s on %s", labels[phase], circle.rail).text,
					  (rail * PHASES + phase) * circle.rounds + round,
					  json_array_size(rails) * PHASES * circle.rounds);
			run_round(&circle, phase, round);
		}
	}
	keep_measured(&circle, pairs);
	json_decref(circle.pairs);
	free(circle.seats);
}

static json_t *describe_hosts(struct uet_roster *roster, const json_t *rails)
{
	json_t *hosts = json_array();

	for (size_t i = 0; i < roster->count; i++)
		uet_member_order(&roster->members[i], json_pack("{ss}", "order", "nics"));
	uet_roster_await(roster);
	for (struct uet_member *member = roster->members; member < roster->members + roster->count;
	     member++) {
		uet_json_for_each (rail, rails)
			json_object_set(json_array_get(member->result,
						       find_rail(member, rails, rail_index)),
					"rail", rail);
		json_array_append_new(hosts, json_pack("{sO sb so}", "name", member->name,
						       "answered", member->result != nullptr,
						       "nics", member->result ?: json_array()));
		member->result = nullptr;
	}
	return hosts;
}

json_t *uet_run_rounds(struct uet_roster *roster, struct uet_plan *plan)
{
	json_t *rails = name_rails(roster), *pairs = json_array();
	json_t *report = uet_report_create();

	for (size_t rail = 0; rail < json_array_size(rails); rail++)
		measure_rail(roster, plan, rails, rail, pairs);
	uet_show_progress(nullptr, 0, 0);
	json_object_set_new(report, "hosts", describe_hosts(roster, rails));
	json_object_set_new(report, "rails", rails);
	json_object_set_new(report, "pairs", pairs);
	return report;
}
