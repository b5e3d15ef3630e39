/* SPDX-License-Identifier: BSD-2-Clause */
/* Memory, sends and receives. */
#include "nccl-plugin/connection.h"

#include <limits.h>

/* The provider needs no registration, so a region is only a number to find requests by. */
enum nccl_result uet_nccl_register(void *opaque, void *start, size_t len, int kind, void **region)
{
	struct uet_nccl_connection *connection = opaque;

	*region = nullptr;
	if (kind != NCCL_POINTER_HOST) {
		uet_nccl_warn("cannot register %zu bytes of GPU memory (kind %d) at %p: uet takes "
			      "only host memory",
			      len, kind, start);
		return NCCL_INTERNAL_ERROR;
	}
	pthread_mutex_lock(&connection->port->lock);
	*region = (void *)++connection->last_region;
	pthread_mutex_unlock(&connection->port->lock);
	return NCCL_SUCCESS;
}

static bool in_use(const struct uet_nccl_connection *connection, const void *region)
{
	for (size_t i = 0; i < NCCL_REQUESTS_MAX; i++)
		if (connection->requests[i].state == UET_NCCL_POSTED &&
		    connection->requests[i].region == region)
			return true;
	return false;
}

/* With requests in flight this is an abort, and NCCL frees the memory before it closes. */
enum nccl_result uet_nccl_deregister(void *opaque, void *region)
{
	struct uet_nccl_connection *connection = opaque;

	pthread_mutex_lock(&connection->port->lock);
	if (in_use(connection, region))
		uet_nccl_break(connection, NCCL_REMOTE_ERROR, UET_NCCL_ABORTED);
	pthread_mutex_unlock(&connection->port->lock);
	return NCCL_SUCCESS;
}

static struct uet_nccl_request *free_request(struct uet_nccl_connection *connection)
{
	for (size_t i = 0; i < NCCL_REQUESTS_MAX; i++)
		if (connection->requests[i].state == UET_NCCL_FREE)
			return &connection->requests[i];
	return nullptr;
}

static ssize_t submit(struct uet_nccl_request *request, void *buffer)
{
	const struct uet_nccl_connection *connection = request->connection;
	uint64_t receiver_id = connection->sends ? connection->peer.id : connection->node.hash;
	const struct fi_msg_tagged message = {
		.msg_iov = &(struct iovec){ buffer, request->len },
		.iov_count = 1,
		.addr = connection->peer_addr,
		.tag = uet_nccl_tag(receiver_id, request->sequence),
		.context = request,
	};

	/* A rank may vanish once its send is done, so the peer must have all of it by then. */
	if (connection->sends)
		return fi_tsendmsg(connection->port->ep, &message, FI_TRANSMIT_COMPLETE);
	/* NCCL does not always say when the GPU polls a buffer, so any might be LL128's. */
	return fi_trecvmsg(connection->port->ep, &message, FI_UET_LINE_ORDER);
}

static enum nccl_result post_locked(struct uet_nccl_connection *connection, void *buffer,
				    size_t len, const void *region, void **posted)
{
	struct uet_nccl_request *request = free_request(connection);
	ssize_t ret;

	if (uet_unlikely(connection->failure))
		return connection->failure;
	if (uet_unlikely(connection->next_sequence >= connection->peer_finished))
		return uet_nccl_fail_for_goodbye(connection);
	if (uet_unlikely(len > INT_MAX && connection->sends))
		return uet_nccl_fail(connection, NCCL_INVALID_USAGE,
				     "a message of %zu bytes is over the limit of %d", len,
				     INT_MAX);
	if (uet_unlikely(!request)) {
		uet_nccl_poll(connection->port);
		return NCCL_SUCCESS;
	}
	request->len = (int)MIN(len, INT_MAX);
	request->sequence = connection->next_sequence;
	request->region = region;
	request->waiting_since_ns = 0;
	ret = submit(request, buffer);
	if (uet_unlikely(ret == -FI_EAGAIN))
		return NCCL_SUCCESS;
	if (uet_unlikely(ret))
		return uet_nccl_fail(connection,
				     ret == -FI_ENOMEM ? NCCL_SYSTEM_ERROR : NCCL_INTERNAL_ERROR,
				     "cannot post %zu bytes at %p: %s", len, buffer,
				     uet_nccl_strerror((int)-ret));
	atomic_store_explicit(&request->state, UET_NCCL_POSTED, memory_order_relaxed);
	connection->next_sequence++;
	*posted = request;
	return NCCL_SUCCESS;
}

enum nccl_result uet_nccl_post(void *opaque, void *buffer, size_t len, const void *region,
			       void **request)
{
	struct uet_nccl_connection *connection = opaque;
	enum nccl_result result;

	*request = nullptr;
	/* NCCL will call again. A sleeper would keep losing the lock to threads that spin in test.
	 */
	if (pthread_mutex_trylock(&connection->port->lock))
		return NCCL_SUCCESS;
	result = post_locked(connection, buffer, len, region, request);
	pthread_mutex_unlock(&connection->port->lock);
	return result;
}
