/* SPDX-License-Identifier: BSD-2-Clause */
#include "nccl-plugin/provider.h"

#include "nccl-plugin/log.h"

#include <dlfcn.h>
#include <libgen.h>
#include <rdma/fi_errno.h>
#include <rdma/providers/fi_prov.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define API_VERSION FI_VERSION(1, 17)
#define PROVIDER_FILE "libuet-fi.so"

const char *(*uet_nccl_strerror)(int err);

static struct fi_provider *provider;

const char *uet_nccl_own_path(void)
{
	Dl_info info;

	return dladdr(&provider, &info) ? info.dli_fname : "";
}

static void *open_library(void)
{
	char self[PATH_MAX], path[PATH_MAX];
	const char *directory = realpath(uet_nccl_own_path(), self) ? dirname(self) : "";

	/* A build tree has both in one directory. */
	(void)snprintf(path, sizeof(path), "%s/" PROVIDER_FILE, directory);
	if (access(path, F_OK))
		(void)snprintf(path, sizeof(path), "%s/libfabric/" PROVIDER_FILE, directory);
	return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static bool start_provider(void *library)
{
	struct fi_provider *(*start)(void) = dlsym(library, "fi_prov_ini");
	int (*get_settings)(struct fi_param **, int *) = dlsym(library, "fi_getparams");
	void (*free_settings)(struct fi_param *) = dlsym(library, "fi_freeparams");
	struct fi_param *settings;
	int count;

	uet_nccl_strerror = dlsym(library, "fi_strerror");
	if (!start || !get_settings || !free_settings || !uet_nccl_strerror)
		return false;
	/* This starts libfabric, whose settings and log the provider uses. */
	if (!get_settings(&settings, &count))
		free_settings(settings);
	provider = start();
	return provider;
}

/*
 * Debian's libfabric brings in a library that takes over SIGINT, SIGTERM and more as it loads. A
 * training job's own handlers save its checkpoint, so they are put back.
 */
static bool load(void)
{
	struct sigaction before[NSIG] = {}, after;
	void *library;

	for (int signal = 1; signal < NSIG; signal++)
		sigaction(signal, nullptr, &before[signal]);
	library = open_library();
	if (!library || !start_provider(library))
		uet_nccl_warn("cannot load the uet provider: %s. It must stay where \"make "
			      "install\" put it, in libfabric/ beside %s",
			      library ? "it did not start" : dlerror(), uet_nccl_own_path());
	for (int signal = 1; signal < NSIG; signal++)
		if (!sigaction(signal, nullptr, &after) &&
		    after.sa_handler != before[signal].sa_handler)
			sigaction(signal, &before[signal], nullptr);
	return provider;
}

int uet_nccl_provider_list(struct fi_info **infos)
{
	/* With no order asked for, messages go by RUD. */
	const struct fi_info hints = {
		.caps = FI_MSG | FI_TAGGED | FI_DIRECTED_RECV,
		.tx_attr = &(struct fi_tx_attr){ .msg_order = 0 },
		.ep_attr = &(struct fi_ep_attr){ .type = FI_EP_RDM },
	};
	int ret;

	if (!provider && !load())
		return -FI_ENOENT;
	ret = provider->getinfo(API_VERSION, nullptr, nullptr, 0, &hints, infos);
	if (ret)
		uet_nccl_warn("no device can be used: %s. Check the FI_UET_* settings; a line that "
			      "starts with \"uet:\" on standard error names the one at fault",
			      uet_nccl_strerror(-ret));
	return ret;
}

int uet_nccl_provider_open(const struct fi_info *info, struct fid_fabric **fabric)
{
	int ret = provider->fabric(info->fabric_attr, fabric, nullptr);

	if (!ret)
		(*fabric)->api_version = API_VERSION;
	return ret;
}

void uet_nccl_provider_stop(void)
{
	if (provider)
		provider->cleanup();
}
