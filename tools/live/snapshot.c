/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/live/snapshot.h"

#include "tools/output.h"

#include <fcntl.h>

/* Less than this is no wait, but a message under way when it was sampled. */
#define WAIT_MIN_NS (250 * UET_MS)

static json_t *describe_counters(const struct uet_counters *counters)
{
	json_t *object = json_object();

#define ADD_COUNTER(name, meaning) uet_json_set_count(object, #name, counters->name);
	UET_COUNTERS(ADD_COUNTER)
#undef ADD_COUNTER
	return object;
}

static void add_path_counts(json_t *object, const struct uet_live_path *path)
{
	uet_json_set_count(object, "tx_bytes", path->tx_bytes);
	uet_json_set_count(object, "tx_packets", path->tx_packets);
	uet_json_set_count(object, "losses", path->losses);
	uet_json_set_count(object, "marks", path->marks);
	uet_json_set_count(object, "trims", path->trims);
	uet_json_set_count(object, "rtt_ns", path->rtt_ns);
}

static json_t *describe_peer(size_t index, const struct uet_live_peer *peer)
{
	uint64_t wait_ns = uet_sub_or_zero(uet_monotonic_ns(), peer->waiting_since_ns ?: UET_NEVER);
	json_t *object = json_pack("{ss}", "address", uet_peer_name(index, peer).text);
	struct uet_live_path sum = { .rtt_ns = peer->rtt_ns };
	json_t *paths = json_array();

	for (const struct uet_live_path *path = peer->paths; path < peer->paths + UET_PATHS_MAX;
	     path++) {
		json_t *entry = path->tx_packets
					? json_pack("{si}", "path", (int)(path - peer->paths))
					: nullptr;

		if (!entry)
			continue;
		add_path_counts(entry, path);
		json_array_append_new(paths, entry);
		sum.tx_bytes += path->tx_bytes;
		sum.tx_packets += path->tx_packets;
		sum.losses += path->losses;
		sum.marks += path->marks;
		sum.trims += path->trims;
	}
	add_path_counts(object, &sum);
	uet_json_set_count(object, "rx_bytes", peer->rx_bytes);
	uet_json_set_count(object, "resends", peer->resends);
	uet_json_set_count(object, "window_bytes", peer->window_bytes);
	uet_json_set_count(object, "inflight_bytes", peer->inflight_bytes);
	uet_json_set_count(object, "oldest_wait_ns", wait_ns >= WAIT_MIN_NS ? wait_ns : 0);
	json_object_set_new(object, "paths", paths);
	return object;
}

static json_t *describe_endpoint(const struct uet_source *source)
{
	json_t *endpoint = json_copy(source->identity), *peers = json_array();
	struct uet_live_peer peer;

	for (size_t i = 0; i < MIN(source->head.peer_count, UET_LIVE_PEERS); i++) {
		json_t *entry =
			uet_source_read_peer(source, i, &peer) ? describe_peer(i, &peer) : nullptr;

		if (entry && (i || peer.rx_bytes || uet_json_count(entry, "tx_packets")))
			json_array_append(peers, entry);
		json_decref(entry);
	}
	json_object_set_new(endpoint, "counters", describe_counters(&source->head.counters));
	json_object_set_new(endpoint, "peers", peers);
	return endpoint;
}

/* The entry of @parent's @list that has the same @key as @like, or NULL. */
static const json_t *find(const json_t *parent, const char *list, const char *key,
			  const json_t *like)
{
	uet_json_for_each (entry, json_object_get(parent, list))
		if (json_equal(json_object_get(entry, key), json_object_get(like, key)) &&
		    uet_json_count(entry, "pid") == uet_json_count(like, "pid"))
			return entry;
	return nullptr;
}

/* @way is "tx" or "rx". Also adds the rate to that of @total, unless it is NULL. */
static void add_rate(json_t *now, const json_t *then, const char *way, double seconds,
		     json_t *total)
{
	struct uet_text bytes = uet_format("%s_bytes", way),
			rate = uet_format("%s_bits_per_s", way);
	uint64_t bits = 8 * uet_sub_or_zero(uet_json_count(now, bytes.text),
					    uet_json_count(then, bytes.text));

	uet_json_set_count(now, rate.text, (uint64_t)((double)bits / seconds));
	if (total)
		uet_json_set_count(total, rate.text,
				   uet_json_count(total, rate.text) +
					   uet_json_count(now, rate.text));
}

static void add_rates(json_t *endpoint, const json_t *earlier, double seconds)
{
	uet_json_set_count(endpoint, "tx_bits_per_s", 0);
	uet_json_set_count(endpoint, "rx_bits_per_s", 0);
	uet_json_for_each (peer, json_object_get(endpoint, "peers")) {
		const json_t *then = find(earlier, "peers", "address", peer);

		add_rate(peer, then, "tx", seconds, endpoint);
		add_rate(peer, then, "rx", seconds, endpoint);
		uet_json_for_each (path, json_object_get(peer, "paths"))
			add_rate(path, find(then, "paths", "path", path), "tx", seconds, nullptr);
	}
}

json_t *uet_snapshot_take(const struct uet_filter *filter, const json_t *earlier)
{
	struct uet_sources sources = uet_sources_open(filter, O_RDONLY);
	uint64_t now_ns = uet_monotonic_ns();
	double seconds = (double)(now_ns - uet_json_count(earlier, "time_ns")) / UET_SECOND;
	json_t *endpoints = json_array();

	for (size_t i = 0; i < sources.count; i++)
		json_array_append_new(endpoints, describe_endpoint(&sources.all[i]));
	uet_sources_close(&sources);
	uet_json_for_each (endpoint, earlier ? endpoints : nullptr)
		add_rates(endpoint, find(earlier, "endpoints", "address", endpoint), seconds);
	return json_pack("{so sI so}", "host", uet_host_name(), "time_ns", (json_int_t)now_ns,
			 "endpoints", endpoints);
}

static int most_telling_first(const void *left, const void *right)
{
	static const char *const keys[] = { "oldest_wait_ns", "losses",	  "tx_bits_per_s",
					    "rx_bits_per_s",  "tx_bytes", "rx_bytes" };

	for (size_t i = 0; i < UET_ARRAY_SIZE(keys); i++) {
		uint64_t a = uet_json_count(*(json_t *const *)left, keys[i]);
		uint64_t b = uet_json_count(*(json_t *const *)right, keys[i]);

		if (a != b)
			return a > b ? -1 : 1;
	}
	return 0;
}

static void add_copy(json_t *list, json_t *entry, json_t *endpoint, json_t *peer)
{
	json_t *copy = json_copy(entry);

	json_object_update_new(copy, json_pack("{sO sO}", "endpoint", endpoint, "peer",
					       json_object_get(peer, "address")));
	json_array_append_new(list, copy);
}

static json_t *flatten(const json_t *snapshot, bool paths)
{
	json_t *list = json_array();

	uet_json_for_each (endpoint, json_object_get(snapshot, "endpoints")) {
		uet_json_for_each (peer, json_object_get(endpoint, "peers")) {
			if (!paths)
				add_copy(list, peer, endpoint, peer);
			uet_json_for_each (path, paths ? json_object_get(peer, "paths") : nullptr)
				add_copy(list, path, endpoint, peer);
		}
	}
	uet_json_sort(list, most_telling_first);
	return list;
}

json_t *uet_snapshot_peers(const json_t *snapshot)
{
	return flatten(snapshot, false);
}

json_t *uet_snapshot_paths(const json_t *snapshot)
{
	return flatten(snapshot, true);
}
