/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Congestion control for one peer, driven by events. cc.c keeps what every algorithm needs: the
 * delay, its target, the window's bounds and the receiver's penalty. An algorithm is a table of
 * operations that steers the window and picks paths. Sizes are nominal bytes.
 */
#pragma once

#include "prov/cc/falcon.h"
#include "prov/cc/link.h"
#include "prov/cc/nscc.h"
#include "prov/cc/paths.h"
#include "prov/cc/rival.h"
#include "prov/cc/rtt.h"
#include "prov/cc/way_back.h"

/* What one acknowledgement tells. */
struct uet_cc_ack {
	uint64_t now_ns;
	uint64_t delay_ns;	 /* in queues on the way out; only if timed */
	uint32_t bytes;		 /* newly known to have arrived */
	uint32_t inflight_bytes; /* with those taken off */
	uint8_t entropy;	 /* of the packet that was timed */
	bool timed, marked;
	uint8_t penalty; /* from a busy receiver, in 128ths */
	bool restore;
};

struct uet_cc_loss {
	uint64_t now_ns;
	uint32_t bytes;
	uint8_t entropy;
	bool path_suspect; /* it has delivered nothing since it last lost a packet */
	enum uet_loss_cause {
		UET_LOSS_UNKNOWN,
		UET_LOSS_TRIMMED,
		UET_LOSS_TRIMMED_LAST_HOP, /* which all paths share */
	} cause;
};

struct uet_cc_ops {
	bool needs_credit; /* from the receiver, as well as room in the window */
	void (*init)(struct uet_cc *cc);
	/* These two return whether congestion cut the window. */
	bool (*on_ack)(struct uet_cc *cc, const struct uet_cc_ack *ack);
	bool (*on_loss)(struct uet_cc *cc, const struct uet_cc_loss *loss);
	uint8_t (*pick_path)(struct uet_cc *cc, uint64_t now_ns);
};

extern const struct uet_cc_ops uet_nscc_ops, uet_rccc_ops, uet_falcon_ops;

struct uet_cc {
	const struct uet_cc_ops *ops;
	const struct uet_link *link;
	struct uet_rtt rtt;
	struct uet_way_back way_back;
	uint32_t cwnd_bytes;	 /* below one packet, it stands for a rate */
	uint32_t receiver_bytes; /* what its penalty leaves us */

	/* These follow from the link, the base round trip and any rival. */
	uint64_t target_ns, period_ns;
	uint32_t max_cwnd_bytes;

	bool switches_mark, switches_trim;
	bool met_long_queue; /* one that a switch with ECN would have marked */
	uint64_t round_end_ns, round_lowest_ns, last_round_lowest_ns;
	struct uet_rival rival;
	union {
		struct uet_nscc nscc;
		struct uet_falcon falcon;
	};
	struct uet_paths paths;
};

/* @link must outlive @cc. */
void uet_cc_init(struct uet_cc *cc, enum uet_cc_kind kind, const struct uet_link *link,
		 uint32_t paths);

/* These return whether congestion cut the window. */
bool uet_cc_on_ack(struct uet_cc *cc, const struct uet_cc_ack *ack);
bool uet_cc_on_loss(struct uet_cc *cc, const struct uet_cc_loss *loss);

static inline uint32_t uet_cc_window_bytes(const struct uet_cc *cc)
{
	return MIN(cc->cwnd_bytes, MIN(cc->receiver_bytes, cc->rival.window_bytes));
}

/* Marks tell which packet met a queue. Without them REPS must guess, and weights do better. */
static inline bool uet_cc_weighs_paths(const struct uet_cc *cc)
{
	return cc->met_long_queue && !cc->switches_mark;
}

/* What may be sent before anything is known. */
uint32_t uet_cc_first_window_bytes(const struct uet_link *link);

/* The rest is for the algorithms. */

/* Enough for some thousands of senders to one receiver. */
#define UET_CC_WINDOW_MIN_PACKETS (1.0 / 64)

static inline void uet_cc_set_window(struct uet_cc *cc, double bytes)
{
	cc->cwnd_bytes = (uint32_t)UET_CLAMP(
		bytes, UET_CC_WINDOW_MIN_PACKETS * cc->link->packet_bytes, cc->max_cwnd_bytes);
}

/*
 * The lowest delay of the last round trip or so. Noise only ever adds delay, and one slow path is
 * a matter for path selection; what is left is a queue that every packet meets.
 */
static inline uint64_t uet_cc_standing_delay_ns(const struct uet_cc *cc)
{
	return MIN(cc->round_lowest_ns, cc->last_round_lowest_ns);
}

/* A sender short of data learns nothing about how much more the fabric would take. */
static inline bool uet_cc_starved(const struct uet_cc *cc, const struct uet_cc_ack *ack)
{
	return ack->penalty || cc->rival.end_ns ||
	       ack->inflight_bytes + ack->bytes < cc->cwnd_bytes / 3;
}

/*
 * Swift's flow scaling: giving small windows more room is what makes delay alone fair. A queue on
 * the way back raises it too, and so does a rival.
 */
uint64_t uet_cc_scaled_target_ns(const struct uet_cc *cc);

/*
 * Delay alone takes no window below one packet. While nothing is lost the queue can hold that, and
 * a slower flow would learn too late that the queue had gone.
 */
static inline double uet_cc_limit_delay_cut(const struct uet_cc *cc, double factor)
{
	return MAX(factor, (double)cc->link->packet_bytes / cc->cwnd_bytes);
}

/* What a loss leaves of a window. With empty queues it is a bad cable, which no cut would mend. */
double uet_cc_loss_factor(const struct uet_cc *cc);
