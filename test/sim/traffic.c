/* SPDX-License-Identifier: BSD-2-Clause */
/* Builds a scenario's fabric, runs its traffic, and measures it. */
#include "prov/engine/state.h"
#include "test/sim/app.h"
#include "test/sim/scenario.h"

#define PATIENCE_NS (600 * UET_SECOND)
#define TRACED_FLOWS 16
#define TRACE_SAMPLES 400
#define SOCKET_TRAIN_BYTES 65000
#define SOCKET_JITTER_NS (100 * UET_US)

struct transfer {
	struct sim_host *from, *to;
	size_t job;
	uint64_t bytes;
	uint64_t took_ns; /* 0 until it has completed */
};

struct process {
	struct uet_timer wake;
	struct run *run;
	uint64_t received_bytes, progressed_ns;
};

struct run {
	const struct scenario *scenario;
	struct sim *sim;
	struct process *processes; /* one for each host */
	struct transfer *transfers;
	size_t count, completed;
	uint64_t start_ns, ideal_ns, stall_ns;
	double first_share;
	struct uet_timer fault, sampler;
	FILE *trace;
};

/* Neither the settings' look-up nor the simulator's hook carries a pointer. */
static struct run *running;
static const char *host_cc;

static const char *setting(const char *name)
{
	if (!strcmp(name, "CC"))
		return host_cc;
	if (!strcmp(name, "PATHS"))
		return running->scenario->paths;
	return strcmp(name, "DSCP") ? nullptr : running->scenario->dscp;
}

static uint64_t time_ns(uint64_t bytes, uint64_t mbits_per_s)
{
	return bytes * 8 * UET_US / mbits_per_s;
}

static struct sim_link link_of(const struct scenario *scenario)
{
	return (struct sim_link){
		.mbits_per_s = scenario->rate,
		.claimed_mbits_per_s = scenario->claimed_rate,
		.delay_ns = MAX(scenario->latency_ns, 1),
		.hop_ns = scenario->latency_ns,
		.mark_from_ns = time_ns(scenario->mark_from_bytes, scenario->rate),
		.mark_after_ns = time_ns(scenario->mark_to_bytes, scenario->rate),
		.drop_after_ns = time_ns(scenario->queue_bytes, scenario->rate),
		.trims = scenario->trim,
		.last_hop_unmarked = !scenario->last_hop_marks,
		.loss = (double)scenario->loss_ppm / 1e6,
		.mtu = scenario->mtu,
		.path_mtu = scenario->path_mtu,
		.leaves = scenario->leaves,
		.hosts_per_leaf = scenario->hosts_per_leaf,
		.spines = scenario->spines,
		.train_bytes = scenario->sockets ? SOCKET_TRAIN_BYTES : 0,
		.host_jitter_ns = scenario->sockets ? SOCKET_JITTER_NS : 0,
		.rx_capacity = scenario->buffer_bytes,
	};
}

static void shape_trunk(const struct scenario *scenario, struct sim_trunk *trunk, bool slow)
{
	uint64_t mbits_per_s = slow ? scenario->slow_rate : scenario->spine_rate ?: scenario->rate;
	double scale = (double)scenario->rate / (double)mbits_per_s;

	if (slow && scenario->slow_queue_bytes && scenario->queue_bytes)
		scale *= (double)scenario->slow_queue_bytes / (double)scenario->queue_bytes;
	trunk->up.mbits_per_s = trunk->down.mbits_per_s = mbits_per_s;
	trunk->up.queue_scale = trunk->down.queue_scale = scale;
}

static void toggle_fault(struct uet_timer *timer, uint64_t now_ns)
{
	struct run *run = uet_container_of(timer, struct run, fault);
	const struct scenario *scenario = run->scenario;
	bool dead = !scenario->dead_until_ns || now_ns < run->start_ns + scenario->dead_until_ns;

	for (size_t leaf = 0; leaf < scenario->leaves; leaf++)
		for (size_t spine = 0; spine < scenario->dead_spines; spine++)
			sim_trunk(run->sim, leaf, spine)->up.dead = dead;
	if (dead && scenario->dead_until_ns)
		uet_timer_set(&run->sim->in_transit, timer,
			      run->start_ns + scenario->dead_until_ns);
}

/* A host with noise takes a while to notice that it has work. */
static void schedule(struct sim_host *host)
{
	struct sim *sim = host->sim;
	struct uet_timer *wake = &running->processes[host->index].wake;
	uint64_t noise_ns = running->scenario->noise_ns;
	uint64_t due_ns = uet_list_empty(&host->inbox) ? uet_engine_deadline_ns(host->engine) : 0;

	due_ns = MAX(due_ns, sim->now_ns);
	if (due_ns != UET_NEVER && due_ns + noise_ns < wake->due_ns)
		uet_timer_set(&sim->in_transit, wake,
			      due_ns + uet_random_next(&sim->random) % (noise_ns + 1));
}

/* Of the bytes sent so far, those of the first job's hosts. */
static double first_job_share(const struct run *run)
{
	double first = 0, all = 0;

	for (size_t i = 0; i < run->count; i++) {
		double bytes = (double)run->transfers[i].from->counters->tx_bytes;

		first += run->transfers[i].job ? 0 : bytes;
		all += bytes;
	}
	return first / all;
}

static void on_wake(struct uet_timer *timer, uint64_t now_ns)
{
	struct process *process = uet_container_of(timer, struct process, wake);
	struct run *run = process->run;
	struct sim_host *host = &run->sim->hosts[process - run->processes];

	do
		uet_engine_poll(host->engine);
	while (!uet_list_empty(&host->inbox) || !uet_engine_deadline_ns(host->engine));
	if (host->counters->rx_bytes > process->received_bytes) {
		run->stall_ns = MAX(run->stall_ns, now_ns - process->progressed_ns);
		process->received_bytes = host->counters->rx_bytes;
		process->progressed_ns = now_ns;
	}
	while (host->rx.count)
		if (app_wait(run->sim, &host->rx).err)
			scenario_refuse("[%s]: host %zu lost a sender", run->scenario->name,
					host->index);
	while (host->tx.count) {
		struct uet_completion completion = app_wait(run->sim, &host->tx);
		struct transfer *transfer = completion.entry.op_context;

		if (completion.err)
			scenario_refuse("[%s]: host %zu could not reach its peer",
					run->scenario->name, host->index);
		transfer->took_ns = now_ns - run->start_ns;
		if (!run->completed++)
			run->first_share = first_job_share(run);
	}
	schedule(host);
}

static void sample_windows(struct uet_timer *timer, uint64_t now_ns)
{
	struct run *run = uet_container_of(timer, struct run, sampler);

	for (size_t i = 0; i < run->count; i += howmany(run->count, TRACED_FLOWS)) {
		const struct transfer *transfer = &run->transfers[i];
		struct uet_contact *contact =
			uet_engine_contact(transfer->from->engine, &transfer->to->addr);

		require(contact);
		if (!transfer->took_ns)
			fprintf(run->trace, "window %.3f %u %zu\n",
				(double)(now_ns - run->start_ns) / UET_US,
				uet_flow_window_bytes(&contact->peer.flow), i);
	}
	uet_timer_set(&run->sim->in_transit, timer, now_ns + 1 + run->ideal_ns / TRACE_SAMPLES);
}

static void add_transfer(struct run *run, size_t job, size_t from, size_t to)
{
	if (from == to)
		return;
	run->transfers = reallocarray(run->transfers, run->count + 1, sizeof(*run->transfers));
	require(run->transfers);
	run->transfers[run->count++] = (struct transfer){ .from = &run->sim->hosts[from],
							  .to = &run->sim->hosts[to],
							  .job = job,
							  .bytes = run->scenario->jobs[job].bytes };
}

/* Each slot of a leaf sends to the same slot of another leaf, and no two slots to the same leaf. */
static size_t permuted(const struct scenario *scenario, size_t host)
{
	size_t leaf = host / scenario->hosts_per_leaf, slot = host % scenario->hosts_per_leaf;
	size_t distance = scenario->leaves > 1 ? 1 + slot % (scenario->leaves - 1) : 0;
	size_t other = leaf + distance;

	if (other >= scenario->leaves)
		other -= scenario->leaves;
	return other * scenario->hosts_per_leaf + slot;
}

static void plan_job(struct run *run, size_t index, size_t hosts)
{
	const struct job *job = &run->scenario->jobs[index];

	for (size_t from = job->first; from <= MIN(job->last, hosts - 1); from += job->step) {
		if (job->pattern == TO_ONE)
			add_transfer(run, index, from, job->receiver);
		else if (job->pattern == TO_PERMUTED)
			add_transfer(run, index, from, permuted(run->scenario, from));
		else
			for (size_t k = 1; k < hosts; k++)
				add_transfer(run, index, from, (from + k) % hosts);
	}
}

static const char *cc_of(const struct run *run, const struct sim_host *host)
{
	for (size_t i = 0; i < run->count; i++)
		if (run->transfers[i].from == host &&
		    *run->scenario->jobs[run->transfers[i].job].cc)
			return run->scenario->jobs[run->transfers[i].job].cc;
	return run->scenario->cc;
}

static void build(struct run *run)
{
	const struct scenario *scenario = run->scenario;
	size_t hosts = scenario->leaves * scenario->hosts_per_leaf;

	for (size_t leaf = 0; leaf < scenario->leaves; leaf++)
		for (size_t spine = 0; spine < scenario->spines; spine++)
			shape_trunk(scenario, sim_trunk(run->sim, leaf, spine),
				    !leaf && spine < scenario->slow_links);
	for (size_t job = 0; job < scenario->job_count; job++)
		plan_job(run, job, hosts);
	if (!run->count)
		scenario_refuse("[%s]: no host sends to another", scenario->name);

	run->processes = calloc(hosts, sizeof(*run->processes));
	require(run->processes);
	for (size_t i = 0; i < hosts; i++) {
		struct sim_host *host = sim_add_host(run->sim);

		host_cc = cc_of(run, host);
		uet_settings_fini(&host->settings);
		if (uet_settings_load(&host->settings, setting))
			scenario_refuse("[%s] has a bad setting", scenario->name);
		sim_open(host, &(struct sim_endpoint){ .msg_order = FI_ORDER_SAS });
		run->processes[i] = (struct process){ .run = run, .progressed_ns = run->start_ns };
		uet_timer_init(&run->processes[i].wake, on_wake);
	}
}

/* The time that the busiest host link or leaf's trunks need, and one round trip. */
static uint64_t ideal_ns(const struct run *run)
{
	const struct scenario *scenario = run->scenario;
	struct sim *sim = run->sim;
	size_t room = uet_engine_datagram_max(&sim->hosts->settings, &sim->hosts->addr.ip,
					      MIN(scenario->path_mtu ?: UINT16_MAX, scenario->mtu));
	size_t payload = room - room % UET_PAYLOAD_STEP;
	size_t headers = UET_REQUEST_HEADER_BYTES + SIM_FRAMING_BYTES;
	struct load {
		uint64_t host_out, host_in, leaf_out, leaf_in;
	} *loads = calloc(sim->host_count, sizeof(*loads));
	uint64_t longest_ns = 0;

	require(loads);
	for (const struct transfer *t = run->transfers; t < run->transfers + run->count; t++) {
		size_t from = t->from->index / scenario->hosts_per_leaf;
		size_t to = t->to->index / scenario->hosts_per_leaf;
		uint64_t bytes = t->bytes + howmany(t->bytes, payload) * headers;

		loads[t->from->index].host_out += bytes;
		loads[t->to->index].host_in += bytes;
		loads[from].leaf_out += from == to ? 0 : bytes;
		loads[to].leaf_in += from == to ? 0 : bytes;
	}
	for (size_t i = 0; i < sim->host_count; i++)
		longest_ns = MAX(longest_ns,
				 time_ns(MAX(loads[i].host_out, loads[i].host_in), scenario->rate));
	for (size_t leaf = 0; leaf < scenario->leaves; leaf++) {
		bool for_good = !scenario->dead_from_ns && !scenario->dead_until_ns;
		uint64_t mbits_per_s = 0;

		for (size_t i = for_good ? scenario->dead_spines : 0; i < scenario->spines; i++)
			mbits_per_s += sim_trunk(sim, leaf, i)->up.mbits_per_s;
		longest_ns = MAX(longest_ns, time_ns(MAX(loads[leaf].leaf_out, loads[leaf].leaf_in),
						     MAX(mbits_per_s, 1)));
	}
	free(loads);
	return longest_ns + 8 * scenario->latency_ns +
	       4 * time_ns(payload + 2 * headers, scenario->rate);
}

/* All transfers share one buffer; the property tests are what check the bytes. */
static void post(struct run *run, void *buffer)
{
	for (size_t i = 0; i < run->count; i++) {
		struct transfer *transfer = &run->transfers[i];
		struct uet_tx_op op = { .kind = UET_OP_TSEND,
					.to = &transfer->to->addr,
					.iov = &(struct iovec){ buffer, transfer->bytes },
					.iov_count = 1,
					.flags = FI_COMPLETION | FI_TRANSMIT_COMPLETE,
					.tag = i,
					.context = transfer };

		app_recv(transfer->to, nullptr, i, buffer, transfer->bytes);
		require(!uet_engine_post_tx(transfer->from->engine, &op));
		schedule(transfer->from);
	}
}

static int by_completion(const void *left, const void *right)
{
	const struct transfer *a = left, *b = right;

	return (a->took_ns > b->took_ns) - (a->took_ns < b->took_ns);
}

static void measure(struct run *run, double measures[MEASURE_COUNT])
{
	double rates = 0, squares = 0, resent = 0, sent = 0;

	qsort(run->transfers, run->count, sizeof(*run->transfers), by_completion);
	for (size_t i = 0; i < run->count; i++) {
		double took_us = (double)run->transfers[i].took_ns / UET_US;
		double rate = (double)run->transfers[i].bytes / took_us;

		rates += rate;
		squares += rate * rate;
		if (i <= run->count / 2)
			measures[MEASURE_median_us] = took_us;
		measures[MEASURE_last_us] = took_us;
		if (run->trace)
			fprintf(run->trace, "done %.3f %zu\n", took_us, i + 1);
	}
	for (size_t i = 0; i < run->sim->host_count; i++) {
		resent += (double)run->sim->hosts[i].counters->retransmits;
		sent += (double)run->sim->hosts[i].counters->tx_rod_packets;
	}
	measures[MEASURE_ideal_us] = (double)run->ideal_ns / UET_US;
	measures[MEASURE_ratio] = measures[MEASURE_last_us] / measures[MEASURE_ideal_us];
	measures[MEASURE_resent_pct] = 100 * resent / (sent - resent);
	measures[MEASURE_jain] = rates * rates / ((double)run->count * squares);
	measures[MEASURE_share_pct] = 100 * run->first_share;
	measures[MEASURE_stall_us] = (double)run->stall_ns / UET_US;
}

static void run_to_completion(struct run *run)
{
	struct sim *sim = run->sim;

	uet_timer_init(&run->fault, toggle_fault);
	uet_timer_init(&run->sampler, sample_windows);
	uet_timer_set(&sim->in_transit, &run->fault, run->start_ns + run->scenario->dead_from_ns);
	if (run->trace)
		uet_timer_set(&sim->in_transit, &run->sampler, run->start_ns);
	while (run->completed < run->count) {
		sim->now_ns = MAX(sim->now_ns, uet_timers_next_ns(&sim->in_transit));
		if (sim->now_ns - run->start_ns > PATIENCE_NS)
			scenario_refuse("[%s]: %zu transfers did not finish", run->scenario->name,
					run->count - run->completed);
		uet_timers_run(&sim->in_transit, sim->now_ns);
	}
	uet_timer_cancel(&sim->in_transit, &run->fault);
	uet_timer_cancel(&sim->in_transit, &run->sampler);
	for (size_t i = 0; i < sim->host_count; i++)
		uet_timer_cancel(&sim->in_transit, &run->processes[i].wake);
}

void scenario_run(const struct scenario *scenario, uint64_t seed, FILE *trace,
		  double measures[MEASURE_COUNT])
{
	struct sim_link link = link_of(scenario);
	struct run run = { .scenario = scenario, .sim = sim_create(seed, &link), .trace = trace };
	uint64_t longest = 1;
	void *buffer;

	for (size_t i = 0; i < scenario->job_count; i++)
		longest = MAX(longest, scenario->jobs[i].bytes);
	buffer = calloc(1, longest);
	require(buffer);
	running = &run;
	run.start_ns = run.sim->now_ns;
	run.sim->on_delivery = schedule;
	build(&run);
	run.ideal_ns = ideal_ns(&run);
	post(&run, buffer);
	run_to_completion(&run);
	measure(&run, measures);

	sim_destroy(run.sim);
	running = nullptr;
	free(run.processes);
	free(run.transfers);
	free(buffer);
}
