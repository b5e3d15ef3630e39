/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/check/probe.h"

#include "common/hash.h"
#include "tools/command.h"
#include "tools/nic.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define PATTERN_STEP UINT64_C(0x9e3779b97f4a7c15)

static uint64_t pattern_start(const struct uet_probe *probe)
{
	return uet_hash_mix(uet_hash_mix((uint64_t)probe->session << 32 | probe->step) ^
			    ((uint64_t)probe->path << 32 | probe->index));
}

static void fill(uint8_t *datagram, const struct uet_probe *probe, size_t len)
{
	uint64_t word = pattern_start(probe);

	memcpy(datagram, probe, sizeof(*probe));
	for (size_t at = sizeof(*probe); at + sizeof(word) <= len; at += sizeof(word)) {
		memcpy(datagram + at, &word, sizeof(word));
		word += PATTERN_STEP;
	}
}

static bool is_intact(const uint8_t *datagram, const struct uet_probe *probe, size_t len)
{
	uint64_t word = pattern_start(probe);

	for (size_t at = sizeof(*probe); at + sizeof(word) <= len; at += sizeof(word)) {
		if (memcmp(datagram + at, &word, sizeof(word)) != 0)
			return false;
		word += PATTERN_STEP;
	}
	return true;
}

/* Runs under the provider's lock, where nothing can be sent. */
static void on_datagram(void *context, const struct fi_uet_datagram *datagram)
{
	struct uet_rail *rail = context;
	struct uet_arrival arrival = { .time_ns = datagram->arrival_ns,
				       .len = datagram->len,
				       .port = datagram->source_port };

	if (datagram->len < sizeof(arrival.probe))
		return;
	memcpy(&arrival.probe, datagram->data, sizeof(arrival.probe));
	if (arrival.probe.path >= UET_CHECK_PATHS_MAX)
		return;
	arrival.intact = is_intact(datagram->data, &arrival.probe, datagram->len);

	pthread_mutex_lock(&rail->lock);
	if (rail->arrival_count == rail->arrival_room) {
		rail->arrival_room = 2 * rail->arrival_room + 64;
		rail->arrivals =
			uet_need(reallocarray(rail->arrivals, rail->arrival_room, sizeof(arrival)));
	}
	rail->arrivals[rail->arrival_count++] = arrival;
	if (rail->arrival_count == 1)
		eventfd_write(rail->bell_fd, 1);
	pthread_mutex_unlock(&rail->lock);
}

fi_addr_t uet_rail_insert(struct uet_rail *rail, const union uet_sockaddr *peer)
{
	bool same_family =
		(peer->any.sa_family == AF_INET) == uet_ip_is_v4(&rail->endpoint.addr.ip);
	fi_addr_t index;

	return same_family && fi_av_insert(rail->endpoint.av, peer, 1, &index, 0, nullptr) == 1
		       ? index
		       : FI_ADDR_NOTAVAIL;
}

void uet_rail_open(struct uet_rail *rail, struct fi_info *offer)
{
	union uet_sockaddr self;
	struct fid_ep *ep;

	*rail = (struct uet_rail){ .nic = uet_nic_describe(offer),
				   .responder.sender = FI_ADDR_NOTAVAIL,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	if (rail->bell_fd < 0)
		uet_die("eventfd failed: %m");
	uet_endpoint_open(&rail->endpoint, offer);
	ep = rail->endpoint.ep;
	uet_addr_to_sockaddr(&rail->endpoint.addr, &self);
	uet_must(fi_open_ops(&ep->fid, FI_UET_PATH_OPS, 0, (void **)&rail->ops, nullptr),
		 "fi_open_ops");
	uet_must(rail->ops->limits(ep, uet_rail_insert(rail, &self), &rail->limits), "limits");
	uet_must(rail->ops->tap(ep, on_datagram, rail), "tap");
}

void uet_rail_close(struct uet_rail *rail)
{
	uet_endpoint_close(&rail->endpoint);
	close(rail->bell_fd);
	free(rail->arrivals);
	json_decref(rail->nic);
}

void uet_rail_send(struct uet_rail *rail, fi_addr_t to, unsigned int path, struct uet_probe probe,
		   size_t len, size_t count)
{
	struct iovec *datagrams = uet_need(calloc(count, sizeof(*datagrams)));
	uint8_t *bytes = uet_need(calloc(count, len));

	if (probe.kind != UET_PROBE_ANSWER)
		uet_addr_to_sockaddr(&rail->endpoint.addr, &probe.sender);
	for (size_t i = 0; i < count; i++, probe.index++) {
		datagrams[i] = (struct iovec){ bytes + i * len, len };
		fill(bytes + i * len, &probe, len);
	}
	if (to != FI_ADDR_NOTAVAIL)
		uet_must(rail->ops->send(rail->endpoint.ep, to, path, datagrams, count), "send");
	free(bytes);
	free(datagrams);
}

static bool is_polled(const struct uet_rail *rail)
{
	return strcmp(rail->endpoint.backend, "udp") != 0;
}

uint64_t uet_rail_may_sleep_ns(const struct uet_rail *rail, uint64_t wanted_ns)
{
	return is_polled(rail) ? 0 : wanted_ns;
}

void uet_rail_serve(struct uet_rail *rail,
		    void (*on_answer)(void *context, const struct uet_arrival *arrival),
		    void *context)
{
	struct uet_arrival *arrivals;
	eventfd_t rings;
	size_t count;

	if (is_polled(rail))
		fi_cq_read(rail->endpoint.cq, nullptr, 0);
	pthread_mutex_lock(&rail->lock);
	arrivals = rail->arrivals;
	count = rail->arrival_count;
	rail->arrivals = nullptr;
	rail->arrival_count = rail->arrival_room = 0;
	if (count)
		eventfd_read(rail->bell_fd, &rings);
	pthread_mutex_unlock(&rail->lock);

	for (size_t i = 0; i < count; i++) {
		if (arrivals[i].probe.kind != UET_PROBE_ANSWER)
			uet_respond(rail, &arrivals[i]);
		else if (on_answer)
			on_answer(context, &arrivals[i]);
	}
	free(arrivals);
}
