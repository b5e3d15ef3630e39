/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The datagrams of a check, and the rails that carry them. A host sends probes to one peer in
 * steps, and asks what has arrived. Arrival times are the kernel's where it gives them, so a
 * process that is slow to run delays a measurement but does not change it.
 */
#pragma once

#include "tools/json.h"
#include "tools/provider.h"

#include <pthread.h>

#define UET_CHECK_PATHS_MAX 256

enum uet_probe_kind {
	UET_PROBE_SMALL, /* counted, for loss */
	UET_PROBE_LARGE, /* counted, for a link with too small an MTU */
	UET_PROBE_TRAIN, /* timed, for rate */
	UET_PROBE_QUERY,
	UET_PROBE_ANSWER,
};

/* What has arrived on one path in a session. */
struct uet_tally {
	uint32_t small, large, corrupt;
	uint32_t port; /* 0 until something has */
};

/* A path to the peer, and one of the peer's by which it is to answer. */
struct uet_way {
	uint32_t out, back;
};

/* Starts each datagram, in host order. A pattern that depends on it fills the rest. */
struct uet_probe {
	uint32_t kind;
	uint32_t session; /* one sender's measurement of one peer; later ones have higher numbers */
	uint32_t step, step_packets;
	uint32_t path; /* the one that it took, or that a query asks about */
	uint32_t index;
	struct uet_way way; /* an answer repeats that of its cause */
	uint64_t sent_ns; /* of a query that took the path that it asks about, and of its answer */
	union {
		union uet_sockaddr sender;
		struct {
			struct uet_tally tally;
			uint64_t step_received, bits_per_s;
			uint64_t quiet_ns;   /* between the latest probe and the query */
			uint64_t service_ns; /* between the query and the answer */
		} answer;
	};
};

struct uet_arrival {
	struct uet_probe probe;
	uint64_t time_ns;
	uint32_t len;
	uint16_t port;
	bool intact;
};

/* The receiving side of a session. */
struct uet_responder {
	uint32_t session, step, step_received;
	fi_addr_t sender;
	uint64_t latest_ns;
	uint64_t train_bytes, timed_bytes, timed_from_ns, timed_to_ns;
	struct uet_tally tallies[UET_CHECK_PATHS_MAX];
};

struct uet_rail {
	struct uet_endpoint endpoint;
	struct fi_uet_path_ops *ops;
	struct fi_uet_path_limits limits; /* to itself */
	json_t *nic;
	struct uet_responder responder;

	/* The provider's thread adds to these, and rings. */
	pthread_mutex_t lock;
	struct uet_arrival *arrivals;
	size_t arrival_count, arrival_room;
	int bell_fd;
};

void uet_rail_open(struct uet_rail *rail, struct fi_info *offer);
void uet_rail_close(struct uet_rail *rail);

/* FI_ADDR_NOTAVAIL if it is of the other IP version. */
fi_addr_t uet_rail_insert(struct uet_rail *rail, const union uet_sockaddr *peer);

/* Sends @count datagrams of @len bytes back to back; each is @probe with the next index. */
void uet_rail_send(struct uet_rail *rail, fi_addr_t to, unsigned int path, struct uet_probe probe,
		   size_t len, size_t count);

/* How long the caller may sleep on bell_fd: a polled back end would stamp its packets late. */
uint64_t uet_rail_may_sleep_ns(const struct uet_rail *rail, uint64_t wanted_ns);

/* Responds to the probes and queries that have come, and hands answers to @on_answer, if any. */
void uet_rail_serve(struct uet_rail *rail,
		    void (*on_answer)(void *context, const struct uet_arrival *arrival),
		    void *context);

/* responder.c */
void uet_respond(struct uet_rail *rail, const struct uet_arrival *arrival);
