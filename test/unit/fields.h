/* SPDX-License-Identifier: BSD-2-Clause */
/* The members of struct uet_packet by their names in the specification, for tests to walk. */
#pragma once

#include "prov/wire/wire.h"

struct field {
	const char *name; /* NULL ends a list */
	size_t offset, bytes;
	unsigned int bits;
};

/* The fields that @packet's type has, and those that its next_hdr has. */
const struct field *pds_fields(const struct uet_packet *packet);
const struct field *ses_fields(const struct uet_packet *packet);

uint64_t field_get(const struct uet_packet *packet, const struct field *field);
/* Keeps as many low bits of @value as the field has on the wire. */
void field_set(struct uet_packet *packet, const struct field *field, uint64_t value);
