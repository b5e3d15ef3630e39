/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Calls a network table of any version as NCCL would. It goes by slot numbers and byte offsets,
 * and shares no declaration with the plugin, so that a mistake in either shows.
 */
#pragma once

#include "common/base.h"

#define HANDLE_BYTES 128
#define REQUESTS_MAX 32
#define HOST_MEMORY 1
#define GPU_MEMORY 2
#define NO_CLASS (-1)

enum {
	SYSTEM_ERROR = 2,
	INTERNAL_ERROR = 3,
	INVALID_USAGE = 5,
	REMOTE_ERROR = 6,
};

enum slot {
	SLOT_NAME,
	SLOT_INIT,
	SLOT_DEVICES,
	SLOT_PROPERTIES,
	SLOT_LISTEN,
	SLOT_CONNECT,
	SLOT_ACCEPT,
	SLOT_REGISTER,
	SLOT_REGISTER_DMA_BUF,
	SLOT_DEREGISTER,
	SLOT_SEND,
	SLOT_RECEIVE,
	SLOT_FLUSH,
	SLOT_TEST,
	SLOT_CLOSE_SENDER,
	SLOT_CLOSE_RECEIVER,
	SLOT_CLOSE_LISTENER,
	SLOT_DEVICE_REGION,
	SLOT_RECEIVE_CONSUMED,
	SLOT_MERGE_DEVICES,
	SLOT_FINALIZE,
	SLOT_SET_ATTRIBUTES,
};

/* What one communicator has of a network. */
struct net {
	void *const *table;
	int version, traffic_class;
	void *context;
};

/* Loads a plugin as NCCL does, and exits if it cannot. Sets *@library unless that is NULL. */
void *const *net_load(const char *path, int version, void **library);
/* The plugin in the build that UET_BUILD names. */
const char *net_built_plugin(void);

/* The rest return NCCL's results. */
int net_init(struct net *net);
int net_finalize(const struct net *net);
int net_devices(const struct net *net, int *count);
int net_properties(const struct net *net, int device, void *properties);
int net_listen(const struct net *net, int device, void *handle, void **listener);
int net_connect(const struct net *net, int device, void *handle, void **sender);
int net_accept(const struct net *net, void *listener, void **receiver);
int net_register(const struct net *net, void *comm, void *start, size_t len, int kind,
		 void **region);
int net_deregister(const struct net *net, void *comm, void *region);
int net_send(const struct net *net, void *sender, void *buffer, size_t len, void *region,
	     void **request);
int net_receive(const struct net *net, void *receiver, void *buffer, size_t len, void *region,
		void **request);
int net_test(const struct net *net, void *request, bool *done, int *len);
int net_close(const struct net *net, enum slot slot, void *object);

/* Every line is also printed on stderr. Counts the warnings that contain @text. */
int log_warnings_with(const char *text);
void log_clear(void);
/* Unless NULL, it is called from within the logger for each warning. */
extern void (*log_on_warning)(void);
