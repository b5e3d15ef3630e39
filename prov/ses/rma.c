/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/ses/rma.h"

#include "prov/ses/atomic.h"
#include "prov/ses/send.h"

/* A read this short is copied, so that no later write has to wait for its acknowledgement. */
#define READ_COPY_MAX (2 * UET_KIB)
/* Far more than honest peers ask for; beyond it, their requests wait. */
#define OWED_SENDS_MAX (256 * UET_KIB)

/* The memory that a request names, once it has been allowed. */
struct grant {
	const struct uet_region *region;
	struct uet_iov memory;
};

static enum uet_return_code authorize(const struct uet_ses *ses,
				      const struct uet_ses_request *header, uint64_t len,
				      uint64_t access, struct grant *grant)
{
	const struct uet_region *region = uet_region_find(ses->regions, header->match_bits);
	uint64_t offset;

	if (!region)
		return UET_RC_BAD_MKEY;
	if (access & ~(region->access & ses->remote_access))
		return UET_RC_PERM_VIOLATION;
	offset = header->buffer_offset - region->base;
	if (header->buffer_offset < region->base || offset > region->memory.len ||
	    len > region->memory.len - offset)
		return UET_RC_BAD_ADDR;
	grant->region = region;
	uet_iov_slice(&region->memory, offset, len, &grant->memory);
	return UET_RC_OK;
}

static bool refuse(struct uet_stream *stream, const struct uet_request *request,
		   enum uet_return_code code)
{
	return uet_stream_respond(stream, request, UET_LIST_EXPECTED, code);
}

/* Counts a finished write or atomic. Room for any remote CQ data has been reserved. */
static void announce(const struct uet_stream *stream, const struct uet_region *region,
		     uint64_t kind, uint64_t len, const struct uet_course *course)
{
	const struct uet_outputs *outputs = &stream->peer->ses->outputs;

	if (course->has_data && stream->peer->ses->closing)
		uet_completions_unreserve(outputs->rx);
	else if (course->has_data)
		uet_completions_push(
			outputs->rx,
			&(struct uet_completion){
				.entry = { .flags = kind | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA,
					   .len = len,
					   .data = course->data },
				.peer = stream->peer->flow.addr });
	uet_tally_add(region->tally, 0);
	uet_tally_add(outputs->tallies[UET_TALLY_REMOTE_WRITE], 0);
}

static void close_write(struct uet_stream *stream, struct uet_course *course)
{
	stream->open_writes--;
	course->kind = UET_COURSE_NOWHERE;
}

void uet_rma_drop_write(struct uet_stream *stream, struct uet_course *course)
{
	if (course->has_data)
		uet_completions_unreserve(stream->peer->ses->outputs.rx);
	stream->chained_bytes = 0;
	close_write(stream, course);
}

/* A link begins with the length of the rest of its chain, so that all or none is written. */
static uint64_t reach_of(const struct uet_ses_request *header)
{
	if (uet_unlikely(header->opcode == UET_OPCODE_WRITE_LINK) && header->hd)
		return MAX(header->header_data, header->request_length);
	return header->request_length;
}

bool uet_rma_continue_write(struct uet_stream *stream, const struct uet_request *request,
			    struct uet_course *course, bool last)
{
	const struct uet_ses_request *header = request->header;
	struct grant grant;
	enum uet_return_code code =
		authorize(stream->peer->ses, header, reach_of(header), FI_REMOTE_WRITE, &grant);

	if (uet_unlikely(code != UET_RC_OK)) {
		if (!refuse(stream, request, code))
			return false;
		uet_rma_drop_write(stream, course);
		return true;
	}
	uet_iov_scatter(&grant.memory, header->message_offset, request->payload, request->len);
	if (!last)
		return true;
	stream->chained_bytes += header->request_length;
	if (header->opcode != UET_OPCODE_WRITE_LINK) {
		announce(stream, grant.region, FI_RMA, stream->chained_bytes, course);
		stream->chained_bytes = 0;
	}
	close_write(stream, course);
	return true;
}

bool uet_rma_begin_write(struct uet_stream *stream, const struct uet_request *request,
			 struct uet_course *course)
{
	const struct uet_ses_request *header = request->header;
	bool has_data = header->hd && header->opcode == UET_OPCODE_WRITE;

	if (stream->open_reads ||
	    (has_data && !uet_completions_reserve(stream->peer->ses->outputs.rx)))
		return false;
	*course = (struct uet_course){ .kind = UET_COURSE_WRITE,
				       .has_data = has_data,
				       .data = header->header_data };
	stream->open_writes++;
	if (uet_rma_continue_write(stream, request, course, request->len == header->request_length))
		return true;
	uet_rma_drop_write(stream, course);
	return false;
}

static struct uet_send *create_answer(const struct uet_stream *stream)
{
	return stream->peer->ses->owed_sends < OWED_SENDS_MAX ? uet_send_create(stream->peer)
							      : nullptr;
}

/* Returns where the answer's bytes go, or NULL, with the answer destroyed, without memory. */
static void *answer_memory(struct uet_send *answer, size_t len)
{
	void *bytes = uet_send_own_memory(answer, len);

	if (!bytes)
		uet_send_destroy(answer);
	return bytes;
}

bool uet_rma_on_read(struct uet_stream *stream, const struct uet_request *request)
{
	uint64_t len = uet_request_whole_len(request);
	struct uet_ses *ses = stream->peer->ses;
	struct uet_send *answer;
	struct grant grant;
	enum uet_return_code code = authorize(ses, request->header, len, FI_REMOTE_READ, &grant);

	if (code != UET_RC_OK)
		return refuse(stream, request, code);
	answer = create_answer(stream);
	if (!answer)
		return false;
	if (len <= READ_COPY_MAX) {
		void *copy = answer_memory(answer, len);

		if (!copy)
			return false;
		uet_iov_gather(&grant.memory, copy);
	} else {
		answer->memory = grant.memory;
		answer->region = grant.region;
		if (stream->target->mode == UET_MODE_ROD) {
			answer->gated_stream = stream;
			stream->open_reads++;
		}
	}
	uet_send_deliver(answer, request->header->header_data, len);
	uet_tally_add(ses->outputs.tallies[UET_TALLY_REMOTE_READ], 0);
	return true;
}

struct atomic {
	enum fi_datatype datatype;
	enum fi_op op;
	bool fetches, writes;
	size_t len;
	struct grant grant;
};

static enum uet_return_code check_atomic(const struct uet_ses *ses,
					 const struct uet_request *request, struct atomic *atomic)
{
	const struct uet_ses_request *header = request->header;
	enum uet_atomic_form form = UET_ATOMIC_PLAIN;
	size_t operands;

	atomic->fetches = header->opcode == UET_OPCODE_FETCHING_ATOMIC;
	atomic->len = header->request_length;
	if (!uet_atomic_from_wire(header->atomic_datatype, header->atomic_opcode, &atomic->datatype,
				  &atomic->op))
		return UET_RC_AMO_UNSUPPORTED_OP;
	if (atomic->fetches)
		form = uet_atomic_compares(atomic->op) ? UET_ATOMIC_COMPARE : UET_ATOMIC_FETCH;
	if (!uet_atomic_valid(form, atomic->datatype, atomic->op))
		return UET_RC_AMO_UNSUPPORTED_OP;

	atomic->writes = atomic->op != FI_ATOMIC_READ;
	operands = atomic->writes + (form == UET_ATOMIC_COMPARE);
	if (atomic->len > UET_ATOMIC_MAX || atomic->len % uet_atomic_size(atomic->datatype) ||
	    request->len != operands * atomic->len)
		return UET_RC_AMO_UNSUPPORTED_SIZE;
	return authorize(ses, header, atomic->len,
			 (atomic->writes ? FI_REMOTE_WRITE : 0) |
				 (atomic->fetches ? FI_REMOTE_READ : 0),
			 &atomic->grant);
}

static void apply(const struct atomic *atomic, const uint8_t *operands, void *fetched)
{
	const struct uet_iov *memory = &atomic->grant.memory;
	const uint8_t *compares =
		uet_atomic_compares(atomic->op) ? operands + atomic->len : nullptr;
	uint8_t joined[UET_ATOMIC_MAX];
	/* An element may straddle two pieces of a region. */
	void *target = memory->count == 1 ? memory->pieces[0].iov_base : joined;

	if (target == joined)
		uet_iov_gather(memory, joined);
	uet_atomic_apply(atomic->datatype, atomic->op, target, operands, compares, fetched,
			 atomic->len / uet_atomic_size(atomic->datatype));
	if (target == joined && atomic->writes)
		uet_iov_scatter(memory, 0, joined, atomic->len);
}

bool uet_rma_on_atomic(struct uet_stream *stream, const struct uet_request *request)
{
	struct uet_ses *ses = stream->peer->ses;
	struct uet_course course = { .data = request->header->header_data };
	struct uet_send *answer = nullptr;
	void *fetched = nullptr;
	struct atomic atomic;
	enum uet_return_code code = check_atomic(ses, request, &atomic);

	if (code != UET_RC_OK)
		return refuse(stream, request, code);
	if (atomic.writes && stream->open_reads)
		return false;
	if (atomic.fetches) {
		answer = create_answer(stream);
		fetched = answer ? answer_memory(answer, atomic.len) : nullptr;
		if (!fetched)
			return false;
	} else if (request->header->hd) {
		if (!uet_completions_reserve(ses->outputs.rx))
			return false;
		course.has_data = true;
	}

	apply(&atomic, request->payload, fetched);
	if (!answer) {
		announce(stream, atomic.grant.region, FI_ATOMIC, atomic.len, &course);
		return true;
	}
	uet_send_deliver(answer, request->header->header_data, atomic.len);
	uet_tally_add(ses->outputs.tallies[UET_TALLY_REMOTE_READ], 0);
	if (atomic.writes)
		uet_tally_add(atomic.grant.region->tally, 0);
	return true;
}

static enum uet_return_code run_idempotent(struct uet_ses *ses, const struct uet_packet *request,
					   struct uet_iov *payload)
{
	const struct uet_ses_request *header = &request->ses;
	bool reads = header->opcode == UET_OPCODE_READ;
	enum uet_return_code code;
	struct grant grant;

	if (header->ie)
		return UET_RC_OK;
	if (reads ? header->request_length > UET_PAYLOAD_MAX : header->opcode != UET_OPCODE_WRITE)
		return UET_RC_UNSUPPORTED_OP;
	code = authorize(ses, header, header->request_length,
			 reads ? FI_REMOTE_READ : FI_REMOTE_WRITE, &grant);
	if (code != UET_RC_OK)
		return code;
	if (!grant.region->idempotent)
		return UET_RC_OP_VIOLATION;
	if (reads)
		*payload = grant.memory;
	else
		uet_iov_scatter(&grant.memory, header->message_offset, request->payload,
				request->payload_len);
	ses->pds->counters->tx_bytes += payload->len;
	ses->pds->counters->rx_bytes += request->payload_len;
	return UET_RC_OK;
}

void uet_rma_on_idempotent(struct uet_ses *ses, const struct uet_receipt *receipt,
			   const struct uet_packet *request, struct uet_packet *response,
			   struct uet_iov *payload)
{
	enum uet_return_code code;

	uet_iov_set(payload, nullptr, 0);
	code = run_idempotent(ses, request, payload);
	response->type = UET_PDS_RUDI_RESP;
	response->next_hdr = payload->len ? UET_HDR_RESPONSE_DATA : UET_HDR_RESPONSE;
	response->rudi = (struct uet_pds_rudi){ .pkt_id = request->rudi.pkt_id,
						.marked = receipt->marked,
						.retx = request->rudi.retx };
	response->response = (struct uet_ses_response){
		.opcode = payload->len ? UET_RESPONSE_WITH_DATA : UET_RESPONSE_RESULT,
		.return_code = code,
		.message_id = request->ses.message_id,
		.read_request_message_id = request->ses.message_id,
		.job_id = request->ses.job_id,
		.payload_length = payload->len,
		.modified_length = code == UET_RC_OK ? request->ses.request_length : 0,
	};
}
