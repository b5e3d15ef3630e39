/* SPDX-License-Identifier: BSD-2-Clause */
/* A message as delivery sees it: a length to cut into packets. The bytes stay with its owner. */
#pragma once

#include "prov/pds/pds.h"

/* A longer message goes as a chain of messages of this length, which request_length can hold. */
#define UET_LINK_BYTES UET_GIB

struct uet_initiator;

struct uet_message {
	/* Set by the owner. */
	uint64_t len;
	bool urgent;   /* a completion waits for its acknowledgement */
	bool doubtful; /* the target may well refuse it, so the rest waits for its first packet */
	bool returned; /* RUDI: the bytes come back in the responses, rather than go out */

	/* What became of it, once it is in the finished list. */
	bool failed;
	bool stopped;	     /* its bytes are no longer read, and packets still to go say so */
	bool overflow;	     /* the target kept only its header */
	uint8_t return_code; /* UET_RC_NULL unless the target answered it */

	uint16_t id; /* of the link that is being cut */
	uint32_t last_psn;
	uint64_t cut_bytes;
	struct uet_initiator *initiator; /* NULL unless it is in delivery */
	struct uet_list link;
};

/* One packet's worth of a message. */
struct uet_piece {
	struct uet_message *message;
	uint64_t offset;
	uint16_t len;
	uint16_t message_id;
	bool sliced; /* this copy is to go in slices; see sizing.h */
};

/* Ends a message early. It still comes back through the finished list. */
void uet_message_stop(struct uet_message *message);
