/* SPDX-License-Identifier: BSD-2-Clause */
/* Chooses a back end, and loads it if it is a module. */
#include "common/report.h"
#include "prov/net/backend.h"
#include "prov/net/shm/shm.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static const struct backend {
	const char *name;
	uet_backend_open_fn *open; /* NULL for a module */
} backends[UET_BACKEND_COUNT] = {
	[UET_BACKEND_UDP] = { "udp", uet_udp_open },
	[UET_BACKEND_DPDK] = { "dpdk", nullptr },
	[UET_BACKEND_VERBS] = { "verbs", nullptr },
};

/* Modules lie beside the file that holds this code, wherever that has been moved. */
static void *load_module(const char *name)
{
	char self[PATH_MAX] = "";
	char path[PATH_MAX];
	Dl_info info;
	bool found = dladdr(backends, &info) && realpath(info.dli_fname, self);

	(void)snprintf(path, sizeof(path), "%s/libuet-%s.so", found ? dirname(self) : "", name);
	return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static int open_backend(const struct backend *backend, const struct uet_settings *settings,
			const struct uet_addr *local, struct uet_net **net,
			struct uet_net_failure *failure)
{
	const struct uet_module *module;
	void *handle;

	if (backend->open)
		return backend->open(settings, local, net, failure);

	/* Never unloaded: what a module starts may last as long as the process. */
	handle = load_module(backend->name);
	module = handle ? dlsym(handle, "uet_module") : nullptr;
	if (!module)
		return uet_net_fail(failure, -ENOENT,
				    "its module did not load (%s); install the module and the "
				    "libraries it needs",
				    dlerror());
	if (strcmp(module->version, PACKAGE_VERSION) != 0)
		return uet_net_fail(failure, -ENOEXEC,
				    "its module is of release %s; install that of " PACKAGE_VERSION,
				    module->version);
	return module->open(settings, local, net, failure);
}

static uint64_t wall_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * UET_SECOND + (uint64_t)now.tv_nsec;
}

/* No other back end can use an address that only the DPDK port has. */
static struct uet_addr kernel_address_for(const struct uet_settings *settings,
					  struct uet_addr local)
{
	struct uet_iface found, *ifaces = nullptr;
	int count, i = 0;

	if (!uet_ip_equal(&local.ip, &settings->dpdk_iface.ip) ||
	    !uet_iface_find(&local.ip, &found))
		return local;
	count = uet_iface_list(settings->iface, &ifaces);
	if (count < 0)
		return local;
	while (i < count && uet_ip_is_v4(&ifaces[i].ip) != uet_ip_is_v4(&local.ip))
		i++;
	if (i < count)
		local.ip = ifaces[i].ip;
	free(ifaces);
	return local;
}

int uet_net_open(const struct uet_settings *settings, const struct uet_addr *local,
		 struct uet_net **net)
{
	/* A process may open hundreds of endpoints, which all fall back for the same reason. */
	static atomic_bool fallback_reported[UET_BACKEND_COUNT];
	int error = -EINVAL;

	for (size_t i = 0; i < settings->backend_count; i++) {
		enum uet_backend choice = settings->backends[i];
		struct uet_addr at = i ? kernel_address_for(settings, *local) : *local;
		struct uet_net_failure failure;

		error = open_backend(&backends[choice], settings, &at, net, &failure);
		if (!error) {
			(*net)->name = backends[choice].name;
			(*net)->wall_offset_ns = wall_ns() - (*net)->ops->now_ns(*net);
			if (settings->shm)
				uet_shm_attach(*net);
			break;
		}
		if (i + 1 == settings->backend_count)
			uet_report("cannot use the %s back end: %s", backends[choice].name,
				   failure.text);
		else if (!atomic_exchange(&fallback_reported[choice], true))
			uet_report("falling back from %s to %s: %s", backends[choice].name,
				   backends[settings->backends[i + 1]].name, failure.text);
	}
	return error;
}
