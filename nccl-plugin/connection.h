/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A connection carries messages one way, and is only a few numbers on a port. Each message is
 * tagged with its receiver's id and its own sequence number, so the k-th send meets the k-th
 * receive in whatever order they arrive.
 *
 * handshake.c makes a connection, transfer.c posts its requests, progress.c finishes them,
 * connection.c ends it, and diagnosis.c says what went wrong. NCCL's calls take the port's lock,
 * and all other functions here need it.
 */
#pragma once

#include "nccl-plugin/log.h"
#include "nccl-plugin/port.h"

#include <stdatomic.h>

/* The provider keeps far fewer unmatched messages than these bits can count. */
#define UET_NCCL_SEQUENCE_BITS 24
#define UET_NCCL_SEQUENCE_MASK ((UINT64_C(1) << UET_NCCL_SEQUENCE_BITS) - 1)

enum uet_nccl_state {
	UET_NCCL_FREE,
	UET_NCCL_POSTED,
	UET_NCCL_DONE,
	UET_NCCL_FAILED, /* for good */
};

struct uet_nccl_request {
	_Atomic enum uet_nccl_state state;
	int len; /* as posted, and once done as carried */
	struct uet_nccl_connection *connection;
	uint64_t sequence;
	const void *region;
	uint64_t waiting_since_ns; /* 0 until a test has found it unfinished */
};

struct uet_nccl_connection {
	struct uet_nccl_port *port;
	const void *context;	   /* of the communicator, which closes what is left */
	struct uet_hash_node node; /* hashed by the id itself */
	bool sends;
	/* A listener is the receiver that it will become. It is freed once NCCL has closed both. */
	bool listening, established;

	struct uet_nccl_card peer;
	fi_addr_t peer_addr; /* FI_ADDR_NOTAVAIL until the peer is known */
	enum uet_nccl_news peer_news;
	uint64_t peer_finished; /* UINT64_MAX until its goodbye */

	enum nccl_result failure;
	bool peer_lost, said_goodbye;
	uint64_t next_sequence;
	uintptr_t last_region;
	struct uet_nccl_request requests[NCCL_REQUESTS_MAX];
};

static inline uint64_t uet_nccl_tag(uint64_t receiver_id, uint64_t sequence)
{
	return receiver_id << UET_NCCL_SEQUENCE_BITS | (sequence & UET_NCCL_SEQUENCE_MASK);
}

static inline bool uet_nccl_peer_left(const struct uet_nccl_connection *connection)
{
	return connection->peer_news != UET_NCCL_HELLO;
}

/* handshake.c: NCCL's calls */
enum nccl_result uet_nccl_listen(struct uet_nccl_port *port, const void *context, void *handle,
				 void **listener);
enum nccl_result uet_nccl_connect(struct uet_nccl_port *port, const void *context, void *handle,
				  void **sender);
enum nccl_result uet_nccl_accept(void *listener, void **receiver, void **device_handle);
/* The device to connect from, where NCCL chose the one at @index. Needs no lock. */
int uet_nccl_device_for_handle(int index, const void *handle);

/* transfer.c: NCCL's calls. @opaque is a connection. */
enum nccl_result uet_nccl_register(void *opaque, void *start, size_t len, int kind, void **region);
enum nccl_result uet_nccl_deregister(void *opaque, void *region);
/* Sends or receives, as the connection does. */
enum nccl_result uet_nccl_post(void *opaque, void *buffer, size_t len, const void *region,
			       void **request);

/* progress.c */
enum nccl_result uet_nccl_test(void *opaque, int *done, int *len); /* NCCL's call, on a request */
/* Handles a batch of completions, and returns whether there were any. */
bool uet_nccl_poll(struct uet_nccl_port *port);
/* Polls for one request. Returns the connection's failure if that has ended it. */
enum nccl_result uet_nccl_advance(struct uet_nccl_request *request);
/* Starts to drop the messages that the provider keeps for a receiver that is gone. */
void uet_nccl_sweep(struct uet_nccl_port *port, uint64_t receiver_id);

/* connection.c */
enum nccl_result uet_nccl_close(void *connection);	  /* NCCL's call */
enum nccl_result uet_nccl_close_listener(void *listener); /* NCCL's call */
/* Closes whatever @context has left open. Takes the lock. */
void uet_nccl_close_all(struct uet_nccl_port *port, const void *context);
/* Says every goodbye, but leaves the connections to any threads that still use them. */
void uet_nccl_announce_exit(struct uet_nccl_port *port);

/* Returns NULL after logging the cause. */
struct uet_nccl_connection *uet_nccl_connection_create(struct uet_nccl_port *port,
						       const void *context, bool sends);
void uet_nccl_connection_destroy(struct uet_nccl_connection *connection);
/* Makes @peer the other end, or fails the connection. */
void uet_nccl_meet(struct uet_nccl_connection *connection, const struct uet_nccl_card *peer);
struct uet_nccl_notice uet_nccl_notice(const struct uet_nccl_connection *connection,
				       enum uet_nccl_news news);
void uet_nccl_on_notice(struct uet_nccl_port *port, const struct uet_nccl_notice *notice);
/* Ends every request and tells the peer. Only the first failure counts; it is returned. */
enum nccl_result uet_nccl_break(struct uet_nccl_connection *connection, enum nccl_result failure,
				enum uet_nccl_news news);

/* diagnosis.c: the first three log the cause, and break the connection. */
[[gnu::format(printf, 3, 4)]] enum nccl_result uet_nccl_fail(struct uet_nccl_connection *connection,
							     enum nccl_result failure,
							     const char *format, ...);
void uet_nccl_fail_request(struct uet_nccl_request *request, const struct fi_cq_err_entry *error);
enum nccl_result uet_nccl_fail_for_goodbye(struct uet_nccl_connection *connection);
/* Now and then, says what a request that has waited long is waiting for. */
void uet_nccl_watch(struct uet_nccl_request *request);
