/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The engine of one endpoint: it moves packets between a back end and the protocol layers. It has
 * no lock or thread of its own; progress.h adds those. Errors are negative FI_E* values.
 */
#pragma once

#include "common/counters.h"
#include "common/settings.h"
#include "prov/ses/completion.h"
#include "prov/ses/op.h"
#include "prov/ses/region.h"

struct uet_engine;
struct uet_net;
struct uet_sleep;

struct uet_engine_config {
	const struct uet_settings *settings; /* outlives the engine */
	/* Port 0 takes any; a chosen port also accepts requests that have no token. */
	struct uet_addr local;
	struct uet_net *net; /* NULL to open the back end that the settings name */
	uint64_t seed;	     /* random; the address token comes from it too */
	uint32_t job_id;
	bool datagram;			/* FI_EP_DGRAM */
	uint64_t msg_order;		/* FI_ORDER_* bits that our transmits must keep */
	uint64_t remote_access;		/* FI_REMOTE_READ and FI_REMOTE_WRITE, where allowed */
	const struct uet_hash *regions; /* of struct uet_region */
	uint8_t dscp;			/* for data packets; 0 for that of the settings */
	uint32_t first_psn;		/* where tests want PDCs to start; 0 for random */
};

/* Binds the port. The cause of a failure has been reported. */
[[nodiscard]] int uet_engine_create(const struct uet_engine_config *config,
				    struct uet_engine **created);
/* Drops whatever is outstanding, with no completions. */
void uet_engine_destroy(struct uet_engine *engine);

/* Call once, before any post or poll. What @outputs points at must outlive the engine. */
void uet_engine_start(struct uet_engine *engine, const struct uet_outputs *outputs);

const struct uet_addr *uet_engine_addr(const struct uet_engine *engine);
const char *uet_engine_backend(const struct uet_engine *engine);
const struct uet_counters *uet_engine_counters(const struct uet_engine *engine);

/* The longest datagram that an interface with this address and MTU carries. */
size_t uet_engine_datagram_max(const struct uet_settings *settings, const struct in6_addr *ip,
			       unsigned int mtu);

/* -FI_EAGAIN while too much is outstanding; polling alone clears that. */
[[nodiscard]] int uet_engine_post_tx(struct uet_engine *engine, const struct uet_tx_op *op);
/* -FI_EINVAL for FI_CLAIM with a context that has claimed nothing. */
[[nodiscard]] int uet_engine_post_rx(struct uet_engine *engine, const struct uet_rx_op *op);

/* Cancels a receive that no message has matched; anything else completes as it would have. */
void uet_engine_cancel(struct uet_engine *engine, void *context);

/*
 * Ends a send or receive at whatever stage, with FI_ECANCELED. Its memory is not touched again. A
 * receive that an aborted send had begun to fill fails too.
 */
void uet_engine_abort(struct uet_engine *engine, void *context);

/* The time since the last packet from @peer, or FI_UET_NEVER_HEARD. */
uint64_t uet_engine_silence_ns(struct uet_engine *engine, const struct uet_addr *peer);

/* Receives, runs the timers, and transmits. Returns whether any packet came or went. */
bool uet_engine_poll(struct uet_engine *engine);

/* Sends what is gathered, if that is worth a system call, so the peer can start on it. */
void uet_engine_flush(struct uet_engine *engine);

/* When a poll is next needed if no packet arrives: 0 for at once, or UET_NEVER. */
uint64_t uet_engine_deadline_ns(const struct uet_engine *engine);
/* Whether messages are being gathered, and wait for a poll that may not come. */
bool uet_engine_gathering(const struct uet_engine *engine);
/* Whether any transmit is still to be acknowledged. */
bool uet_engine_owes_sends(const struct uet_engine *engine);
/* Whether the application has a message that completes only when it is. */
bool uet_engine_awaits_sends(const struct uet_engine *engine);
uint64_t uet_engine_polled_ns(const struct uet_engine *engine);
/* Readable while packets wait; -1 if only polling finds them. */
int uet_engine_wait_fd(const struct uet_engine *engine);
/* Adds what else must wake the one thread that sleeps for long. */
void uet_engine_prepare_sleep(struct uet_engine *engine, struct uet_sleep *sleep);

/* survey.c: what lies behind struct fi_uet_path_ops. */
[[nodiscard]] int uet_engine_path_limits(struct uet_engine *engine, const struct uet_addr *to,
					 struct fi_uet_path_limits *limits);
uint16_t uet_engine_path_port(const struct uet_engine *engine, unsigned int path);
[[nodiscard]] int uet_engine_send_on_path(struct uet_engine *engine, const struct uet_addr *to,
					  unsigned int path, const struct iovec *datagrams,
					  size_t count);
void uet_engine_tap(struct uet_engine *engine, fi_uet_tap_fn *tap, void *context);

/* Stops every read of @region that is under way. */
void uet_engine_revoke(struct uet_engine *engine, const struct uet_region *region);

/*
 * Begins to close: no more completions, and no more requests from peers. Poll until
 * uet_engine_drained(), which comes within a bounded time, so that what was sent arrives.
 */
void uet_engine_shut_down(struct uet_engine *engine);
bool uet_engine_drained(const struct uet_engine *engine);
