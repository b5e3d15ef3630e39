/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Each path's rate, from how far apart a train's packets arrive. Other traffic and a busy sender
 * make trains slower at random, so a path is slow only if its best of many is well below what the
 * pair's other paths usually do at the same time.
 */
#include "tools/check/report.h"
#include "tools/check/session.h"

#define TRAIN_BYTES_MIN (256 * UET_KIB)
#define TRAIN_NS (100 * UET_US)
#define QUIET_NS (50 * UET_MS)

#define SLOW_SHARE 0.6
#define RETRIES 11
#define CONTROLS_PER_RETRY 3
/* So that one train that met another does not stand in the report as a path's rate. */
#define POLISH_SHARE 0.9
#define POLISHES 2

struct path_rate {
	json_t *path; /* NULL unless it carries full packets */
	uint64_t samples[1 + POLISHES + RETRIES];
	size_t count;
	uint64_t best;
};

struct rating {
	struct uet_session *session;
	size_t train_packets;
	struct path_rate paths[UET_CHECK_PATHS_MAX];
	uint64_t controls[RETRIES * CONTROLS_PER_RETRY];
	size_t control_count, next_control;
};

static uint64_t send_train(struct rating *rating, unsigned int path)
{
	struct uet_session *session = rating->session;

	uet_step_begin(session, rating->train_packets);
	uet_step_send(session, UET_PROBE_TRAIN, path, session->limits.datagram_bytes,
		      rating->train_packets);
	return uet_step_finish(session, QUIET_NS);
}

static bool lags(const struct path_rate *rate, uint64_t usual)
{
	return rate->path && (double)rate->best < SLOW_SHARE * (double)usual;
}

/* Returns whether there was any such path. */
static bool sample_lagging(struct rating *rating, uint64_t usual)
{
	bool any = false;

	for (unsigned int path = 0; path < rating->session->limits.paths; path++) {
		struct path_rate *rate = &rating->paths[path];

		if (!lags(rate, usual))
			continue;
		rate->samples[rate->count] = send_train(rating, path);
		rate->best = MAX(rate->best, rate->samples[rate->count]);
		rate->count++;
		any = true;
	}
	return any;
}

/* The path that gave @usual does not lag, so the search ends. */
static void sample_control(struct rating *rating, uint64_t usual)
{
	const struct path_rate *rate;

	do {
		rating->next_control = (rating->next_control + 1) % rating->session->limits.paths;
		rate = &rating->paths[rating->next_control];
	} while (!rate->path || lags(rate, usual));
	rating->controls[rating->control_count++] = send_train(rating, rating->next_control);
}

/* Of the upper quartile, which holds even where half of the paths are slow. */
static uint64_t usual_rate(const struct rating *rating)
{
	uint64_t rates[UET_CHECK_PATHS_MAX];
	size_t count = 0;

	for (size_t path = 0; path < UET_CHECK_PATHS_MAX; path++)
		if (rating->paths[path].best)
			rates[count++] = rating->paths[path].best;
	return uet_quantile(rates, count, 0.75);
}

static size_t train_packets(const struct uet_session *session, uint64_t peer_receive_bytes)
{
	uint64_t link_bytes =
		uet_json_count(session->rail->nic, "bits_per_s") / 8 * TRAIN_NS / UET_SECOND;
	uint64_t bytes = MIN(MAX(TRAIN_BYTES_MIN, link_bytes), peer_receive_bytes / 8 * 7);

	return MAX(bytes / session->limits.datagram_bytes, 2);
}

static void conclude(struct path_rate *rate, uint64_t usual)
{
	bool slow = lags(rate, usual);

	uet_json_set_count(rate->path, "bits_per_s",
			   slow ? uet_quantile(rate->samples, rate->count, 0.5) : rate->best);
	if (slow && !uet_path_is_bad(rate->path))
		json_object_set_new(rate->path, "fault", json_string("slow"));
}

void uet_measure_rate(struct uet_session *session, json_t *pair, uint64_t peer_receive_bytes)
{
	struct rating rating = { .session = session,
				 .train_packets = train_packets(session, peer_receive_bytes) };
	uint64_t usual, control;

	for (size_t i = 0; i < session->limits.paths; i++) {
		json_t *path = json_array_get(json_object_get(pair, "paths"), i);

		if (!uet_json_is(path, "fault", "silent") && !uet_json_is(path, "fault", "mtu"))
			rating.paths[i].path = path;
	}
	sample_lagging(&rating, UINT64_MAX);
	usual = usual_rate(&rating);
	for (size_t i = 0; i < POLISHES; i++)
		sample_lagging(&rating, (uint64_t)((double)usual * POLISH_SHARE / SLOW_SHARE));
	for (size_t i = 0; i < RETRIES && sample_lagging(&rating, usual); i++)
		for (size_t j = 0; j < CONTROLS_PER_RETRY; j++)
			sample_control(&rating, usual);
	if (session->abandoned)
		return;
	uet_json_set_count(pair, "bits_per_s", usual);
	control = uet_quantile(rating.controls, rating.control_count, 0.5);
	for (size_t i = 0; i < session->limits.paths; i++)
		if (rating.paths[i].path)
			conclude(&rating.paths[i], MIN(usual, control));
}
