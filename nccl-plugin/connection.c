/* SPDX-License-Identifier: BSD-2-Clause */
/* A connection's life, and the goodbyes by which each end tells the other what will never come. */
#include "nccl-plugin/connection.h"

#include <stdlib.h>

struct uet_nccl_connection *uet_nccl_connection_create(struct uet_nccl_port *port,
						       const void *context, bool sends)
{
	struct uet_nccl_connection *connection = malloc(sizeof(*connection));

	if (!connection) {
		uet_nccl_warn("there is no memory for another connection");
		return nullptr;
	}
	*connection = (struct uet_nccl_connection){ .port = port,
						    .context = context,
						    .sends = sends,
						    .listening = !sends,
						    .peer_addr = FI_ADDR_NOTAVAIL,
						    .peer_finished = UINT64_MAX };
	for (size_t i = 0; i < NCCL_REQUESTS_MAX; i++)
		connection->requests[i].connection = connection;
	/* Ids are never used again, so no late message can match a newer connection. */
	uet_hash_insert(&port->connections, &connection->node, ++port->card.id);
	return connection;
}

static bool insert_address(struct uet_nccl_port *port, const struct uet_nccl_card *card,
			   fi_addr_t *addr)
{
	return card->name.any.sa_family == port->card.name.any.sa_family &&
	       fi_av_insert(port->av, &card->name, 1, addr, 0, nullptr) == 1;
}

void uet_nccl_meet(struct uet_nccl_connection *connection, const struct uet_nccl_card *peer)
{
	connection->peer = *peer;
	connection->peer.process[sizeof(peer->process) - 1] = '\0';
	if (!insert_address(connection->port, peer, &connection->peer_addr))
		uet_nccl_fail(
			connection, NCCL_INVALID_USAGE,
			"the one address cannot reach the other. Set FI_UET_IFACE to a subnet "
			"that all hosts have");
}

static uint64_t count_finished(const struct uet_nccl_connection *connection)
{
	uint64_t finished = connection->next_sequence;

	for (size_t i = 0; i < NCCL_REQUESTS_MAX; i++) {
		const struct uet_nccl_request *request = &connection->requests[i];
		enum uet_nccl_state state = request->state;

		if (state == UET_NCCL_POSTED || state == UET_NCCL_FAILED)
			finished = MIN(finished, request->sequence);
	}
	return finished;
}

struct uet_nccl_notice uet_nccl_notice(const struct uet_nccl_connection *connection,
				       enum uet_nccl_news news)
{
	struct uet_nccl_notice notice = { .news = news,
					  .to = connection->peer.id,
					  .finished = count_finished(connection),
					  .from = connection->port->card };

	notice.from.id = connection->node.hash;
	return notice;
}

static void send_goodbye(struct uet_nccl_port *port, const struct uet_nccl_notice *notice,
			 fi_addr_t to)
{
	ssize_t ret = fi_inject(port->ep, notice, sizeof(*notice), to);

	if (ret)
		uet_nccl_warn("cannot tell a peer that its connection has ended: %s",
			      uet_nccl_strerror((int)-ret));
}

/*
 * A peer that has left may have exited, and talking to it would delay our own exit. But a receiver
 * that left messages unread waits to hear that no more will come, so that it can drop them.
 */
static bool owes_goodbye(const struct uet_nccl_connection *connection)
{
	if (connection->said_goodbye || connection->peer_lost ||
	    connection->peer_addr == FI_ADDR_NOTAVAIL)
		return false;
	return !uet_nccl_peer_left(connection) ||
	       (connection->sends && connection->next_sequence > connection->peer_finished);
}

static void abort_requests(struct uet_nccl_connection *connection, uint64_t first_sequence)
{
	struct uet_nccl_port *port = connection->port;

	for (size_t i = 0; i < NCCL_REQUESTS_MAX; i++) {
		struct uet_nccl_request *request = &connection->requests[i];

		if (request->state == UET_NCCL_POSTED && request->sequence >= first_sequence)
			port->control->abort(port->ep, request);
	}
}

static void say_goodbye(struct uet_nccl_connection *connection, enum uet_nccl_news news)
{
	const struct uet_nccl_notice notice = uet_nccl_notice(connection, news);

	if (!owes_goodbye(connection))
		return;
	send_goodbye(connection->port, &notice, connection->peer_addr);
	connection->said_goodbye = true;
}

enum nccl_result uet_nccl_break(struct uet_nccl_connection *connection, enum nccl_result failure,
				enum uet_nccl_news news)
{
	if (connection->failure)
		return connection->failure;
	connection->failure = failure;
	abort_requests(connection, 0);
	say_goodbye(connection, news);
	return failure;
}

static struct uet_nccl_connection *find(const struct uet_nccl_port *port, uint64_t id)
{
	uet_hash_for_each_match (connection, &port->connections, id, struct uet_nccl_connection,
				 node)
		if (connection->node.hash == id)
			return connection;
	return nullptr;
}

static bool is_peer(const struct uet_nccl_connection *connection, const struct uet_nccl_card *card)
{
	return connection->peer.id == card->id &&
	       !memcmp(&connection->peer.name.v6, &card->name.v6, sizeof(card->name.v6));
}

static void refuse(struct uet_nccl_port *port, const struct uet_nccl_notice *hello)
{
	struct uet_nccl_notice refusal = { .news = UET_NCCL_NOT_LISTENING,
					   .to = hello->from.id,
					   .from = port->card };
	fi_addr_t addr;

	refusal.from.id = hello->to;
	if (!insert_address(port, &hello->from, &addr))
		return;
	send_goodbye(port, &refusal, addr);
	fi_av_remove(port->av, &addr, 1, 0);
}

void uet_nccl_on_notice(struct uet_nccl_port *port, const struct uet_nccl_notice *notice)
{
	struct uet_nccl_connection *connection = find(port, notice->to);

	/* A goodbye can overtake the hello. */
	if (connection && !connection->peer.id)
		uet_nccl_meet(connection, &notice->from);
	if (notice->news == UET_NCCL_HELLO) {
		if (!connection || !is_peer(connection, &notice->from))
			refuse(port, notice);
	} else if (!connection) {
		uet_nccl_sweep(port, notice->to);
	} else if (is_peer(connection, &notice->from)) {
		connection->peer_news = notice->news;
		connection->peer_finished = notice->finished;
		/* What the peer saw through finishes here too, even after its goodbye. */
		if (connection->established)
			abort_requests(connection, notice->finished);
	}
}

static void end(struct uet_nccl_connection *connection)
{
	struct uet_nccl_port *port = connection->port;

	/* The peer's goodbye may be waiting, and make ours needless. */
	while (!uet_nccl_peer_left(connection) && uet_nccl_poll(port))
		continue;
	uet_nccl_break(connection, NCCL_REMOTE_ERROR, UET_NCCL_CLOSED);
	/* Every request's completion is now queued, and points into the connection. */
	for (size_t i = 0; i < NCCL_REQUESTS_MAX; i++)
		while (connection->requests[i].state == UET_NCCL_POSTED && uet_nccl_poll(port))
			continue;
	if (!connection->sends && (uet_nccl_peer_left(connection) || connection->peer_lost)) {
		uet_nccl_sweep(port, connection->node.hash);
		uet_nccl_poll(port);
	}
	if (connection->peer_addr != FI_ADDR_NOTAVAIL)
		fi_av_remove(port->av, &connection->peer_addr, 1, 0);
	connection->peer_addr = FI_ADDR_NOTAVAIL;
}

static void release(struct uet_nccl_connection *connection)
{
	uet_hash_remove(&connection->port->connections, &connection->node);
	free(connection);
}

void uet_nccl_connection_destroy(struct uet_nccl_connection *connection)
{
	end(connection);
	release(connection);
}

static enum nccl_result let_go(struct uet_nccl_connection *connection, bool of_listener)
{
	struct uet_nccl_port *port;

	if (!connection)
		return NCCL_SUCCESS;
	port = connection->port;
	pthread_mutex_lock(&port->lock);
	if (!of_listener || !connection->established)
		end(connection);
	*(of_listener ? &connection->listening : &connection->established) = false;
	if (!connection->listening && !connection->established)
		release(connection);
	pthread_mutex_unlock(&port->lock);
	return NCCL_SUCCESS;
}

enum nccl_result uet_nccl_close(void *connection)
{
	return let_go(connection, false);
}

enum nccl_result uet_nccl_close_listener(void *listener)
{
	return let_go(listener, true);
}

void uet_nccl_close_all(struct uet_nccl_port *port, const void *context)
{
	pthread_mutex_lock(&port->lock);
	for (size_t i = 0; i <= port->connections.mask; i++)
		uet_list_for_each (connection, &port->connections.buckets[i],
				   struct uet_nccl_connection, node.link)
			if (connection->context == context)
				uet_nccl_connection_destroy(connection);
	pthread_mutex_unlock(&port->lock);
}

void uet_nccl_announce_exit(struct uet_nccl_port *port)
{
	while (uet_nccl_poll(port))
		continue;
	for (size_t i = 0; i <= port->connections.mask; i++)
		uet_list_for_each (connection, &port->connections.buckets[i],
				   struct uet_nccl_connection, node.link)
			say_goodbye(connection, UET_NCCL_EXITED);
}
