/* SPDX-License-Identifier: BSD-2-Clause */
/* Meeting through PMIx. There is no fence, so that a rank that never starts holds up no other. */
#include "common/iface.h"
#include "tools/check/meeting.h"
#include "tools/command.h"
#include "tools/output.h"

#include <stdlib.h>

#ifdef HAVE_PMIX
#include <pmix.h>
#include <sys/random.h>

#define INVITATION_KEY "uet.check.leader"
#define RETRY_NS (50 * UET_MS)

static void must(pmix_status_t status, const char *call)
{
	if (status != PMIX_SUCCESS)
		uet_die("%s failed: %s", call, PMIx_Error_string(status));
}

/* A string or a count as JSON; NULL if the launcher has none. */
static json_t *get(pmix_proc_t process, pmix_rank_t rank, const char *key, uint64_t timeout_ns)
{
	int seconds = (int)howmany(timeout_ns, UET_SECOND);
	pmix_value_t *value;
	pmix_info_t timeout;
	json_t *result;

	process.rank = rank;
	PMIX_INFO_LOAD(&timeout, PMIX_TIMEOUT, &seconds, PMIX_INT);
	if (PMIx_Get(&process, key, &timeout, 1, &value) != PMIX_SUCCESS)
		return nullptr;
	result = value->type == PMIX_STRING ? uet_json_name(value->data.string)
					    : json_integer(value->data.uint32);
	PMIX_VALUE_RELEASE(value);
	return result;
}

static int listen_anywhere(uint16_t *port)
{
	union uet_sockaddr name = { .v6.sin6_family = AF_INET6 };
	socklen_t len = sizeof(name);
	int fd = uet_listen(&name.any, len);

	if (fd < 0) {
		name.any.sa_family = AF_INET;
		fd = uet_listen(&name.any, len);
	}
	if (fd < 0 || getsockname(fd, &name.any, &len))
		uet_die("cannot listen for the other hosts: %m");
	*port = ntohs(name.v4.sin_port);
	return fd;
}

/* Our name comes first: it usually leads over the management network, not the one under test. */
static json_t *own_addresses(void)
{
	json_t *addresses = json_pack("[o]", uet_host_name());
	struct uet_iface *ifaces = nullptr;
	int count = uet_iface_list(nullptr, &ifaces);

	for (int i = 0; i < count; i++)
		json_array_append_new(
			addresses,
			json_string(
				uet_addr_format(&(struct uet_addr){ .ip = ifaces[i].ip }).text));
	free(ifaces);
	return addresses;
}

static void invite(struct uet_meeting *meeting)
{
	pmix_value_t value = { .type = PMIX_STRING };
	json_t *invitation;
	uint16_t port;

	if (getentropy(&meeting->ticket, sizeof(meeting->ticket)))
		uet_die("getentropy failed: %m");
	meeting->fd = listen_anywhere(&port);
	invitation = json_pack("{so ss sI}", "hosts", own_addresses(), "port",
			       uet_format("%u", port).text, "ticket", (json_int_t)meeting->ticket);
	value.data.string = json_dumps(invitation, JSON_COMPACT);
	must(PMIx_Put(PMIX_GLOBAL, INVITATION_KEY, &value), "PMIx_Put");
	must(PMIx_Commit(), "PMIx_Commit");
	free(value.data.string);
	json_decref(invitation);
}

static void accept_invitation(struct uet_meeting *meeting, pmix_proc_t self, uint64_t timeout_ns)
{
	uint64_t end_ns = uet_monotonic_ns() + timeout_ns;
	json_t *text, *invitation;

	while (!(text = get(self, 0, INVITATION_KEY, timeout_ns))) {
		if (uet_monotonic_ns() > end_ns)
			uet_die("rank 0 did not start within %s (--timeout)",
				uet_format_ns((double)timeout_ns).text);
		uet_sleep_ns(RETRY_NS);
	}
	invitation = json_loads(json_string_value(text), 0, nullptr);
	meeting->ticket = uet_json_count(invitation, "ticket");
	meeting->fd = uet_call_leader(json_object_get(invitation, "hosts"),
				      uet_json_text(invitation, "port"), timeout_ns);
	json_decref(invitation);
	json_decref(text);
}

static void leave_launcher(void)
{
	PMIx_Finalize(nullptr, 0);
}

struct uet_meeting uet_meet_through_launcher(uint64_t timeout_ns)
{
	struct uet_meeting meeting = { .launched = true, .names = json_array() };
	json_int_t ranks;
	pmix_proc_t self;
	json_t *size;

	if (!getenv("PMIX_NAMESPACE"))
		uet_die("start one check on each host: with mpirun or srun --mpi=pmix, or by hand "
			"with --rendezvous and --hosts");
	must(PMIx_Init(&self, nullptr, 0), "PMIx_Init");
	atexit(leave_launcher);
	size = get(self, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, timeout_ns);
	ranks = json_integer_value(size);
	json_decref(size);
	if (ranks < 2 || ranks > UET_HOSTS_MAX)
		uet_die("a check takes 2 to %d ranks, one on each host, not %lld", UET_HOSTS_MAX,
			ranks);
	meeting.leads = self.rank == 0;
	if (!meeting.leads) {
		accept_invitation(&meeting, self, timeout_ns);
		return meeting;
	}
	invite(&meeting);
	for (pmix_rank_t rank = 0; rank < ranks; rank++)
		json_array_append_new(meeting.names, get(self, rank, PMIX_HOSTNAME, timeout_ns)
							     ?: json_string(""));
	return meeting;
}
#else
struct uet_meeting uet_meet_through_launcher(uint64_t timeout_ns)
{
	uet_die("this uet was built without PMIx; give --rendezvous and --hosts");
}
#endif
