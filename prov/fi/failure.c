/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/failure.h"

#include "prov/wire/codes.h"

#include <stdio.h>

int uet_failure_code(const struct uet_completion *completion)
{
	return completion->peer.port && completion->prov_errno > UET_RC_OK ? completion->prov_errno
									   : -completion->err;
}

/* After any other failure, the error data is whatever the caller had there. */
static bool comes_with_peer(int code)
{
	return code > 0 || code == -FI_ETRUNC || code == -FI_EADDRNOTAVAIL;
}

static const char *cause_of(int code)
{
	switch (code) {
	case UET_RC_UNSUPPORTED_OP:
	case UET_RC_OP_VIOLATION:
		return "the target does not allow this operation";
	case UET_RC_AMO_UNSUPPORTED_OP:
	case UET_RC_AMO_UNSUPPORTED_SIZE:
		return "the target does not support this atomic operation or size";
	case UET_RC_PERM_VIOLATION:
		return "the memory region does not allow this access";
	case UET_RC_BAD_MKEY:
		return "no memory region has this key";
	case UET_RC_BAD_ADDR:
		return "the range lies outside the memory region";
	case UET_RC_CANCELLED:
		return "the peer gave the operation up";
	case UET_RC_UNDELIVERABLE:
		return "the peer has closed, has died or cannot be reached";
	case UET_RC_INITIATOR_ERR:
		return "the operation failed at its initiator";
	case -FI_ETRUNC:
		return "the message was longer than the receive buffer";
	case -FI_ENOMSG:
		return "no message matches";
	case -FI_EADDRNOTAVAIL:
		return "the sender is not in the address vector";
	default:
		return code <= 0 ? fi_strerror(-code) : "the target gave an unknown return code";
	}
}

static bool read_peer(const void *sockaddr, struct uet_addr *peer)
{
	sa_family_t family;

	if (!sockaddr)
		return false;
	memcpy(&family, sockaddr, sizeof(family));
	return (family == AF_INET || family == AF_INET6) &&
	       uet_addr_from_sockaddr(peer, sockaddr, sizeof(union uet_sockaddr));
}

void uet_failure_explain(int code, const void *peer, char *text, size_t size)
{
	struct uet_addr addr;

	if (comes_with_peer(code) && read_peer(peer, &addr))
		(void)snprintf(text, size, "peer %s: %s", uet_addr_format(&addr).text,
			       cause_of(code));
	else
		(void)snprintf(text, size, "%s", cause_of(code));
}
