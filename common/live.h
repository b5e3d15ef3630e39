/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The memory in which an endpoint shows itself to the uet command. It is an anonymous file, which
 * only its user and root can open, through /proc, and which ends with the process. Only the pages
 * that are written take memory. Times are those of CLOCK_MONOTONIC.
 */
#pragma once

#include "common/addr.h"
#include "common/counters.h"
#include "common/settings.h"

#include <stdatomic.h>

#define UET_LIVE_NAME "uet-live"
#define UET_LIVE_PEERS 256 /* the first stands for all that found no room */
#define UET_LIVE_EVENTS (1U << 17)
#define UET_LIVE_HEADER_BYTES 64
#define UET_LIVE_TEXT_BYTES 64

/* A path is an entropy value of ours, so these tell of the requests that we sent. */
struct uet_live_path {
	uint64_t tx_bytes; /* of payload, resent or not */
	uint64_t tx_packets;
	uint64_t losses;
	uint64_t marks;
	uint64_t trims;
	uint64_t rtt_ns; /* smoothed */
};

struct uet_live_peer {
	struct uet_addr addr; /* port 0 if the entry is free */
	uint64_t rx_bytes, resends;
	/* Sampled. */
	uint64_t window_bytes, inflight_bytes, rtt_ns;
	uint64_t waiting_since_ns; /* of its oldest operation; 0 if there is none */
	struct uet_live_path paths[UET_PATHS_MAX];
};

enum uet_event_flag {
	UET_EVENT_SENT = 1 << 0, /* otherwise received */
	UET_EVENT_RESENT = 1 << 1,
	UET_EVENT_MARKED = 1 << 2,  /* an answer that says so of our request */
	UET_EVENT_TRIMMED = 1 << 3, /* likewise */
};

/* One packet. */
struct uet_event {
	uint64_t time_ns;
	uint32_t window_bytes, inflight_bytes;
	uint32_t rtt_ns; /* 0 unless it answers a request */
	uint16_t payload_len;
	uint16_t header_len; /* 0 unless headers are being kept */
	uint16_t path;	     /* our entropy value if sent, the source port if received */
	uint8_t peer;
	uint8_t flags;
};

struct uet_live_head {
	/* These two come first in every release, and the reader must match both. */
	char version[16];
	uint64_t layout;

	struct uet_addr self;
	char backend[16], job[UET_LIVE_TEXT_BYTES], rank[UET_LIVE_TEXT_BYTES];
	uint32_t peer_count;	      /* no entry beyond has been used */
	struct uet_counters counters; /* sampled */

	/* The reader's. It keeps moving the time on, so that tracing ends if it dies. */
	_Atomic uint64_t trace_until_ns;
	_Atomic uint32_t trace_headers;

	_Atomic uint64_t event_count; /* ever; the ring holds the latest */
};

struct uet_live {
	struct uet_live_head head;
	struct uet_live_peer peers[UET_LIVE_PEERS];
	struct uet_event events[UET_LIVE_EVENTS];
	uint8_t headers[UET_LIVE_EVENTS][UET_LIVE_HEADER_BYTES];
};

#define UET_LIVE_LAYOUT ((uint64_t)sizeof(struct uet_counters) << 32 | sizeof(struct uet_live))
