/* SPDX-License-Identifier: BSD-2-Clause */
/* Completions. Whichever thread polls a port finishes the requests of all its connections. */
#include "nccl-plugin/connection.h"

#define BATCH 16

/* Each message that it finds completes with the port as its context, and starts the next look. */
void uet_nccl_sweep(struct uet_nccl_port *port, uint64_t receiver_id)
{
	const struct fi_msg_tagged any = { .addr = FI_ADDR_UNSPEC,
					   .tag = uet_nccl_tag(receiver_id, 0),
					   .ignore = UET_NCCL_SEQUENCE_MASK,
					   .context = port };

	/* If this fails, the messages go when the port closes. */
	port->sweeping = !fi_trecvmsg(port->ep, &any, FI_PEEK | FI_DISCARD);
}

static void empty_inbox(struct uet_nccl_port *port, size_t len)
{
	int ret;

	if (len == sizeof(port->inbox))
		uet_nccl_on_notice(port, &port->inbox);
	ret = uet_nccl_port_await_notice(port);
	if (ret)
		uet_nccl_warn("%s can make no more connections: %s", port->device->iface.name,
			      uet_nccl_strerror(-ret));
}

static void on_success(struct uet_nccl_port *port, const struct fi_cq_tagged_entry *entry)
{
	struct uet_nccl_request *request = entry->op_context;

	if (uet_unlikely(entry->op_context == &port->inbox)) {
		empty_inbox(port, entry->len);
	} else if (uet_unlikely(entry->op_context == port)) {
		uet_nccl_sweep(port, entry->tag >> UET_NCCL_SEQUENCE_BITS);
	} else {
		if (entry->flags & FI_RECV)
			request->len = (int)entry->len;
		atomic_store_explicit(&request->state, UET_NCCL_DONE, memory_order_release);
	}
}

[[gnu::cold]] static void on_error(struct uet_nccl_port *port)
{
	struct fi_cq_err_entry error = {};

	if (fi_cq_readerr(port->cq, &error, 0) != 1)
		return;
	/* Nothing waits for a goodbye, which has no context, or for the end of a sweep. */
	if (error.op_context == &port->inbox)
		empty_inbox(port, 0);
	else if (error.op_context && error.op_context != port)
		uet_nccl_fail_request(error.op_context, &error);
}

bool uet_nccl_poll(struct uet_nccl_port *port)
{
	struct fi_cq_tagged_entry entries[BATCH];
	ssize_t count;

	do {
		port->sweeping = false;
		count = fi_cq_read(port->cq, entries, BATCH);
		for (ssize_t i = 0; i < count; i++)
			on_success(port, &entries[i]);
		if (uet_unlikely(count == -FI_EAVAIL))
			on_error(port);
	} while (uet_unlikely(port->sweeping));
	return count > 0 || count == -FI_EAVAIL;
}

enum nccl_result uet_nccl_advance(struct uet_nccl_request *request)
{
	uet_nccl_poll(request->connection->port);
	if (request->state == UET_NCCL_POSTED)
		uet_nccl_watch(request);
	if (uet_unlikely(request->state == UET_NCCL_FAILED))
		return uet_nccl_fail_for_goodbye(request->connection);
	return NCCL_SUCCESS;
}

enum nccl_result uet_nccl_test(void *opaque, int *done, int *len)
{
	struct uet_nccl_request *request = opaque;
	struct uet_nccl_port *port = request->connection->port;
	enum nccl_result result = NCCL_SUCCESS;

	/* NCCL will call again, and meanwhile the thread that has the lock polls for us too. */
	if (request->state != UET_NCCL_DONE && !pthread_mutex_trylock(&port->lock)) {
		result = uet_nccl_advance(request);
		pthread_mutex_unlock(&port->lock);
	}
	*done = request->state == UET_NCCL_DONE;
	if (*done) {
		if (len)
			*len = request->len;
		atomic_store_explicit(&request->state, UET_NCCL_FREE, memory_order_release);
	}
	return result;
}
