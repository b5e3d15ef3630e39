/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/dpdk/eal.h"

#include <errno.h>
#include <pthread.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define COMMAND_MAX 4096
/* Room for a port's buffers at the largest MTU. */
#define MEMORY_MIB 128

/* EAL keeps pointers into its arguments. */
static struct start {
	char text[COMMAND_MAX];
	char *words[COMMAND_MAX / 2 + 1];
	int word_count;
	int error;
} eal;

static bool has_hugepages(void)
{
	FILE *meminfo = fopen("/proc/meminfo", "re");
	unsigned long free_pages = 0, page_kib = 0;
	char line[128];

	if (!meminfo)
		return false;
	while (fgets(line, sizeof(line), meminfo)) {
		char *value = line;
		const char *name = strsep(&value, ":");

		if (value && !strcmp(name, "HugePages_Free"))
			free_pages = strtoul(value, nullptr, 10);
		else if (value && !strcmp(name, "Hugepagesize"))
			page_kib = strtoul(value, nullptr, 10);
	}
	fclose(meminfo);
	return free_pages * page_kib >= MEMORY_MIB * UET_KIB;
}

/* Whether a word of @args begins with @option. */
static bool mentions(const char *args, const char *option)
{
	for (const char *at = strstr(args, option); at; at = strstr(at + 1, option))
		if (at == args || strchr(" \t\n", at[-1]))
			return true;
	return false;
}

static const char *memory_args(const char *args)
{
	if (strstr(args, "huge") || strstr(args, "-mem"))
		return "";
	return has_hugepages() ? "--in-memory --single-file-segments" : "--no-huge";
}

/* Ours come first, so that where an option may repeat, the user's wins. */
static bool compose(struct start *start, const char *args, const char *device)
{
	bool is_virtual = !strncmp(device, "net_", strlen("net_"));
	const char *memory = memory_args(args);
	char cores[32] = "", size[32] = "";
	char *rest = start->text;
	int len;

	/* Unless told otherwise, EAL starts a worker on every CPU and takes every PCI device. */
	if (!mentions(args, "-l") && !mentions(args, "-c") && !mentions(args, "--lcores"))
		(void)snprintf(cores, sizeof(cores), "--lcores 0@%d", sched_getcpu());
	if (mentions(memory, "--no-huge") || mentions(args, "--no-huge"))
		(void)snprintf(size, sizeof(size), "-m %d", MEMORY_MIB);
	len = snprintf(start->text, sizeof(start->text),
		       "uet --no-shconf --no-telemetry --log-level=error %s %s %s %s %s %s", cores,
		       memory, size, is_virtual ? "--no-pci" : "-a", is_virtual ? "" : device,
		       args);
	for (char *word; (word = strsep(&rest, " \t\n"));)
		if (*word)
			start->words[start->word_count++] = word;
	return len < COMMAND_MAX;
}

static void *run_init(void *argument)
{
	struct start *start = argument;

	if (rte_eal_init(start->word_count, start->words) < 0 && rte_errno != EALREADY)
		start->error = rte_errno ? -rte_errno : -ENODEV;
	return nullptr;
}

/* EAL pins the thread that starts it, and its own thread inherits that one's signal mask. */
static void init_on_spare_thread(struct start *start)
{
	sigset_t all, callers;
	pthread_t thread;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	error = pthread_create(&thread, nullptr, run_init, start);
	pthread_sigmask(SIG_SETMASK, &callers, nullptr);
	if (error)
		start->error = -error;
	else
		pthread_join(thread, nullptr);
}

int uet_eal_start(const char *user_args, const char *device, struct uet_net_failure *failure)
{
	/* The application has started it, and EAL would call a second start fatal. */
	if (rte_lcore_count())
		return 0;
	if (compose(&eal, user_args ?: "", device))
		init_on_spare_thread(&eal);
	else
		eal.error = -E2BIG;
	if (!eal.error)
		return 0;
	return uet_net_fail(failure, eal.error,
			    "DPDK did not start (%s) with %s from FI_UET_DPDK_DEVICES and "
			    "FI_UET_DPDK_ARGS=\"%s\"; correct them, or add --no-huge where "
			    "hugepages cannot be used",
			    strerror(-eal.error), device, user_args ?: "");
}
