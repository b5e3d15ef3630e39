/* SPDX-License-Identifier: BSD-2-Clause */
/* NCCL's network plugin interface, versions 8 to 12. Only the layouts and the values are NCCL's. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NCCL_HANDLE_BYTES 128
#define NCCL_REQUESTS_MAX 32 /* on one connection */
#define NCCL_MESSAGE_MAX (1 << 30)
#define NCCL_POINTER_HOST 1
#define NCCL_UNDEFINED (-1)

enum nccl_result {
	NCCL_SUCCESS = 0,
	NCCL_SYSTEM_ERROR = 2,
	NCCL_INTERNAL_ERROR = 3, /* the caller broke the interface's rules */
	NCCL_INVALID_USAGE = 5,	 /* a bad setting, or ranks that disagree */
	NCCL_REMOTE_ERROR = 6,
};

enum nccl_log_level {
	NCCL_LOG_WARN = 2,
	NCCL_LOG_INFO = 3,
};

#define NCCL_LOG_INIT 0x1UL
#define NCCL_LOG_NET 0x10UL
#define NCCL_LOG_ALL (~0UL)

typedef void (*nccl_logger)(int level, unsigned long subsystems, const char *file, int line,
			    const char *format, ...);

struct nccl_config {
	int traffic_class;
};

struct nccl_link {
	int mbits_per_s, port;
	float latency_us;
	int max_connections, max_group;
	int device_type, device_version;
};

struct nccl_properties_v8 {
	const char *name, *pci_path;
	uint64_t guid;
	int pointer_kinds, registration_is_global;
	struct nccl_link link;
};

/* What every version from 9 begins with. It ends where the list of merged devices starts. */
struct nccl_properties_head {
	const char *name, *pci_path;
	uint64_t guid;
	int pointer_kinds, registration_is_global, force_flush;
	struct nccl_link link;
};

struct nccl_properties_v9 {
	struct nccl_properties_head head;
	int merged_count, merged[4];
	size_t max_p2p_bytes, max_collective_bytes;
};

struct nccl_properties_v11 {
	struct nccl_properties_v9 v9;
	int max_multi_request;
};

struct nccl_properties_v12 {
	struct nccl_properties_head head;
	int merged_count, merged[8];
	size_t max_p2p_bytes, max_collective_bytes;
	int max_multi_request;
	int16_t rail_id, plane_id;
};

/* A member that is a plain pointer to void is a call that NCCL lets us leave out. */
struct nccl_setup_calls {
	enum nccl_result (*accept)(void *listener, void **receiver, void **device_handle);
	enum nccl_result (*register_memory)(void *connection, void *start, size_t len, int kind,
					    void **region);
	void *register_dma_buf;
	enum nccl_result (*deregister_memory)(void *connection, void *region);
};

struct nccl_finish_calls {
	enum nccl_result (*flush)(void *receiver, int count, void **buffers, int *lens,
				  void **regions, void **request);
	enum nccl_result (*test)(void *request, int *done, int *lens);
	enum nccl_result (*close_sender)(void *sender);
	enum nccl_result (*close_receiver)(void *receiver);
	enum nccl_result (*close_listener)(void *listener);
	void *get_device_region, *receive_consumed;
};

struct nccl_transfer_calls_v10 {
	enum nccl_result (*send)(void *sender, void *buffer, size_t len, int tag, void *region,
				 void *profile, void **request);
	enum nccl_result (*receive)(void *receiver, int count, void **buffers, size_t *lens,
				    int *tags, void **regions, void **profiles, void **request);
};

struct nccl_net_v8 {
	const char *name;
	enum nccl_result (*init)(nccl_logger logger);
	enum nccl_result (*count_devices)(int *count);
	enum nccl_result (*get_properties)(int device, struct nccl_properties_v8 *properties);
	enum nccl_result (*listen)(int device, void *handle, void **listener);
	enum nccl_result (*connect)(int device, void *handle, void **sender, void **device_handle);
	struct nccl_setup_calls setup;
	enum nccl_result (*send)(void *sender, void *buffer, int len, int tag, void *region,
				 void **request);
	enum nccl_result (*receive)(void *receiver, int count, void **buffers, int *lens, int *tags,
				    void **regions, void **request);
	struct nccl_finish_calls finish;
};

struct nccl_net_v9 {
	const char *name;
	enum nccl_result (*init)(nccl_logger logger);
	enum nccl_result (*count_devices)(int *count);
	enum nccl_result (*get_properties)(int device, struct nccl_properties_v9 *properties);
	enum nccl_result (*listen)(int device, void *handle, void **listener);
	enum nccl_result (*connect)(int device, void *handle, void **sender, void **device_handle);
	struct nccl_setup_calls setup;
	enum nccl_result (*send)(void *sender, void *buffer, size_t len, int tag, void *region,
				 void **request);
	enum nccl_result (*receive)(void *receiver, int count, void **buffers, size_t *lens,
				    int *tags, void **regions, void **request);
	struct nccl_finish_calls finish;
	void *merge_devices;
};

struct nccl_net_v10 {
	const char *name;
	enum nccl_result (*init)(nccl_logger logger, void *profiler);
	enum nccl_result (*count_devices)(int *count);
	enum nccl_result (*get_properties)(int device, struct nccl_properties_v9 *properties);
	enum nccl_result (*listen)(int device, void *handle, void **listener);
	enum nccl_result (*connect)(int device, const struct nccl_config *config, void *handle,
				    void **sender, void **device_handle);
	struct nccl_setup_calls setup;
	struct nccl_transfer_calls_v10 transfer;
	struct nccl_finish_calls finish;
	void *merge_devices;
};

/* Version 12 differs only in its properties. */
struct nccl_net_v11 {
	const char *name;
	enum nccl_result (*init)(void **context, uint64_t communicator_id,
				 const struct nccl_config *config, nccl_logger logger,
				 void *profiler);
	enum nccl_result (*count_devices)(int *count);
	enum nccl_result (*get_properties)(int device, void *properties);
	enum nccl_result (*listen)(void *context, int device, void *handle, void **listener);
	enum nccl_result (*connect)(void *context, int device, void *handle, void **sender,
				    void **device_handle);
	struct nccl_setup_calls setup;
	struct nccl_transfer_calls_v10 transfer;
	struct nccl_finish_calls finish;
	void *merge_devices;
	enum nccl_result (*finalize)(void *context);
	void *set_attributes;
};
