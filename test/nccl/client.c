/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/nccl/client.h"

#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOG_WARN 2
#define LOG_COLLECTIVES 0x2UL
/* NCCL leaves old values in its outputs, and marks some receives with this one. */
#define STALE ((void *)1)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list takes none */
#define CALL(net, slot, parameters) ((int(*) parameters)(net)->table[slot])

void (*log_on_warning)(void);

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static char warnings[64][1024];
static size_t warning_count;

[[gnu::format(printf, 5, 6)]] static void
logger(int level, unsigned long subsystems, const char *file, int line, const char *format, ...)
{
	char text[sizeof(warnings[0])];
	va_list args;

	/* As with NCCL_DEBUG_SUBSYS=COLL, which must hide no warning. */
	if (level == LOG_WARN && !(subsystems & LOG_COLLECTIVES))
		return;
	va_start(args, format);
	(void)vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	pthread_mutex_lock(&log_lock);
	(void)fprintf(stderr, "%s %s\n", level == LOG_WARN ? "WARN" : "INFO", text);
	if (level == LOG_WARN && warning_count < UET_ARRAY_SIZE(warnings))
		memcpy(warnings[warning_count++], text, sizeof(text));
	pthread_mutex_unlock(&log_lock);
	if (level == LOG_WARN && log_on_warning)
		log_on_warning();
}

int log_warnings_with(const char *text)
{
	int count = 0;

	pthread_mutex_lock(&log_lock);
	for (size_t i = 0; i < warning_count; i++)
		count += strstr(warnings[i], text) != nullptr;
	pthread_mutex_unlock(&log_lock);
	return count;
}

void log_clear(void)
{
	pthread_mutex_lock(&log_lock);
	warning_count = 0;
	pthread_mutex_unlock(&log_lock);
}

void *const *net_load(const char *path, int version, void **library)
{
	void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL), *table;
	char symbol[32];

	(void)snprintf(symbol, sizeof(symbol), "ncclNetPlugin_v%d", version);
	table = handle ? dlsym(handle, symbol) : nullptr;
	if (!table)
		errx(1, "%s", dlerror());
	if (library)
		*library = handle;
	return table;
}

const char *net_built_plugin(void)
{
	static char path[PATH_MAX];
	const char *build = getenv("UET_BUILD");

	(void)snprintf(path, sizeof(path), "%s/.libs/libnccl-net-uet.so", build ? build : ".");
	return path;
}

int net_init(struct net *net)
{
	if (net->version >= 11)
		return CALL(net, SLOT_INIT, (void **, uint64_t, int *, void *, void *))(
			&net->context, 1, &net->traffic_class, logger, nullptr);
	if (net->version == 10)
		return CALL(net, SLOT_INIT, (void *, void *))(logger, nullptr);
	return CALL(net, SLOT_INIT, (void *))(logger);
}

int net_finalize(const struct net *net)
{
	return net->version >= 11 ? CALL(net, SLOT_FINALIZE, (void *))(net->context) : 0;
}

int net_devices(const struct net *net, int *count)
{
	return CALL(net, SLOT_DEVICES, (int *))(count);
}

int net_properties(const struct net *net, int device, void *properties)
{
	return CALL(net, SLOT_PROPERTIES, (int, void *))(device, properties);
}

int net_listen(const struct net *net, int device, void *handle, void **listener)
{
	if (net->version >= 11)
		return CALL(net, SLOT_LISTEN, (void *, int, void *, void **))(net->context, device,
									      handle, listener);
	return CALL(net, SLOT_LISTEN, (int, void *, void **))(device, handle, listener);
}

int net_connect(const struct net *net, int device, void *handle, void **sender)
{
	if (net->version >= 11)
		return CALL(net, SLOT_CONNECT, (void *, int, void *, void **, void *))(
			net->context, device, handle, sender, nullptr);
	if (net->version == 10)
		return CALL(net, SLOT_CONNECT, (int, const int *, void *, void **, void *))(
			device, net->traffic_class == NO_CLASS ? nullptr : &net->traffic_class,
			handle, sender, nullptr);
	return CALL(net, SLOT_CONNECT, (int, void *, void **, void *))(device, handle, sender,
								       nullptr);
}

int net_accept(const struct net *net, void *listener, void **receiver)
{
	return CALL(net, SLOT_ACCEPT, (void *, void **, void *))(listener, receiver, nullptr);
}

int net_register(const struct net *net, void *comm, void *start, size_t len, int kind,
		 void **region)
{
	return CALL(net, SLOT_REGISTER, (void *, void *, size_t, int, void **))(comm, start, len,
										kind, region);
}

int net_deregister(const struct net *net, void *comm, void *region)
{
	return CALL(net, SLOT_DEREGISTER, (void *, void *))(comm, region);
}

int net_send(const struct net *net, void *sender, void *buffer, size_t len, void *region,
	     void **request)
{
	*request = STALE;
	if (net->version >= 10)
		return CALL(net, SLOT_SEND, (void *, void *, size_t, int, void *, void *, void **))(
			sender, buffer, len, 0, region, nullptr, request);
	if (net->version == 9)
		return CALL(net, SLOT_SEND, (void *, void *, size_t, int, void *, void **))(
			sender, buffer, len, 0, region, request);
	return CALL(net, SLOT_SEND, (void *, void *, int, int, void *, void **))(
		sender, buffer, (int)len, 0, region, request);
}

int net_receive(const struct net *net, void *receiver, void *buffer, size_t len, void *region,
		void **request)
{
	int tag = 0, short_len = (int)len;

	*request = STALE;
	if (net->version >= 10)
		return CALL(net, SLOT_RECEIVE,
			    (void *, int, void **, size_t *, int *, void **, void **, void **))(
			receiver, 1, &buffer, &len, &tag, &region, nullptr, request);
	return CALL(net, SLOT_RECEIVE, (void *, int, void **, void *, int *, void **, void **))(
		receiver, 1, &buffer, net->version == 9 ? (void *)&len : &short_len, &tag, &region,
		request);
}

int net_test(const struct net *net, void *request, bool *done, int *len)
{
	int flag = -1, result = CALL(net, SLOT_TEST, (void *, int *, int *))(request, &flag, len);

	if (flag == -1)
		errx(1, "test did not say whether the request is done");
	*done = flag;
	return result;
}

int net_close(const struct net *net, enum slot slot, void *object)
{
	return CALL(net, slot, (void *))(object);
}
