/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/stats.h"

#include "common/report.h"
#include "prov/fi/ep.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct {
	const char *name, *meaning;
	size_t offset;
} counters[] = {
#define COUNTER_ROW(name, meaning) { #name, meaning, offsetof(struct uet_counters, name) },
	UET_COUNTERS(COUNTER_ROW)
#undef COUNTER_ROW
};

static pthread_mutex_t totals_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t totals[UET_ARRAY_SIZE(counters)];

static uint64_t value_of(const struct uet_engine *engine, size_t index)
{
	const void *value = (const char *)uet_engine_counters(engine) + counters[index].offset;

	return *(const uint64_t *)value;
}

static const char *counter_name(size_t index)
{
	return index < UET_ARRAY_SIZE(counters) ? counters[index].name : nullptr;
}

static const char *counter_meaning(size_t index)
{
	return index < UET_ARRAY_SIZE(counters) ? counters[index].meaning : nullptr;
}

static int counter_read(struct fid_ep *fid, const char *name, uint64_t *value)
{
	struct uet_ep *ep = uet_handle_of(fid)->ep;

	for (size_t i = 0; i < UET_ARRAY_SIZE(counters); i++) {
		if (strcmp(name, counters[i].name) != 0)
			continue;
		uet_progress_lock(ep->progress);
		*value = value_of(ep->engine, i);
		uet_progress_unlock(ep->progress);
		return 0;
	}
	return -FI_ENOENT;
}

static const char *backend_name(struct fid_ep *fid)
{
	return uet_engine_backend(uet_handle_of(fid)->ep->engine);
}

struct fi_uet_counter_ops uet_counter_ops = {
	.size = sizeof(struct fi_uet_counter_ops),
	.name = counter_name,
	.meaning = counter_meaning,
	.read = counter_read,
	.backend = backend_name,
};

/* Returns a path to free(), or NULL without memory. */
static char *expand(const char *pattern)
{
	char host[HOST_NAME_MAX + 1] = "", *path;
	size_t len;
	FILE *out = open_memstream(&path, &len);

	if (!out)
		return nullptr;
	(void)gethostname(host, sizeof(host) - 1);
	for (const char *at = pattern; *at; at++) {
		bool escaped = *at == '%';

		at += escaped;
		if (!escaped || *at == '%')
			(void)fputc(*at, out);
		else if (*at == 'h')
			(void)fputs(host, out);
		else
			(void)fprintf(out, "%d", getpid());
	}
	return fclose(out) ? nullptr : path;
}

static void report_unwritable(const struct uet_settings *settings)
{
	uet_report("FI_UET_STATS_FILE=\"%s\" cannot be written: %m", settings->stats_file);
}

int uet_stats_check(const struct uet_settings *settings)
{
	char *path;
	int ret = 0;

	if (!settings->stats_file)
		return 0;
	path = expand(settings->stats_file);
	if (!path)
		return -FI_ENOMEM;
	if (access(path, W_OK) && (errno != ENOENT || access(dirname(path), W_OK))) {
		report_unwritable(settings);
		ret = -FI_EINVAL;
	}
	free(path);
	return ret;
}

static bool write_totals(const char *path, const char *backend)
{
	FILE *file = fopen(path, "we");

	if (!file)
		return false;
	(void)fprintf(file, "{\n  \"backend\": \"%s\"", backend);
	for (size_t i = 0; i < UET_ARRAY_SIZE(counters); i++)
		(void)fprintf(file, ",\n  \"%s\": %" PRIu64, counters[i].name, totals[i]);
	(void)fputs("\n}\n", file);
	return !fclose(file);
}

void uet_stats_record(const struct uet_settings *settings, const struct uet_engine *engine)
{
	char *path;

	if (!settings->stats_file)
		return;
	path = expand(settings->stats_file);
	pthread_mutex_lock(&totals_lock);
	for (size_t i = 0; i < UET_ARRAY_SIZE(counters); i++)
		totals[i] += value_of(engine, i);
	if (!path || !write_totals(path, uet_engine_backend(engine)))
		report_unwritable(settings);
	pthread_mutex_unlock(&totals_lock);
	free(path);
}

void uet_stats_forget(void)
{
	pthread_mutex_init(&totals_lock, nullptr);
	memset(totals, 0, sizeof(totals));
}
