/* SPDX-License-Identifier: BSD-2-Clause */
/* The arithmetic of atomics, and UET's numbers for libfabric's operations and datatypes. */
#pragma once

#include "common/base.h"

#include <rdma/fi_atomic.h>

enum uet_atomic_form {
	UET_ATOMIC_PLAIN,
	UET_ATOMIC_FETCH,
	UET_ATOMIC_COMPARE,
};

/* Bytes in one element; 0 for a datatype that we do not know. */
size_t uet_atomic_size(enum fi_datatype datatype);

/* Safe for any values. */
bool uet_atomic_valid(enum uet_atomic_form form, enum fi_datatype datatype, enum fi_op op);
bool uet_atomic_compares(enum fi_op op);

/* For a valid pair only. */
void uet_atomic_to_wire(enum fi_datatype datatype, enum fi_op op, uint8_t *wire_datatype,
			uint8_t *wire_op);
/* False if libfabric has no such operation or datatype. */
[[nodiscard]] bool uet_atomic_from_wire(uint8_t wire_datatype, uint8_t wire_op,
					enum fi_datatype *datatype, enum fi_op *op);

/*
 * Applies a valid pair to @count elements of @target, in host byte order, and stores their earlier
 * values in @fetched unless that is NULL. Any pointer may be unaligned. An aligned element of up
 * to 8 bytes is updated atomically with respect to the CPU and to other domains as well.
 */
void uet_atomic_apply(enum fi_datatype datatype, enum fi_op op, void *target, const void *operands,
		      const void *compares, void *fetched, size_t count);
