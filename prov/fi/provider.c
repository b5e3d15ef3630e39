/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/provider.h"

#include "common/fd.h"
#include "prov/fi/domain.h"
#include "prov/fi/ep.h"
#include "prov/fi/info.h"
#include "prov/fi/stats.h"

#include <pthread.h>

static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static struct uet_list open_domains = { &open_domains, &open_domains };
static struct uet_list open_endpoints = { &open_endpoints, &open_endpoints };

static const char *look_up_setting(const char *name)
{
	char *value;

	return fi_param_get_str(&uet_provider, name, &value) ? nullptr : value;
}

int uet_provider_settings(struct uet_settings *settings)
{
	return uet_settings_load(settings, look_up_setting);
}

static void track(struct uet_list *list, struct uet_list *link)
{
	pthread_mutex_lock(&open_lock);
	uet_list_append(list, link);
	pthread_mutex_unlock(&open_lock);
}

void uet_provider_track_domain(struct uet_domain *domain)
{
	track(&open_domains, &domain->link);
}

void uet_provider_track_ep(struct uet_ep *ep)
{
	track(&open_endpoints, &ep->link);
}

void uet_provider_untrack(struct uet_list *link)
{
	pthread_mutex_lock(&open_lock);
	uet_list_remove(link);
	pthread_mutex_unlock(&open_lock);
}

/* The parent's threads do not exist here, and one of them may have held the lock. */
static void forget_parent(void)
{
	pthread_mutex_init(&open_lock, nullptr);
	uet_list_init(&open_domains);
	uet_list_init(&open_endpoints);
	uet_stats_forget();
}

/*
 * Frees no object, since other threads may still be inside our calls. Reads the counters without
 * their domain's lock, since a signal handler may have called exit() with it held.
 */
static void cleanup(void)
{
	pthread_mutex_lock(&open_lock);
	uet_list_for_each (domain, &open_domains, struct uet_domain, link)
		uet_progress_halt(domain->progress);
	uet_list_for_each (ep, &open_endpoints, struct uet_ep, link) {
		uet_stats_record(ep->domain->settings, ep->engine);
		/* The NCCL plugin calls us too, and they must be counted once. */
		uet_list_remove(&ep->link);
	}
	pthread_mutex_unlock(&open_lock);
	/* Last, since draining may open sockets. */
	uet_fd_forget_all();
}

struct fi_provider uet_provider = {
	.version = FI_VERSION(UET_VERSION_MAJOR, UET_VERSION_MINOR),
	.name = "uet",
	.getinfo = uet_getinfo,
	.fabric = uet_fabric_open,
	.cleanup = cleanup,
};

struct fi_provider *fi_prov_ini(void);

/* Runs in every process that uses libfabric, whichever provider it wants. */
FI_EXT_INI
{
	/* The core hides a provider from applications that ask for a later version than this. */
	uet_provider.fi_version = fi_version();
	for (const struct uet_setting *setting = uet_setting_table; setting->name; setting++)
		fi_param_define(&uet_provider, setting->name, FI_PARAM_STRING,
				"%s. Allowed: %s. (default: %s)", setting->meaning,
				setting->allowed, setting->if_unset);
	return pthread_atfork(nullptr, nullptr, forget_parent) ? nullptr : &uet_provider;
}
