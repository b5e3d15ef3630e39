/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Two real engines in the simulator. The input is a script: it posts operations, lets time pass,
 * and drops, repeats, alters or invents packets. With a key it has the key too, so that its packets
 * get past the tag. Each buffer is freed when its operation completes, so any later touch is seen.
 */
#include "test/fuzz/fuzz.h"
#include "test/sim/app.h"
#include "test/sim/keys.h"

#define REGION_BYTES 3000
#define REGION_KEY 7
#define KEPT_PACKETS 8
#define EDITS_MAX 8
/* A script can make packets that answer each other for ever. */
#define STEPS_MAX 3000

enum option {
	KEYED = 1 << 0,
	CRC = 1 << 1,
	ORDERED = 1 << 2,
	DATAGRAM = 1 << 3,
	CHOSEN_PORT = 1 << 4,
	NEAR_WRAP = 1 << 5,
};

struct buffer {
	struct uet_list link;
	size_t len;
	uint8_t *bytes;
};

struct seen {
	struct sim_host *from, *to;
	struct spy_text text;
};

struct run {
	const uint8_t *script, *end;
	struct sim *sim;
	struct uet_tss *spy; /* NULL without a key */
	struct sim_endpoint endpoint;
	struct uet_region regions[2];
	struct uet_list buffers;
	struct seen seen[KEPT_PACKETS];
	size_t seen_count, steps;
	uint8_t meddling; /* a bit for each of the next packets */
};

static uint8_t next(struct run *run)
{
	return run->script < run->end ? *run->script++ : 0;
}

static struct sim_host *other(struct sim_host *host)
{
	return &host->sim->hosts[!host->index];
}

static void send_edited(struct run *run, const struct seen *seen)
{
	struct spy_text text;

	text.len = seen->text.len;
	memcpy(text.bytes, seen->text.bytes, text.len);
	for (size_t edits = next(run) % EDITS_MAX; edits; edits--) {
		size_t at = next(run);
		uint8_t change = next(run);

		if (at == UINT8_MAX)
			text.len -= MIN(text.len, (size_t)change * change / 16);
		else if (text.len)
			text.bytes[at % text.len] += change;
	}
	if (run->spy)
		spy_send(run->spy, seen->from, seen->to, &text);
	else
		sim_inject(seen->from, seen->to, text.bytes, text.len);
}

static bool meddle(struct sim *sim, const struct sim_packet *raw, const struct uet_packet *packet)
{
	struct run *run = sim->filter_state;
	struct seen *seen = &run->seen[run->seen_count++ % KEPT_PACKETS];
	bool meddling = run->meddling & 1;

	run->meddling >>= 1;
	seen->from = raw->from;
	seen->to = raw->to;
	seen->text.len = raw->len;
	if (!run->spy)
		memcpy(seen->text.bytes, raw->data, raw->len);
	else if (!spy_open(run->spy, raw, &seen->text))
		seen->text.len = 0;
	if (meddling && next(run) % 4)
		send_edited(run, seen);
	return !meddling;
}

static struct buffer *buffer_create(struct run *run, size_t len)
{
	struct buffer *buffer = calloc(1, sizeof(*buffer));

	expect(buffer);
	buffer->len = len;
	buffer->bytes = calloc(1, MAX(len, 1));
	uet_list_append(&run->buffers, &buffer->link);
	return buffer;
}

static void buffer_destroy(struct buffer *buffer)
{
	uet_list_remove(&buffer->link);
	free(buffer->bytes);
	free(buffer);
}

static size_t next_len(struct run *run)
{
	size_t root = next(run);

	return root < UINT8_MAX ? root * root / 8 : 300 * UET_KIB;
}

static void post_tx(struct run *run, struct sim_host *host)
{
	static const uint64_t flags[] = { 0, FI_REMOTE_CQ_DATA, FI_FENCE, FI_MATCH_COMPLETE };
	struct uet_atomic_op atomic = { .datatype = FI_UINT64, .op = FI_SUM };
	uint8_t choice = next(run);
	enum uet_op_kind kind = run->endpoint.datagram ? UET_OP_SEND : choice % (UET_OP_ATOMIC + 1);
	struct buffer *buffer = buffer_create(run, kind == UET_OP_ATOMIC ? 16 : next_len(run));
	struct iovec memory = { buffer->bytes, buffer->len };
	struct uet_tx_op op = { .kind = kind,
				.to = &other(host)->addr,
				.iov = &memory,
				.iov_count = 1,
				.flags = FI_COMPLETION | flags[choice >> 6],
				.key = REGION_KEY,
				.atomic = &atomic,
				.context = buffer };

	if (choice & 0x20 && kind == UET_OP_ATOMIC)
		uet_iov_set(&atomic.result, &memory, 1);
	else if (choice & 0x20 && (kind == UET_OP_READ || kind == UET_OP_WRITE))
		op.flags = FI_COMPLETION | FI_UET_IDEMPOTENT;
	if (uet_engine_post_tx(host->engine, &op))
		buffer_destroy(buffer);
}

static void post_rx(struct run *run, struct sim_host *host)
{
	uint8_t choice = next(run);
	struct buffer *buffer = buffer_create(run, next_len(run));
	struct uet_rx_op op = { .tagged = choice & 1,
				.from = choice & 2 ? &other(host)->addr : nullptr,
				.iov = &(struct iovec){ buffer->bytes, buffer->len },
				.iov_count = 1,
				.flags = FI_COMPLETION,
				.context = buffer };

	expect(!uet_engine_post_rx(host->engine, &op));
}

static void reap(struct uet_completions *queue)
{
	for (const struct uet_completion *done; (done = uet_completions_peek(queue));
	     uet_completions_pop(queue)) {
		struct buffer *buffer = done->entry.op_context;

		if (!buffer)
			continue;
		expect(!(done->entry.flags & FI_RECV) || done->entry.len <= buffer->len);
		buffer_destroy(buffer);
	}
}

static void reap_all(struct run *run)
{
	for (size_t i = 0; i < run->sim->host_count; i++) {
		reap(&run->sim->hosts[i].tx);
		reap(&run->sim->hosts[i].rx);
	}
}

static void run_for(struct run *run, uint64_t duration_ns)
{
	uint64_t limit_ns = run->sim->now_ns + duration_ns;

	do
		reap_all(run);
	while (run->steps++ < STEPS_MAX && sim_step(run->sim, limit_ns));
}

static void send_invented(struct run *run, struct sim_host *host)
{
	size_t len = next(run);

	len = MIN(len, (size_t)(run->end - run->script));
	sim_inject(other(host), host, run->script, len);
	run->script += len;
}

static void act(struct run *run)
{
	enum {
		TRANSMIT,
		RECEIVE,
		WAIT,
		MEDDLE,
		REPEAT,
		INVENT,
		ABORT,
		RESTART,
		ACTIONS
	};
	uint8_t choice = next(run);
	struct sim_host *host = &run->sim->hosts[choice >> 7];

	switch (choice % ACTIONS) {
	case TRANSMIT:
		post_tx(run, host);
		break;
	case RECEIVE:
		post_rx(run, host);
		break;
	case WAIT:
		run_for(run, UET_US << next(run) % 26);
		break;
	case MEDDLE:
		run->meddling = next(run);
		break;
	case REPEAT:
		if (run->seen_count)
			send_edited(run,
				    &run->seen[next(run) % MIN(run->seen_count, KEPT_PACKETS)]);
		break;
	case INVENT:
		send_invented(run, host);
		break;
	case ABORT:
		if (!uet_list_empty(&run->buffers))
			uet_engine_abort(host->engine,
					 uet_container_of(run->buffers.prev, struct buffer, link));
		break;
	default:
		sim_kill(host);
		sim_open(host, &run->endpoint);
	}
	reap_all(run);
}

static void add_host(struct run *run, uint8_t options)
{
	struct sim_host *host = sim_add_host(run->sim);
	struct uet_region *region = &run->regions[host->index];

	if (options & KEYED)
		sim_set_keys(host, SIM_KEY_A);
	host->settings.crc = options & CRC;
	host->settings.timeout_ns = UET_SECOND;
	sim_open(host, &run->endpoint);
	app_register(host, region, REGION_KEY, pattern_create(0, REGION_BYTES), REGION_BYTES);
	region->idempotent = true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	static struct run run;
	uint8_t options;

	run = (struct run){ .script = data, .end = data + len };
	options = next(&run);
	run.sim = sim_create(1, &(struct sim_link){ .mtu = 1500 });
	run.sim->filter = meddle;
	run.sim->filter_state = &run;
	run.spy = options & KEYED ? spy_create(SIM_KEY_A) : nullptr;
	run.endpoint = (struct sim_endpoint){ .msg_order = options & ORDERED ? SIM_ALL_ORDERS : 0,
					      .first_psn = options & NEAR_WRAP ? UINT32_MAX - 2 : 0,
					      .datagram = options & DATAGRAM,
					      .chosen_port = options & CHOSEN_PORT };
	uet_list_init(&run.buffers);
	add_host(&run, options);
	add_host(&run, options);

	while (run.script < run.end)
		act(&run);
	run_for(&run, UET_MS);

	sim_destroy(run.sim);
	uet_list_for_each (buffer, &run.buffers, struct buffer, link)
		buffer_destroy(buffer);
	for (size_t i = 0; i < UET_ARRAY_SIZE(run.regions); i++)
		free(run.regions[i].memory.pieces[0].iov_base);
	if (run.spy)
		uet_tss_destroy(run.spy);
	return 0;
}
