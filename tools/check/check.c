/* SPDX-License-Identifier: BSD-2-Clause */
/* uet check: the acceptance test. Every host runs an agent, and one of them the leader too. */
#include "tools/check/agent.h"
#include "tools/check/report.h"
#include "tools/check/rounds.h"
#include "tools/command.h"
#include "tools/output.h"

#include <stdlib.h>
#include <unistd.h>

#define DAY_NS (86400 * UET_SECOND)

struct check {
	const char *rendezvous, *hosts;
	const char *json_path, *html_path, *baseline_path;
	uint64_t timeout_ns, for_ns;
	struct uet_plan plan;
	json_t *baseline;
};

static json_t *run_pass(struct check *check, struct uet_roster *roster)
{
	json_t *report = uet_run_rounds(roster, &check->plan);

	uet_blame(report);
	if (check->baseline)
		uet_baseline_compare(check->baseline, check->baseline_path, report);
	return report;
}

static void publish(const struct check *check, const json_t *report)
{
	bool for_people = !uet_is_stdout(check->json_path) && !uet_is_stdout(check->html_path);

	if (for_people && check->plan.gentle) {
		printf("%s ", uet_json_text(report, "started"));
		uet_show_verdict(report);
	} else if (for_people) {
		uet_show_report(report);
	}
	uet_write_json(check->json_path, report);
	uet_write_html(check->html_path, report);
}

/* Returns the last whole pass, or NULL if there was none. */
static json_t *run_passes(struct check *check, struct uet_roster *roster)
{
	uint64_t end_ns = check->for_ns ? uet_monotonic_ns() + check->for_ns : UET_NEVER;
	json_t *last = nullptr;

	if (check->plan.gentle)
		uet_catch_interrupts();
	do {
		json_t *report = run_pass(check, roster);

		if (uet_interrupted()) {
			json_decref(report);
			break;
		}
		publish(check, report);
		json_decref(last);
		last = report;
	} while (check->plan.gentle && uet_monotonic_ns() < end_ns &&
		 json_array_size(json_object_get(last, "pairs")));
	return last;
}

static void vet_baseline(const struct check *check, const struct uet_roster *roster)
{
	json_t *names = json_array();

	for (size_t i = 0; i < roster->count; i++)
		json_array_append(names, roster->members[i].name);
	uet_baseline_must_concern(check->baseline, check->baseline_path, names);
	json_decref(names);
}

static int status_of(const json_t *report)
{
	if (!report)
		return UET_EXIT_FAILED;
	return uet_json_is(report, "verdict", "healthy") ? UET_EXIT_OK : UET_EXIT_DEGRADED;
}

static void *run_own_agent(void *argument)
{
	struct uet_agent *agent = argument;

	uet_agent_run(agent);
	uet_channel_close(&agent->channel);
	return nullptr;
}

static int lead(struct check *check, const struct uet_meeting *meeting, struct uet_agent *agent)
{
	struct uet_roster roster;
	pthread_t own_agent;
	int ends[2], status;
	json_t *report;

	uet_file_check_both(check->json_path, check->html_path);
	if (check->baseline_path)
		check->baseline = uet_baseline_load(check->baseline_path);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		uet_die("socketpair failed: %m");
	agent->channel = uet_channel_open(ends[0], check->timeout_ns);
	if (pthread_create(&own_agent, nullptr, run_own_agent, agent))
		uet_die("cannot start a thread");

	uet_roster_gather(&roster, meeting, ends[1], check->timeout_ns);
	close(meeting->fd);
	if (check->baseline)
		vet_baseline(check, &roster);
	report = run_passes(check, &roster);
	status = status_of(report);
	uet_roster_dismiss(&roster, status,
			   report ? uet_json_text(report, "summary")
				  : "The leader was interrupted");
	pthread_join(own_agent, nullptr);
	json_decref(report);
	json_decref(check->baseline);
	return status;
}

static int follow(const struct check *check, const struct uet_meeting *meeting,
		  struct uet_agent *agent)
{
	agent->channel = uet_channel_open(meeting->fd, check->timeout_ns);
	uet_agent_run(agent);
	if (!agent->verdict)
		uet_die("the leader went away or gave this host up; see what it wrote");
	/* A launcher ends the job at the first failure, so only the leader's status may be one. */
	if (meeting->launched)
		return UET_EXIT_OK;
	uet_print(stderr, UET_PLAIN, "%s.\n", uet_json_text(agent->verdict, "summary"));
	return (int)uet_json_count(agent->verdict, "status");
}

static void read_options(const struct uet_command *command, struct check *check, int argc,
			 char **argv)
{
	const struct uet_option options[] = {
		{ "rendezvous", "HOST[:PORT]", "with no launcher, meet at this host, which leads",
		  .text = &check->rendezvous },
		{ "hosts", "N|NAME,...", "how many hosts meet there, or their names",
		  .text = &check->hosts },
		{ "timeout", "TIME", "give up on a host that is silent for so long (20s)",
		  .ns = &check->timeout_ns, .least = UET_SECOND, .most = DAY_NS },
		{ "rounds", "N", "have each host measure N others (all, up to 32 hosts)",
		  .count = &check->plan.rounds, .least = 1, .most = UET_HOSTS_MAX },
		{ "watch", nullptr, "keep probing for loss at a low rate, beside running jobs",
		  .flag = &check->plan.gentle },
		{ "for", "TIME", "end the watch after so long (at an interrupt)",
		  .ns = &check->for_ns, .least = UET_MS, .most = 365 * DAY_NS },
		{ "baseline", "FILE", "hold this run against an earlier one's --json",
		  .text = &check->baseline_path },
		{ "html", "FILE", "write a page with the heat map and the plots",
		  .text = &check->html_path },
		UET_JSON_OPTION(&check->json_path),
		{},
	};

	uet_parse_options(command, options, nullptr, argc, argv);
	if (!check->rendezvous != !check->hosts)
		uet_die("--rendezvous and --hosts go together");
	if (check->for_ns && !check->plan.gentle)
		uet_die("--for needs --watch");
}

static int run(const struct uet_command *command, int argc, char **argv)
{
	struct check check = { .timeout_ns = 20 * UET_SECOND };
	/* Too large for a stack, and the provider's thread uses it until exit. */
	static struct uet_agent agent;
	struct uet_meeting meeting;
	int status;

	read_options(command, &check, argc, argv);
	/* mpirun gives its ranks a terminal, even when its own output goes to a file. */
	if (!check.rendezvous)
		setenv("TERM", "dumb", 1);
	uet_allow_many_files();
	uet_agent_open(&agent);
	meeting = check.rendezvous ? uet_meet_at(check.rendezvous, check.hosts, check.timeout_ns)
				   : uet_meet_through_launcher(check.timeout_ns);
	agent.ticket = meeting.ticket;
	status = meeting.leads ? lead(&check, &meeting, &agent) : follow(&check, &meeting, &agent);
	uet_agent_close(&agent);
	json_decref(meeting.names);
	return status;
}

const struct uet_command uet_check_command = {
	.name = "check",
	.summary = "test every path between hosts, and name the bad link or NIC",
	.description =
		"Measures the rate, loss and round trip of each path between hosts, on every "
		"rail,\n"
		"and names the link, NIC or host behind the bad ones. Start one on each host:\n"
		"\n"
		"  mpirun --map-by ppr:1:node uet check\n"
		"  srun --mpi=pmix --ntasks-per-node=1 uet check\n"
		"  uet check --rendezvous node1 --hosts 4\n"
		"\n"
		"FI_UET_IFACE chooses the rails. The exit status is 0 for healthy, 1 for "
		"degraded,\n"
		"and 2 if the check could not run.\n",
	.run = run,
};
