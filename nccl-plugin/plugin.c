/* SPDX-License-Identifier: BSD-2-Clause */
#include "nccl-plugin/plugin.h"

#include "nccl-plugin/connection.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#define DSCP_MAX 63

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct uet_list ports = { &ports, &ports };
static size_t users;
static _Atomic pid_t owner; /* a forked child must leave the ports alone */

static bool mentions(const char *text, const char *word)
{
	return text && strcasestr(text, word);
}

/*
 * NCCL 2.28 and 2.29 forget the plugin's name when they unload it, and look for libnccl-net.so
 * next time. So we answer to that name, but it is also what a job that names no plugin loads.
 */
static bool asked_for(void)
{
	return mentions(basename(uet_nccl_own_path()), "uet") ||
	       mentions(getenv("NCCL_NET_PLUGIN"), "uet") || mentions(getenv("NCCL_NET"), "uet");
}

/*
 * A job that gave our full path need not have those links on its library path. But the loader
 * remembers each name by which it has found us, and our own run path leads to them.
 */
static void claim_reload_names(void)
{
	static const char *const names[] = { "libnccl-net.so", "librccl-net.so" };

	/* Not dlopen(), whose wrappers in sanitizers and profilers lose the caller's run path. */
	for (size_t i = 0; i < UET_ARRAY_SIZE(names); i++) {
		void *library = dlmopen(LM_ID_BASE, names[i], RTLD_LAZY | RTLD_NOLOAD);

		if (library)
			dlclose(library);
	}
}

/* NCCL_PROTO is lists such as "LL,Simple;allreduce:^LL", and one that excludes allows the rest. */
static bool allows_ll128(const char *setting)
{
	while (setting && *setting) {
		size_t len = strcspn(setting, ";");
		const char *named = strcasestr(setting, "LL128");

		if ((named && named < setting + len) != (memchr(setting, '^', len) != nullptr))
			return true;
		setting += len + (setting[len] == ';');
	}
	return false;
}

static bool has_key(void)
{
	return getenv("FI_UET_KEY_FILE");
}

static bool find_devices(void)
{
	if (!asked_for()) {
		uet_nccl_info("not asked for, so it offers no device; NCCL_NET_PLUGIN=uet asks");
		return true;
	}
	claim_reload_names();
	if (allows_ll128(getenv("NCCL_PROTO")))
		uet_nccl_warn("NCCL_PROTO=%s allows LL128. uet stores each line's flag last, but "
			      "a GPU that reads host memory may still see it first; ^LL128 is safe",
			      getenv("NCCL_PROTO"));
	if (uet_nccl_devices_find())
		return true;
	if (!has_key())
		return false;
	/* After a failed init, NCCL would send the job's data over plain TCP. */
	uet_nccl_devices_stand_in();
	return true;
}

enum nccl_result uet_nccl_start(nccl_logger logger)
{
	bool started;

	uet_nccl_set_logger(logger);
	pthread_mutex_lock(&lock);
	started = uet_nccl_device_count() || find_devices();
	users += started;
	owner = getpid();
	pthread_mutex_unlock(&lock);
	return started ? NCCL_SUCCESS : NCCL_INVALID_USAGE;
}

void uet_nccl_stop(const struct uet_nccl_context *context)
{
	pthread_mutex_lock(&lock);
	uet_list_for_each (port, &ports, struct uet_nccl_port, link)
		uet_nccl_close_all(port, context);
	if (!--users) {
		uet_list_for_each (port, &ports, struct uet_nccl_port, link)
			uet_nccl_port_close(port);
		uet_list_init(&ports);
	}
	pthread_mutex_unlock(&lock);
}

/* Many jobs never finalize, and a rank that fails seldom does. Its peers should not wait for it. */
[[gnu::destructor]] static void leave(void)
{
	/* A signal handler may have called exit() from inside one of our calls. */
	const struct timespec limit = { .tv_sec = time(nullptr) + 2 };

	if (owner != getpid())
		return;
	if (!pthread_mutex_timedlock(&lock, &limit)) {
		uet_list_for_each (port, &ports, struct uet_nccl_port, link) {
			if (pthread_mutex_timedlock(&port->lock, &limit))
				continue;
			uet_nccl_announce_exit(port);
			pthread_mutex_unlock(&port->lock);
		}
		pthread_mutex_unlock(&lock);
	}
	uet_nccl_provider_stop();
}

static bool check_traffic_class(int traffic_class)
{
	if (traffic_class >= NCCL_UNDEFINED && traffic_class <= DSCP_MAX)
		return true;
	uet_nccl_warn("traffic class %d is not a DSCP, which is 0 to %d. If it was meant for RoCE, "
		      "divide it by 4",
		      traffic_class, DSCP_MAX);
	return false;
}

static struct uet_nccl_port *find_or_open(const struct uet_nccl_device *device, int dscp)
{
	struct uet_nccl_port *opened;

	uet_list_for_each (port, &ports, struct uet_nccl_port, link)
		if (port->device == device && port->dscp == dscp)
			return port;
	opened = uet_nccl_port_open(device, dscp);
	if (opened)
		uet_list_append(&ports, &opened->link);
	return opened;
}

enum nccl_result uet_nccl_port_for(int index, int traffic_class, struct uet_nccl_port **port)
{
	const struct uet_nccl_device *device = uet_nccl_device(index);

	if (!device)
		return NCCL_INTERNAL_ERROR;
	if (!device->info) {
		uet_nccl_warn(
			"cannot connect, since uet did not start; an earlier warning says why. "
			"FI_UET_KEY_FILE is set, so the job may not go on unencrypted");
		return NCCL_INVALID_USAGE;
	}
	if (!check_traffic_class(traffic_class))
		return NCCL_INVALID_USAGE;
	pthread_mutex_lock(&lock);
	*port = find_or_open(device, traffic_class);
	pthread_mutex_unlock(&lock);
	return *port ? NCCL_SUCCESS : NCCL_SYSTEM_ERROR;
}
