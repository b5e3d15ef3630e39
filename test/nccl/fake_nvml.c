/* SPDX-License-Identifier: BSD-2-Clause */
/* Stands in for libnvidia-ml.so.1: one GPU, with no NVLink and no fabric. */
#define NOT_SUPPORTED 3

#pragma GCC visibility push(default)
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static int succeed(void)
{
	return 0;
}

static int decline(void)
{
	return NOT_SUPPORTED;
}

[[gnu::alias("succeed")]] int nvmlInit_v2(void);
[[gnu::alias("succeed")]] int nvmlShutdown(void);
[[gnu::alias("decline")]] int nvmlDeviceGetFieldValues(void);
[[gnu::alias("decline")]] int nvmlDeviceGetNvLinkCapability(void);
[[gnu::alias("decline")]] int nvmlDeviceGetNvLinkRemotePciInfo(void);
[[gnu::alias("decline")]] int nvmlDeviceGetNvLinkState(void);

const char *nvmlErrorString(int result)
{
	return "not supported";
}

int nvmlDeviceGetCount_v2(unsigned int *count)
{
	*count = 1;
	return 0;
}

int nvmlDeviceGetHandleByIndex(unsigned int index, void **device)
{
	*device = succeed;
	return 0;
}

int nvmlDeviceGetHandleByPciBusId(const char *bus_id, void **device)
{
	return nvmlDeviceGetHandleByIndex(0, device);
}

int nvmlDeviceGetIndex(void *device, unsigned int *index)
{
	*index = 0;
	return 0;
}

int nvmlDeviceGetCudaComputeCapability(void *device, int *major, int *minor)
{
	*major = 9;
	*minor = 0;
	return 0;
}

int nvmlDeviceGetP2PStatus(void *from, void *to, int capability, int *status)
{
	*status = 0;
	return 0;
}
