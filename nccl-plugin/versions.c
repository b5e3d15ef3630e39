/* SPDX-License-Identifier: BSD-2-Clause */
/* The exported tables. Each older call fills in what its version lacks, and calls the next. */
#include "nccl-plugin/connection.h"
#include "nccl-plugin/plugin.h"
#include "nccl-plugin/properties.h"

#include <stdlib.h>

#define EXPORT [[gnu::visibility("default")]]
#define NAME "uet"

/* Before version 11, communicators have no context, and nothing is ever finalized. */
static struct uet_nccl_context shared_context = { .traffic_class = NCCL_UNDEFINED };

static int traffic_class_of(const struct nccl_config *config)
{
	return config ? config->traffic_class : NCCL_UNDEFINED;
}

static enum nccl_result init_v11(void **opaque, uint64_t communicator_id,
				 const struct nccl_config *config, nccl_logger logger,
				 void *profiler)
{
	struct uet_nccl_context *context = malloc(sizeof(*context));
	enum nccl_result result = context ? uet_nccl_start(logger) : NCCL_SYSTEM_ERROR;

	*opaque = nullptr;
	if (result) {
		free(context);
		return result;
	}
	context->traffic_class = traffic_class_of(config);
	*opaque = context;
	return NCCL_SUCCESS;
}

static enum nccl_result init_v10(nccl_logger logger, void *profiler)
{
	return uet_nccl_start(logger);
}

static enum nccl_result finalize(void *context)
{
	if (context)
		uet_nccl_stop(context);
	free(context);
	return NCCL_SUCCESS;
}

static enum nccl_result count_devices(int *count)
{
	*count = uet_nccl_device_count();
	return NCCL_SUCCESS;
}

static enum nccl_result listen_v11(void *opaque, int device, void *handle, void **listener)
{
	const struct uet_nccl_context *context = opaque;
	struct uet_nccl_port *port;
	enum nccl_result result = uet_nccl_port_for(device, context->traffic_class, &port);

	*listener = nullptr;
	return result ? result : uet_nccl_listen(port, context, handle, listener);
}

static enum nccl_result listen_v8(int device, void *handle, void **listener)
{
	return listen_v11(&shared_context, device, handle, listener);
}

static enum nccl_result connect_with(const struct uet_nccl_context *context, int traffic_class,
				     int device, void *handle, void **sender)
{
	struct uet_nccl_port *port;
	enum nccl_result result =
		uet_nccl_port_for(uet_nccl_device_for_handle(device, handle), traffic_class, &port);

	*sender = nullptr;
	return result ? result : uet_nccl_connect(port, context, handle, sender);
}

static enum nccl_result connect_v11(void *opaque, int device, void *handle, void **sender,
				    void **device_handle)
{
	const struct uet_nccl_context *context = opaque;

	return connect_with(context, context->traffic_class, device, handle, sender);
}

static enum nccl_result connect_v10(int device, const struct nccl_config *config, void *handle,
				    void **sender, void **device_handle)
{
	return connect_with(&shared_context, traffic_class_of(config), device, handle, sender);
}

static enum nccl_result connect_v8(int device, void *handle, void **sender, void **device_handle)
{
	return connect_v10(device, nullptr, handle, sender, device_handle);
}

/* Tags only choose a buffer within a group, and we offer no groups. */
static enum nccl_result send_v10(void *sender, void *buffer, size_t len, int tag, void *region,
				 void *profile, void **request)
{
	return uet_nccl_post(sender, buffer, len, region, request);
}

static enum nccl_result send_v9(void *sender, void *buffer, size_t len, int tag, void *region,
				void **request)
{
	return send_v10(sender, buffer, len, tag, region, nullptr, request);
}

static enum nccl_result send_v8(void *sender, void *buffer, int len, int tag, void *region,
				void **request)
{
	return send_v9(sender, buffer, len, tag, region, request);
}

static enum nccl_result receive_v10(void *receiver, int count, void **buffers, size_t *lens,
				    int *tags, void **regions, void **profiles, void **request)
{
	if (count == 1)
		return uet_nccl_post(receiver, *buffers, *lens, regions ? *regions : nullptr,
				     request);
	uet_nccl_warn("a receive has %d buffers, but the device offers only 1", count);
	*request = nullptr;
	return NCCL_INTERNAL_ERROR;
}

static enum nccl_result receive_v9(void *receiver, int count, void **buffers, size_t *lens,
				   int *tags, void **regions, void **request)
{
	return receive_v10(receiver, count, buffers, lens, tags, regions, nullptr, request);
}

static enum nccl_result receive_v8(void *receiver, int count, void **buffers, int *lens, int *tags,
				   void **regions, void **request)
{
	size_t len = count == 1 ? MAX(*lens, 0) : 0;

	return receive_v9(receiver, count, buffers, &len, tags, regions, request);
}

/* Only GPU memory needs it. */
static enum nccl_result flush(void *receiver, int count, void **buffers, int *lens, void **regions,
			      void **request)
{
	*request = nullptr;
	return NCCL_SUCCESS;
}

#define COMMON_CALLS                                           \
	.name = NAME, .count_devices = count_devices,          \
	.setup = { .accept = uet_nccl_accept,                  \
		   .register_memory = uet_nccl_register,       \
		   .deregister_memory = uet_nccl_deregister }, \
	.finish = { .flush = flush,                            \
		    .test = uet_nccl_test,                     \
		    .close_sender = uet_nccl_close,            \
		    .close_receiver = uet_nccl_close,          \
		    .close_listener = uet_nccl_close_listener }

/* Not const, since the interface does not say that NCCL leaves them alone. */
EXPORT struct nccl_net_v8 ncclNetPlugin_v8 = {
	COMMON_CALLS,	       .init = uet_nccl_start, .get_properties = uet_nccl_properties_v8,
	.listen = listen_v8,   .connect = connect_v8,  .send = send_v8,
	.receive = receive_v8,
};

EXPORT struct nccl_net_v9 ncclNetPlugin_v9 = {
	COMMON_CALLS,	       .init = uet_nccl_start, .get_properties = uet_nccl_properties_v9,
	.listen = listen_v8,   .connect = connect_v8,  .send = send_v9,
	.receive = receive_v9,
};

EXPORT struct nccl_net_v10 ncclNetPlugin_v10 = {
	COMMON_CALLS,	     .init = init_v10,	     .get_properties = uet_nccl_properties_v9,
	.listen = listen_v8, .connect = connect_v10, .transfer = { send_v10, receive_v10 },
};

EXPORT struct nccl_net_v11 ncclNetPlugin_v11 = {
	COMMON_CALLS,	      .init = init_v11,	      .get_properties = uet_nccl_properties_v11,
	.listen = listen_v11, .connect = connect_v11, .transfer = { send_v10, receive_v10 },
	.finalize = finalize,
};

EXPORT struct nccl_net_v11 ncclNetPlugin_v12 = {
	COMMON_CALLS,	      .init = init_v11,	      .get_properties = uet_nccl_properties_v12,
	.listen = listen_v11, .connect = connect_v11, .transfer = { send_v10, receive_v10 },
	.finalize = finalize,
};
