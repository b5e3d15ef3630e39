/* SPDX-License-Identifier: BSD-2-Clause */
/* As much of the CUDA runtime as NCCL needs to make a communicator and start its proxy. */
#include "test/nccl/libnccl.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAGE 4096
#define OUT_OF_MEMORY 2
#define CUDA_VERSION 13000
#define PROPERTIES_BYTES 512 /* the part that NCCL reads */

enum {
	COMPUTE_MAJOR = 75,
	SHARED_MEMORY_MAX = 97,
};

static pthread_mutex_t pinned_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	char *start;
	size_t bytes;
} pinned[1024];

static int succeed(void)
{
	return 0;
}

static int give_zero(int *value)
{
	*value = 0;
	return 0;
}

static int give_one(int *value)
{
	*value = 1;
	return 0;
}

static int give_version(int *version)
{
	*version = CUDA_VERSION;
	return 0;
}

static int give_handle(void **handle)
{
	*handle = pinned;
	return 0;
}

static int give_attribute(int *value, int attribute)
{
	*value = attribute == COMPUTE_MAJOR ? 9 : attribute == SHARED_MEMORY_MAX ? 227 * 1024 : 0;
	return 0;
}

static int give_properties(void *properties)
{
	memset(properties, 0, PROPERTIES_BYTES);
	return 0;
}

static int give_bus_id(char *text, int size)
{
	(void)snprintf(text, size, "0000:00:00.0");
	return 0;
}

static int give_entry_point(const char *name, void **function, unsigned int version,
			    unsigned long long flags, int *status)
{
	*function = succeed;
	return status ? give_zero(status) : 0;
}

static int say_not_capturing(void *stream, int *status)
{
	return give_zero(status);
}

static int give_same_pointer(void **device, void *host)
{
	*device = host;
	return 0;
}

static int allocate(void **memory, size_t bytes)
{
	if (posix_memalign(memory, PAGE, bytes))
		return OUT_OF_MEMORY;
	memset(*memory, 0, bytes);
	return 0;
}

static int release(void *memory)
{
	free(memory);
	return 0;
}

static void replace_pinned(const void *old, void *start, size_t bytes)
{
	pthread_mutex_lock(&pinned_lock);
	for (size_t i = 0; i < UET_ARRAY_SIZE(pinned); i++) {
		if (pinned[i].start == old) {
			pinned[i].start = start;
			pinned[i].bytes = bytes;
			break;
		}
	}
	pthread_mutex_unlock(&pinned_lock);
}

static int allocate_pinned(void **memory, size_t bytes)
{
	if (allocate(memory, bytes))
		return OUT_OF_MEMORY;
	replace_pinned(nullptr, *memory, bytes);
	return 0;
}

static int release_pinned(void *memory)
{
	replace_pinned(memory, nullptr, 0);
	return release(memory);
}

size_t fake_gpu_pinned_blocks(size_t bytes, char **blocks, size_t room)
{
	size_t count = 0;

	pthread_mutex_lock(&pinned_lock);
	for (size_t i = 0; i < UET_ARRAY_SIZE(pinned) && count < room; i++)
		if (pinned[i].bytes == bytes)
			blocks[count++] = pinned[i].start;
	pthread_mutex_unlock(&pinned_lock);
	return count;
}

static int copy(void *to, const void *from, size_t bytes)
{
	memmove(to, from, bytes);
	return 0;
}

static int fill(void *memory, int value, size_t bytes)
{
	memset(memory, value, bytes);
	return 0;
}

static int run_on_host(void *stream, void (*function)(void *), void *argument)
{
	function(argument);
	return 0;
}

/* Arguments beyond those that a replacement declares are ignored. */
const struct replacement fake_gpu[] = {
	{ "cudaDeviceGetAttribute", give_attribute },
	{ "cudaDeviceGetByPCIBusId", give_zero },
	{ "cudaDeviceGetPCIBusId", give_bus_id },
	{ "cudaDriverGetVersion", give_version },
	{ "cudaEventCreate", give_handle },
	{ "cudaEventCreateWithFlags", give_handle },
	{ "cudaFree", release },
	{ "cudaFreeAsync", release },
	{ "cudaFreeHost", release_pinned },
	{ "cudaGetDevice", give_zero },
	{ "cudaGetDeviceCount", give_one },
	{ "cudaGetDeviceProperties", give_properties },
	{ "cudaGetDriverEntryPointByVersion", give_entry_point },
	{ "cudaGetFuncBySymbol", give_handle },
	{ "cudaHostAlloc", allocate_pinned },
	{ "cudaHostGetDevicePointer", give_same_pointer },
	{ "cudaLaunchHostFunc", run_on_host },
	{ "cudaMalloc", allocate },
	{ "cudaMallocFromPoolAsync", allocate },
	{ "cudaMemPoolCreate", give_handle },
	{ "cudaMemcpy", copy },
	{ "cudaMemcpyAsync", copy },
	{ "cudaMemset", fill },
	{ "cudaMemsetAsync", fill },
	{ "cudaRuntimeGetVersion", give_version },
	{ "cudaStreamCreateWithFlags", give_handle },
	{ "cudaStreamGetCaptureInfo", say_not_capturing },
	{ "cudaStreamIsCapturing", say_not_capturing },
	{},
};
