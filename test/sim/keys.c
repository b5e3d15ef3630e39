/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/sim/keys.h"

#include "test/unit/unit.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void sim_set_keys(struct sim_host *host, const char *text)
{
	static int files[SIM_HOSTS_MAX];
	int *fd = &files[host->index];

	*fd = *fd ?: memfd_create("keys", MFD_CLOEXEC);
	require(*fd > 0 && !fchmod(*fd, S_IRUSR) && !ftruncate(*fd, 0));
	require(pwrite(*fd, text, strlen(text), 0) == (ssize_t)strlen(text));
	require(host->settings.key_file ||
		asprintf(&host->settings.key_file, "/proc/self/fd/%d", *fd) > 0);
}

struct uet_tss *spy_create(const char *keys)
{
	struct uet_tss *spy = uet_tss_create(getentropy);
	struct uet_key_fault fault;
	struct uet_keys parsed;

	require(spy && uet_keys_parse(keys, strlen(keys), &parsed, &fault));
	uet_tss_set_keys(spy, &parsed);
	return spy;
}

static struct uet_outer_headers between(const struct sim_host *from, const struct sim_host *to)
{
	return uet_wire_outer_headers(&from->net.local.ip, &to->net.local);
}

bool spy_open(struct uet_tss *spy, const struct sim_packet *raw, struct spy_text *text)
{
	struct uet_outer_headers outer = between(raw->from, raw->to);

	text->len = raw->len - UET_TSS_OVERHEAD;
	return uet_tss_open(spy, &outer, raw->data, raw->len, text->bytes);
}

void spy_send(struct uet_tss *spy, struct sim_host *from, struct sim_host *to,
	      const struct spy_text *text)
{
	struct uet_outer_headers outer = between(from, to);
	uint8_t sealed[sizeof(text->bytes) + UET_TSS_OVERHEAD];

	require(uet_tss_seal(spy, &outer, &(struct iovec){ (void *)text->bytes, text->len }, 1,
			     sealed));
	sim_inject(from, to, sealed, text->len + UET_TSS_OVERHEAD);
}
