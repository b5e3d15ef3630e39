/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The receiver's card travels in NCCL's handle, and the sender answers with its own in a hello.
 * The provider's acknowledgement of that is enough for the sender, so connect never waits for
 * accept.
 */
#include "nccl-plugin/connection.h"

#include <inttypes.h>

#define HANDLE_MAGIC UINT64_C(0x6c63636e2d746575) /* "uet-nccl" */
/* Covers the handle, the notices and the tags. */
#define PROTOCOL_VERSION 1

/* NCCL keeps it unaligned, so it is copied in and out. */
struct handle {
	uint64_t magic, version;
	struct uet_nccl_card receiver;
	struct uet_nccl_connection *attempt; /* the sender's, between its calls to connect */
};

static_assert(sizeof(struct handle) <= NCCL_HANDLE_BYTES, "NCCL's handle must hold ours");

enum nccl_result uet_nccl_listen(struct uet_nccl_port *port, const void *context, void *handle,
				 void **listener)
{
	struct handle ours = { .magic = HANDLE_MAGIC, .version = PROTOCOL_VERSION };

	pthread_mutex_lock(&port->lock);
	*listener = uet_nccl_connection_create(port, context, false);
	ours.receiver = port->card;
	pthread_mutex_unlock(&port->lock);
	memset(handle, 0, NCCL_HANDLE_BYTES);
	memcpy(handle, &ours, sizeof(ours));
	return *listener ? NCCL_SUCCESS : NCCL_SYSTEM_ERROR;
}

static bool is_ours(const struct handle *handle)
{
	if (handle->magic != HANDLE_MAGIC)
		uet_nccl_warn(
			"a peer's handle is from another network plugin. Every rank needs uet; "
			"NCCL_NET=uet makes one that lacks it say so");
	else if (handle->version != PROTOCOL_VERSION)
		uet_nccl_warn("a peer's handle is of version %" PRIu64 ", and ours of version %d. "
			      "Install the same release of uet on every host",
			      handle->version, PROTOCOL_VERSION);
	else
		return true;
	return false;
}

int uet_nccl_device_for_handle(int index, const void *handle)
{
	struct uet_addr receiver;
	struct handle theirs;

	memcpy(&theirs, handle, sizeof(theirs));
	/* uet_nccl_connect() refuses a handle that is not ours, whatever this makes of it. */
	if (!uet_addr_from_sockaddr(&receiver, &theirs.receiver.name, sizeof(theirs.receiver.name)))
		return index;
	return uet_nccl_device_toward(index, &receiver.ip);
}

static void say_hello(struct uet_nccl_connection *sender, struct uet_nccl_request *request)
{
	struct uet_nccl_notice hello = uet_nccl_notice(sender, UET_NCCL_HELLO);
	const struct fi_msg message = { .msg_iov = &(struct iovec){ &hello, sizeof(hello) },
					.iov_count = 1,
					.addr = sender->peer_addr,
					.context = request };
	ssize_t ret = fi_sendmsg(sender->port->ep, &message, FI_INJECT | FI_TRANSMIT_COMPLETE);

	if (!ret)
		request->state = UET_NCCL_POSTED;
	else if (ret != -FI_EAGAIN)
		uet_nccl_fail(sender, NCCL_SYSTEM_ERROR, "%s", uet_nccl_strerror((int)-ret));
}

static enum nccl_result try_to_connect(struct uet_nccl_connection *sender)
{
	struct uet_nccl_request *hello = &sender->requests[0];

	if (!sender->failure && hello->state == UET_NCCL_FREE)
		say_hello(sender, hello);
	if (sender->failure || uet_nccl_advance(hello))
		return sender->failure;
	if (hello->state == UET_NCCL_DONE) {
		hello->state = UET_NCCL_FREE;
		sender->established = true;
	}
	return NCCL_SUCCESS;
}

static enum nccl_result connect_locked(struct uet_nccl_port *port, const void *context,
				       struct handle *handle, void **connected)
{
	struct uet_nccl_connection *sender = handle->attempt;
	enum nccl_result result;

	if (!sender) {
		sender = uet_nccl_connection_create(port, context, true);
		if (!sender)
			return NCCL_SYSTEM_ERROR;
		uet_nccl_meet(sender, &handle->receiver);
	}
	result = try_to_connect(sender);
	handle->attempt = result || sender->established ? nullptr : sender;
	if (result)
		uet_nccl_connection_destroy(sender);
	else if (sender->established)
		*connected = sender;
	return result;
}

enum nccl_result uet_nccl_connect(struct uet_nccl_port *port, const void *context, void *handle,
				  void **sender)
{
	enum nccl_result result;
	struct handle theirs;

	memcpy(&theirs, handle, sizeof(theirs));
	if (!is_ours(&theirs))
		return NCCL_INVALID_USAGE;
	pthread_mutex_lock(&port->lock);
	result = connect_locked(port, context, &theirs, sender);
	pthread_mutex_unlock(&port->lock);
	memcpy(handle, &theirs, sizeof(theirs));
	return result;
}

enum nccl_result uet_nccl_accept(void *listener, void **receiver, void **device_handle)
{
	struct uet_nccl_connection *connection = listener;
	struct uet_nccl_port *port = connection->port;
	enum nccl_result result;

	pthread_mutex_lock(&port->lock);
	uet_nccl_poll(port);
	result = connection->failure;
	if (connection->established) {
		uet_nccl_warn("a listener was asked to accept a second connection");
		result = NCCL_INTERNAL_ERROR;
	}
	*receiver = !result && connection->peer.id ? connection : nullptr;
	connection->established |= *receiver != nullptr;
	pthread_mutex_unlock(&port->lock);
	return result;
}
