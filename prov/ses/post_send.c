/* SPDX-License-Identifier: BSD-2-Clause */
/* The application's transmits: which mode each takes, what is copied, and when it may start. */
#include "prov/ses/atomic.h"
#include "prov/ses/send.h"
#include "prov/ses/sink.h"

/* A copy this short always costs less than waiting for the acknowledgement. */
#define CHEAP_COPY_MAX (2 * UET_KIB)
#define COPY_MAX (64 * UET_KIB)
#define COPIED_BYTES_MAX (2 * UET_MIB)
/* As much as can be in flight: copies beyond this wait for their receives. */
#define UNPACED_BYTES_MAX ((size_t)UET_TRANSMITS_MAX * UET_INJECT_MAX)

#define STRONG_COMPLETION (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE)
#define ORDER_ACROSS (FI_ORDER_SAR | FI_ORDER_SAW | FI_ORDER_RAS | FI_ORDER_WAS)
#define ORDER_MEMORY (FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAR | FI_ORDER_WAW)
#define ORDER_RMA (FI_ORDER_RMA_RAR | FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAR | FI_ORDER_RMA_WAW)
#define ORDER_ATOMIC \
	(FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW)

/* A read, or an atomic that fetches, from when it is posted until its bytes have come. */
struct fetch {
	struct uet_sink sink;
	struct uet_iov memory;
	uint64_t flags;
	void *context;
};

static bool is_message(const struct uet_tx_op *op)
{
	return op->kind == UET_OP_SEND || op->kind == UET_OP_TSEND;
}

static enum uet_mode mode_of(const struct uet_ses *ses, const struct uet_tx_op *op, uint64_t len)
{
	uint64_t orders = ORDER_ACROSS;

	if (is_message(op))
		orders |= FI_ORDER_SAS;
	else if (op->kind == UET_OP_ATOMIC)
		orders |= ORDER_MEMORY | ORDER_ATOMIC;
	else if (op->kind == UET_OP_WRITE && len > UET_LINK_BYTES)
		return UET_MODE_ROD; /* a chain is allowed at its start, and counted at its end */
	else if ((op->flags & (FI_UET_IDEMPOTENT | FI_REMOTE_CQ_DATA)) == FI_UET_IDEMPOTENT &&
		 !ses->pds->secure)
		return UET_MODE_RUDI;
	else
		orders |= ORDER_MEMORY | ORDER_RMA;
	return ses->msg_order & orders ? UET_MODE_ROD : UET_MODE_RUD;
}

static bool copy_memory(struct uet_send *send, const struct uet_iov *also)
{
	struct uet_iov source = send->memory;
	char *copy = uet_send_own_memory(send, source.len + (also ? also->len : 0));

	if (uet_unlikely(!copy))
		return false;
	uet_iov_gather(&source, copy);
	if (also)
		uet_iov_gather(also, copy + source.len);
	return true;
}

static void announce_long_length(struct uet_send *send)
{
	uet_wire_encode_long_length(send->len, send->small_copy);
	send->message.len = UET_LONG_LENGTH_BYTES;
}

/* An application that has not reaped its last send is pipelining, and would gain nothing. */
static bool worth_copying(const struct uet_peer *peer, size_t len)
{
	const struct uet_completions *queue = peer->ses->outputs.tx;

	return len <= COPY_MAX && peer->copied_bytes + len <= COPIED_BYTES_MAX &&
	       (len <= CHEAP_COPY_MAX || (!peer->awaited_sends && !(queue && queue->count)));
}

/* Until a peer has answered once, waiting is what lets an error name the operation that failed. */
static bool may_complete_early(const struct uet_peer *peer, const struct uet_tx_op *op, size_t len)
{
	return !(op->flags & STRONG_COMPLETION) && peer->flow.heard_ns &&
	       (op->flags & FI_INJECT || worth_copying(peer, len));
}

static bool prepare_message(struct uet_send *send, const struct uet_tx_op *op)
{
	bool tagged = op->kind == UET_OP_TSEND,
	     early = may_complete_early(send->peer, op, send->len);
	struct uet_ses *ses = send->peer->ses;

	if ((early || op->flags & FI_INJECT) && !uet_send_reserve_copy(send, send->len))
		return false;
	send->role = UET_SEND_MESSAGE;
	send->opcode = tagged ? UET_OPCODE_DEFERRABLE_TSEND : UET_OPCODE_DEFERRABLE_SEND;
	send->flags |= FI_SEND | (tagged ? FI_TAGGED : FI_MSG);
	send->match_bits = op->tag;
	send->must_match = op->flags & FI_MATCH_COMPLETE;
	send->token = uet_ses_new_token(ses);
	uet_hash_insert(&ses->sends_by_token, &send->by_token, send->token);
	if (uet_unlikely(send->len > UET_LINK_BYTES))
		announce_long_length(send);
	send->message.urgent =
		!early && (op->flags & FI_COMPLETION || ses->outputs.tallies[UET_TALLY_SEND]);
	send->message.doubtful = send->peer->defers && send->len > UET_KEPT_MESSAGE_MAX;
	send->awaited = !early;
	ses->awaited_sends += send->awaited;
	send->borrowed = early || op->flags & FI_INJECT;
	return true;
}

static void on_fetched(struct uet_wait *wait, struct uet_outcome outcome)
{
	struct fetch *fetch = uet_container_of(wait, struct fetch, sink.wait);
	struct uet_peer *peer = wait->peer;

	uet_ses_complete(peer->ses,
			 &(struct uet_completion){
				 .entry = { .op_context = fetch->context, .flags = fetch->flags },
				 .err = outcome.err,
				 .prov_errno = outcome.return_code,
				 .peer = peer->flow.addr });
	uet_sink_close(&fetch->sink);
	free(fetch);
	peer->active_ops--;
	uet_peer_lift_fence(peer);
}

/* Turns @send into the request, and hands its completion to a sink. */
static bool prepare_fetch(struct uet_send *send, const struct uet_iov *result)
{
	struct fetch *fetch = malloc(sizeof(*fetch));

	if (!fetch)
		return false;
	*fetch = (struct fetch){ .memory = *result,
				 .flags = send->flags | FI_READ,
				 .context = send->context };
	fetch->sink.token = uet_ses_new_token(send->peer->ses);
	fetch->sink.missing_bytes = result->len;
	fetch->sink.memory = &fetch->memory;

	send->role = UET_SEND_ASK;
	send->flags = 0;
	send->len = result->len;
	send->has_data = true;
	send->data = send->sink_token = fetch->sink.token;
	send->message.urgent = false;
	send->unopened_sink = &fetch->sink;
	return true;
}

static bool prepare_read(struct uet_send *send)
{
	send->opcode = UET_OPCODE_READ;
	if (send->mode == UET_MODE_RUDI) {
		send->flags |= FI_READ;
		send->message.returned = true;
		return true;
	}
	send->message.len = 0;
	if (send->len > UET_LINK_BYTES)
		announce_long_length(send);
	return prepare_fetch(send, &send->memory);
}

static bool prepare_atomic(struct uet_send *send, const struct uet_atomic_op *atomic)
{
	uet_atomic_to_wire(atomic->datatype, atomic->op, &send->atomic_datatype,
			   &send->atomic_opcode);
	if (!copy_memory(send, &atomic->compare))
		return false;
	send->message.len = send->memory.len;
	if (atomic->result.count) {
		send->opcode = UET_OPCODE_FETCHING_ATOMIC;
		return prepare_fetch(send, &atomic->result);
	}
	send->opcode = UET_OPCODE_ATOMIC;
	send->flags |= FI_WRITE;
	return true;
}

/* Returns false without memory. The completion's reservation is then still the caller's. */
static bool prepare(struct uet_send *send, const struct uet_tx_op *op)
{
	struct uet_counters *counters = send->peer->ses->pds->counters;

	send->context = op->context;
	send->flags = op->flags & FI_COMPLETION;
	send->fence = op->flags & FI_FENCE;
	send->has_data = op->flags & FI_REMOTE_CQ_DATA;
	send->data = send->has_data ? op->data : 0;
	send->len = send->message.len = send->memory.len;
	if (is_message(op))
		return prepare_message(send, op);

	/* Even an injected write completes only when placed: MPI's flush counts on that. */
	send->role = UET_SEND_UPDATE;
	send->flags |= op->kind == UET_OP_ATOMIC ? FI_ATOMIC : FI_RMA;
	send->message.urgent = true;
	send->match_bits = op->key;
	send->remote_addr = op->remote_addr;
	counters->tx_writes += op->kind == UET_OP_WRITE;
	counters->tx_reads += op->kind == UET_OP_READ;
	counters->tx_atomics += op->kind == UET_OP_ATOMIC;
	if (op->kind == UET_OP_ATOMIC)
		return prepare_atomic(send, op->atomic);
	if (op->kind == UET_OP_READ)
		return prepare_read(send);
	send->opcode = UET_OPCODE_WRITE;
	send->flags |= FI_WRITE;
	return !(op->flags & FI_INJECT) || copy_memory(send, nullptr);
}

static void start(struct uet_send *send)
{
	send->peer->active_ops++;
	if (send->unopened_sink) {
		uet_sink_open(send->unopened_sink, send->peer, on_fetched);
		send->unopened_sink = nullptr;
	} else {
		send->active = true;
		send->peer->awaited_sends += send->awaited;
	}
	uet_send_submit(send);
}

static bool waits_for_earlier(const struct uet_send *send)
{
	return send->fence && (send->peer->active_ops || send->peer->deferred_ops);
}

void uet_peer_lift_fence(struct uet_peer *peer)
{
	uet_list_for_each (send, &peer->fenced, struct uet_send, message.link) {
		if (waits_for_earlier(send))
			break;
		uet_list_remove(&send->message.link);
		peer->fenced_ops--;
		start(send);
	}
}

/*
 * An injected message that is deferred stays in our memory, and has no completion to hold its
 * sender back. Refusing more would block one whose receive is posted, so they are slowed instead:
 * by a nanosecond a byte for each MiB of excess.
 */
[[gnu::cold]] static bool pace(struct uet_peer *peer, const struct uet_tx_op *op)
{
	uint64_t excess_mib = (peer->copied_bytes - UNPACED_BYTES_MAX) / UET_MIB;
	struct uet_iov message;

	if (!is_message(op) || !(op->flags & FI_INJECT))
		return true;
	if (peer->ses->now_ns < peer->next_inject_ns)
		return false;
	uet_iov_set(&message, op->iov, op->iov_count);
	peer->next_inject_ns = peer->ses->now_ns + excess_mib * message.len;
	return true;
}

int uet_ses_post_tx(struct uet_peer *to, const struct uet_tx_op *op, struct uet_send **posted)
{
	struct uet_ses *ses = to->ses;
	struct uet_send *send;

	if (uet_unlikely(to->active_ops + to->fenced_ops >= UET_TRANSMITS_MAX) ||
	    (uet_unlikely(to->copied_bytes > UNPACED_BYTES_MAX) && !pace(to, op)))
		return -FI_EAGAIN;
	send = uet_send_create(to);
	if (uet_unlikely(!send))
		return -FI_ENOMEM;
	uet_iov_set(&send->memory, op->iov, op->iov_count);
	send->mode = mode_of(ses, op, send->memory.len);
	if (!uet_flow_prepare(&to->flow, send->mode) || !uet_completions_reserve(ses->outputs.tx))
		goto destroy;
	if (!prepare(send, op))
		goto unreserve;

	uet_send_owe(send);
	if (uet_unlikely(to->fenced_ops || waits_for_earlier(send))) {
		uet_list_append(&to->fenced, &send->message.link);
		to->fenced_ops++;
	} else {
		start(send);
	}
	*posted = send;
	return 0;

unreserve:
	uet_completions_unreserve(ses->outputs.tx);
destroy:
	uet_send_destroy(send);
	return -FI_ENOMEM;
}

void uet_ses_finish_post(struct uet_send *send)
{
	if (!send->borrowed)
		return;
	uet_iov_gather(&send->memory, uet_send_copy(send));
	uet_iov_set(&send->memory, &(struct iovec){ uet_send_copy(send), send->len }, 1);
	if (!send->awaited)
		uet_send_complete(send, UET_SUCCESS);
}

int uet_ses_post_datagram(struct uet_peer *to, const struct uet_tx_op *op, size_t max_len,
			  struct uet_packet *packet, struct uet_iov *payload)
{
	struct uet_ses *ses = to->ses;

	uet_iov_set(payload, op->iov, op->iov_count);
	if (payload->len > max_len)
		return -FI_EMSGSIZE;
	if (!uet_completions_reserve(ses->outputs.tx))
		return -FI_ENOMEM;
	packet->type = UET_PDS_UUD_REQ;
	packet->next_hdr = UET_HDR_REQUEST;
	packet->ses = (struct uet_ses_request){ .opcode = UET_OPCODE_DATAGRAM_SEND,
						.som = true,
						.eom = true,
						.hd = op->flags & FI_REMOTE_CQ_DATA,
						.header_data = op->data,
						.token = to->flow.addr.token,
						.job_id = ses->job_id,
						.initiator = ses->pds->initiator,
						.request_length = payload->len };
	ses->pds->counters->tx_uud_packets++;
	ses->pds->counters->tx_bytes += payload->len;
	uet_ses_complete(
		ses, &(struct uet_completion){ .entry = { .op_context = op->context,
							  .flags = FI_SEND | FI_MSG |
								   (op->flags & FI_COMPLETION) } });
	return 0;
}
