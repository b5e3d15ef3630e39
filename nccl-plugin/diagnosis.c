/* SPDX-License-Identifier: BSD-2-Clause */
/* What the log says when a connection fails or stalls. */
#include "nccl-plugin/connection.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* A live peer answers the provider's pings more often than this. */
#define STALL_NS (12 * UET_SECOND)
#define BETWEEN_LINES_NS (60 * UET_SECOND)

struct phrase {
	char text[256];
};

[[gnu::format(printf, 1, 2)]] static struct phrase phrase(const char *format, ...)
{
	struct phrase phrase;
	va_list args;

	va_start(args, format);
	(void)vsnprintf(phrase.text, sizeof(phrase.text), format, args);
	va_end(args);
	return phrase;
}

static struct phrase describe_connection(const struct uet_nccl_connection *connection)
{
	return phrase("the connection %s %s (%s) on %s (%s)", connection->sends ? "to" : "from",
		      connection->peer.process, uet_nccl_card_address(&connection->peer).text,
		      connection->port->device->iface.name,
		      uet_nccl_card_address(&connection->port->card).text);
}

static struct phrase describe_request(const struct uet_nccl_request *request)
{
	if (!request->connection->established)
		return phrase("the handshake");
	return phrase("%s %" PRIu64 " of %d bytes", request->connection->sends ? "send" : "receive",
		      request->sequence, request->len);
}

static uint64_t silence_of(const struct uet_nccl_connection *connection)
{
	const struct uet_nccl_port *port = connection->port;
	uint64_t silence_ns = FI_UET_NEVER_HEARD;

	port->control->silence(port->ep, connection->peer_addr, &silence_ns);
	return silence_ns;
}

static struct phrase describe_silence(uint64_t silence_ns)
{
	if (silence_ns == FI_UET_NEVER_HEARD)
		return phrase("the peer was never heard; is UDP open both ways, and are "
			      "FI_UET_IFACE and the other settings right on both hosts?");
	return phrase("the peer was last heard %.1f s ago", (double)silence_ns / UET_SECOND);
}

static void log_failure(const struct uet_nccl_connection *connection, const char *cause)
{
	if (!connection->failure)
		uet_nccl_warn("%s failed: %s", describe_connection(connection).text, cause);
}

enum nccl_result uet_nccl_fail(struct uet_nccl_connection *connection, enum nccl_result failure,
			       const char *format, ...)
{
	char cause[512];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	log_failure(connection, cause);
	return uet_nccl_break(connection, failure, UET_NCCL_ABORTED);
}

static void fail_for_mismatch(struct uet_nccl_request *request, size_t sent_len)
{
	struct phrase cause = phrase("%s was sent %zu bytes. The ranks disagree on a count or a "
				     "type, or on a setting such as NCCL_BUFFSIZE",
				     describe_request(request).text, sent_len);

	log_failure(request->connection, cause.text);
	uet_nccl_break(request->connection, NCCL_INVALID_USAGE, UET_NCCL_MISMATCHED);
}

void uet_nccl_fail_request(struct uet_nccl_request *request, const struct fi_cq_err_entry *error)
{
	struct uet_nccl_connection *connection = request->connection;

	request->state = UET_NCCL_FAILED;
	connection->peer_lost |= error->err == FI_ETIMEDOUT || error->err == FI_ECONNRESET;
	if (connection->failure)
		return;
	if (error->err == FI_ETRUNC)
		fail_for_mismatch(request, error->len + error->olen);
	/* A goodbye is no news until NCCL asks for a request that it cut off. */
	else if (request->sequence < connection->peer_finished)
		uet_nccl_fail(connection,
			      error->err == FI_ENOMEM ? NCCL_SYSTEM_ERROR : NCCL_REMOTE_ERROR,
			      "%s: %s (%s); %s", describe_request(request).text,
			      fi_cq_strerror(connection->port->cq, error->prov_errno, nullptr,
					     nullptr, 0),
			      uet_nccl_strerror(error->err),
			      describe_silence(silence_of(connection)).text);
}

enum nccl_result uet_nccl_fail_for_goodbye(struct uet_nccl_connection *connection)
{
	static const char *const deeds[] = {
		[UET_NCCL_CLOSED] = "closed it",
		[UET_NCCL_ABORTED] = "aborted",
		[UET_NCCL_EXITED] = "exited",
		[UET_NCCL_MISMATCHED] = "was sent a message larger than its receive",
		[UET_NCCL_NOT_LISTENING] = "was no longer listening",
	};
	enum uet_nccl_news news = connection->peer_news;

	if (connection->failure)
		return connection->failure;
	return uet_nccl_fail(
		connection, news == UET_NCCL_MISMATCHED ? NCCL_INVALID_USAGE : NCCL_REMOTE_ERROR,
		"the peer %s, after %" PRIu64 " whole messages",
		news < UET_ARRAY_SIZE(deeds) ? deeds[news] : "left", connection->peer_finished);
}

[[gnu::cold]] static void report_stall(const struct uet_nccl_request *request, uint64_t now_ns)
{
	struct uet_nccl_port *port = request->connection->port;
	uint64_t silence_ns = silence_of(request->connection);
	/* To wait for a live peer is normal: it may be loading data or saving a checkpoint. */
	bool alive = silence_ns < STALL_NS;
	uint64_t *next_ns = alive ? &port->next_info_ns : &port->next_warning_ns;

	if (now_ns < *next_ns)
		return;
	*next_ns = now_ns + BETWEEN_LINES_NS;
	uet_nccl_log(alive ? NCCL_LOG_INFO : NCCL_LOG_WARN, __FILE__, __LINE__,
		     "%s is stalled: %s has waited %" PRIu64 " s, and %s%s",
		     describe_connection(request->connection).text, describe_request(request).text,
		     (now_ns - request->waiting_since_ns) / UET_SECOND,
		     describe_silence(silence_ns).text,
		     alive ? ", so it is alive but has not come this far" : "");
}

void uet_nccl_watch(struct uet_nccl_request *request)
{
	uint64_t now_ns = uet_monotonic_ns();

	if (!request->waiting_since_ns)
		request->waiting_since_ns = now_ns;
	else if (uet_unlikely(now_ns - request->waiting_since_ns > STALL_NS))
		report_stall(request, now_ns);
}
