/* SPDX-License-Identifier: BSD-2-Clause */
/* The live memory's life, its table of peers, and the samples. */
#include "common/fd.h"
#include "prov/engine/state.h"
#include "prov/pds/initiator.h"
#include "prov/ses/send.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define SAMPLE_NS (100 * UET_MS)

static int open_file(void)
{
	struct rlimit limit;
	int fd;

	/* Growing a file beyond this limit raises a signal. */
	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < sizeof(struct uet_live))
		return -1;
	fd = uet_fd_adopt(memfd_create(UET_LIVE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING));
	/* With its size sealed, no reader can make our next write fault. */
	if (fd >= 0 && !fchmod(fd, S_IRUSR | S_IWUSR) && !ftruncate(fd, sizeof(struct uet_live)) &&
	    !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return fd;
	uet_fd_close(fd);
	return -1;
}

static void copy_first_set(char text[UET_LIVE_TEXT_BYTES], const char *const *variables)
{
	for (; *variables && !*text; variables++)
		(void)snprintf(text, UET_LIVE_TEXT_BYTES, "%s", getenv(*variables) ?: "");
}

static void introduce(struct uet_live_head *head, const struct uet_engine *engine)
{
	static const char *const jobs[] = { "SLURM_JOB_ID",	   "PBS_JOBID",	     "LSB_JOBID",
					    "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE", nullptr };
	/* The innermost launcher first. */
	static const char *const ranks[] = { "RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID",
					     nullptr };

	copy_first_set(head->job, jobs);
	copy_first_set(head->rank, ranks);
	(void)snprintf(head->backend, sizeof(head->backend), "%s", engine->net->name ?: "");
	head->self = (struct uet_addr){ .ip = engine->ses.self.ip, .port = engine->ses.self.port };
	head->peer_count = 1;
	head->layout = UET_LIVE_LAYOUT;
	strcpy(head->version, PACKAGE_VERSION);
}

/* Operations read no clock, so one's wait is timed from the first sample that finds it oldest. */
static uint64_t note_waiting(uint64_t *seen_ns, uint64_t since_ns, uint64_t now_ns)
{
	if (!*seen_ns)
		*seen_ns = now_ns;
	return since_ns ? MIN(since_ns, *seen_ns) : *seen_ns;
}

static uint64_t waiting_since_ns(struct uet_peer *peer, uint64_t now_ns)
{
	struct uet_wait *wait = uet_list_first(&peer->waits, struct uet_wait, link);
	uint64_t since_ns = wait ? note_waiting(&wait->seen_ns, 0, now_ns) : 0;

	for (size_t mode = 0; mode < UET_MODES; mode++) {
		const struct uet_initiator *initiator = peer->flow.initiators[mode];
		struct uet_message *message;

		if (!initiator)
			continue;
		message = uet_list_first(&initiator->unacked, struct uet_message, link)
				  ?: uet_list_first(&initiator->queued, struct uet_message, link);
		if (message)
			since_ns = note_waiting(&uet_send_of(message)->seen_ns, since_ns, now_ns);
	}
	return since_ns;
}

static void sample_contact(struct uet_live *live, struct uet_contact *contact, uint64_t now_ns,
			   uint64_t *others_since_ns)
{
	const struct uet_flow *flow = &contact->peer.flow;
	uint64_t since_ns = waiting_since_ns(&contact->peer, now_ns);

	if (flow->live == live->peers) {
		if (since_ns)
			*others_since_ns = note_waiting(&since_ns, *others_since_ns, now_ns);
		return;
	}
	flow->live->window_bytes = uet_flow_window_bytes(flow);
	flow->live->inflight_bytes = flow->inflight_bytes;
	flow->live->rtt_ns = flow->cc.rtt.smooth_ns;
	flow->live->waiting_since_ns = since_ns;
}

static void sample(struct uet_timer *timer, uint64_t now_ns)
{
	struct uet_engine *engine = uet_container_of(timer, struct uet_engine, watch.timer);
	struct uet_live *live = engine->watch.live;
	uint64_t others_since_ns = 0;

	for (size_t i = 0; i <= engine->contacts.mask; i++)
		uet_list_for_each (contact, &engine->contacts.buckets[i], struct uet_contact,
				   node.link)
			sample_contact(live, contact, now_ns, &others_since_ns);
	live->peers->waiting_since_ns = others_since_ns;
	engine->watch.still = true;
	/* One sample more shows what the rest of this poll does. */
	if (memcmp(&live->head.counters, &engine->counters, sizeof(engine->counters)) != 0)
		uet_watch_schedule(&engine->watch);
	live->head.counters = engine->counters;
}

void uet_watch_schedule(struct uet_watch *watch)
{
	struct uet_engine *engine = uet_container_of(watch, struct uet_engine, watch);

	watch->still = false;
	uet_timer_set(&engine->timers, &watch->timer, engine->ses.now_ns + SAMPLE_NS);
}

int uet_watch_init(struct uet_engine *engine, bool visible)
{
	struct uet_watch *watch = &engine->watch;
	void *memory;

	/* A job is worth more than the view of it, so it goes on unseen without a descriptor. */
	watch->fd = visible ? open_file() : -1;
	memory = mmap(nullptr, sizeof(struct uet_live), PROT_READ | PROT_WRITE,
		      watch->fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, watch->fd, 0);
	if (memory == MAP_FAILED)
		return -ENOMEM;
	(void)madvise(memory, sizeof(struct uet_live), MADV_NOHUGEPAGE);
	watch->live = memory;
	watch->still = watch->fd >= 0;
	uet_timer_init(&watch->timer, sample);
	introduce(&watch->live->head, engine);
	return 0;
}

void uet_watch_fini(struct uet_watch *watch)
{
	if (!watch->live)
		return;
	munmap(watch->live, sizeof(struct uet_live));
	uet_fd_close(watch->fd);
}

void uet_watch_add_contact(struct uet_watch *watch, struct uet_contact *contact)
{
	struct uet_flow *flow = &contact->peer.flow;
	struct uet_live *live = watch->live;
	size_t index = 1;

	flow->live = live->peers;
	if (watch->taken_count == UET_LIVE_PEERS - 1)
		return;
	while (watch->taken[index])
		index++;
	watch->taken[index] = true;
	watch->taken_count++;
	flow->live = &live->peers[index];
	flow->live->addr = (struct uet_addr){ .ip = flow->addr.ip, .port = flow->addr.port };
	live->head.peer_count = MAX(live->head.peer_count, index + 1);
}

void uet_watch_remove_contact(struct uet_watch *watch, struct uet_contact *contact)
{
	const struct uet_flow *flow = &contact->peer.flow;
	size_t index = flow->live - watch->live->peers;

	if (!index)
		return;
	watch->taken[index] = false;
	watch->taken_count--;
	memset(flow->live, 0,
	       offsetof(struct uet_live_peer, paths) +
		       flow->pds->paths * sizeof(struct uet_live_path));
}
