/* SPDX-License-Identifier: BSD-2-Clause */
/* The formulas are those of fi_atomic(3). */
#include "prov/ses/atomic.h"

#include <string.h>

typedef unsigned __int128 uint128;

enum kind {
	SIGNED = 1 << 0,
	UNSIGNED = 1 << 1,
	REAL = 1 << 2,
	COMPLEX = 1 << 3,
	INTEGER = SIGNED | UNSIGNED,
	ORDERED = INTEGER | REAL,
	ANY = ORDERED | COMPLEX,
};

enum relation {
	LESS = 1 << 0,
	EQUAL = 1 << 1,
	GREATER = 1 << 2,
	UNRELATED = 1 << 3, /* a NaN, or complex numbers that differ */
};

static const struct datatype {
	uint8_t wire, bytes, kind;
} datatypes[] = {
	[FI_INT8] = { 0x00, 1, SIGNED },
	[FI_UINT8] = { 0x01, 1, UNSIGNED },
	[FI_INT16] = { 0x02, 2, SIGNED },
	[FI_UINT16] = { 0x03, 2, UNSIGNED },
	[FI_INT32] = { 0x04, 4, SIGNED },
	[FI_UINT32] = { 0x05, 4, UNSIGNED },
	[FI_INT64] = { 0x06, 8, SIGNED },
	[FI_UINT64] = { 0x07, 8, UNSIGNED },
	[FI_INT128] = { 0x08, 16, SIGNED },
	[FI_UINT128] = { 0x09, 16, UNSIGNED },
	[FI_FLOAT] = { 0x0a, sizeof(float), REAL },
	[FI_DOUBLE] = { 0x0b, sizeof(double), REAL },
	[FI_FLOAT_COMPLEX] = { 0x0c, sizeof(float _Complex), COMPLEX },
	[FI_DOUBLE_COMPLEX] = { 0x0d, sizeof(double _Complex), COMPLEX },
	[FI_LONG_DOUBLE] = { 0x0e, sizeof(long double), REAL },
	[FI_LONG_DOUBLE_COMPLEX] = { 0x0f, sizeof(long double _Complex), COMPLEX },
};

static const struct operation {
	uint8_t wire;
	uint8_t kinds;	     /* that it is defined for */
	uint8_t replaces_if; /* how the compare value, or else the operand, relates to the target */
} operations[] = {
	[FI_MIN] = { 0x00, ORDERED, LESS },
	[FI_MAX] = { 0x01, ORDERED, GREATER },
	[FI_SUM] = { 0x02, ANY, 0 },
	[FI_PROD] = { 0x04, ANY, 0 },
	[FI_LOR] = { 0x05, ANY, 0 },
	[FI_LAND] = { 0x06, ANY, 0 },
	[FI_BOR] = { 0x07, INTEGER, 0 },
	[FI_BAND] = { 0x08, INTEGER, 0 },
	[FI_LXOR] = { 0x09, ANY, 0 },
	[FI_BXOR] = { 0x0a, INTEGER, 0 },
	[FI_ATOMIC_READ] = { 0x0b, ANY, 0 },
	[FI_ATOMIC_WRITE] = { 0x0c, ANY, 0 },
	[FI_CSWAP] = { 0x0d, ANY, EQUAL },
	[FI_CSWAP_NE] = { 0x0e, ANY, LESS | GREATER | UNRELATED },
	[FI_CSWAP_LE] = { 0x0f, ORDERED, LESS | EQUAL },
	[FI_CSWAP_LT] = { 0x10, ORDERED, LESS },
	[FI_CSWAP_GE] = { 0x11, ORDERED, GREATER | EQUAL },
	[FI_CSWAP_GT] = { 0x12, ORDERED, GREATER },
	[FI_MSWAP] = { 0x13, INTEGER, 0 },
};

/* Signed integers are held as unsigned ones, whose arithmetic wraps and gives the same bits. */
union element {
	uint8_t u8;
	uint16_t u16;
	uint32_t u32;
	uint64_t u64;
	uint128 u128;
	float f;
	double d;
	long double ld;
	float _Complex fc;
	double _Complex dc;
	long double _Complex ldc;
};

size_t uet_atomic_size(enum fi_datatype datatype)
{
	return (size_t)datatype < UET_ARRAY_SIZE(datatypes) ? datatypes[datatype].bytes : 0;
}

bool uet_atomic_compares(enum fi_op op)
{
	return op >= FI_CSWAP && op <= FI_MSWAP;
}

bool uet_atomic_valid(enum uet_atomic_form form, enum fi_datatype datatype, enum fi_op op)
{
	return uet_atomic_size(datatype) && (size_t)op < UET_ARRAY_SIZE(operations) &&
	       operations[op].kinds & datatypes[datatype].kind &&
	       uet_atomic_compares(op) == (form == UET_ATOMIC_COMPARE) &&
	       (op != FI_ATOMIC_READ || form == UET_ATOMIC_FETCH);
}

void uet_atomic_to_wire(enum fi_datatype datatype, enum fi_op op, uint8_t *wire_datatype,
			uint8_t *wire_op)
{
	*wire_datatype = datatypes[datatype].wire;
	*wire_op = operations[op].wire;
}

bool uet_atomic_from_wire(uint8_t wire_datatype, uint8_t wire_op, enum fi_datatype *datatype,
			  enum fi_op *op)
{
	size_t d = 0, o = 0;

	while (d < UET_ARRAY_SIZE(datatypes) && datatypes[d].wire != wire_datatype)
		d++;
	while (o < UET_ARRAY_SIZE(operations) && operations[o].wire != wire_op)
		o++;
	*datatype = d;
	*op = o;
	return d < UET_ARRAY_SIZE(datatypes) && o < UET_ARRAY_SIZE(operations);
}

static uint128 get_integer(const union element *element, size_t bytes)
{
	switch (bytes) {
	case 1:
		return element->u8;
	case 2:
		return element->u16;
	case 4:
		return element->u32;
	case 8:
		return element->u64;
	default:
		return element->u128;
	}
}

static void set_integer(union element *element, size_t bytes, uint128 value)
{
	switch (bytes) {
	case 1:
		element->u8 = (uint8_t)value;
		break;
	case 2:
		element->u16 = (uint16_t)value;
		break;
	case 4:
		element->u32 = (uint32_t)value;
		break;
	case 8:
		element->u64 = (uint64_t)value;
		break;
	default:
		element->u128 = value;
	}
}

/* Exact for every floating type. */
static long double _Complex get_floating(const union element *element, enum fi_datatype datatype)
{
	switch (datatype) {
	case FI_FLOAT:
		return element->f;
	case FI_DOUBLE:
		return element->d;
	case FI_LONG_DOUBLE:
		return element->ld;
	case FI_FLOAT_COMPLEX:
		return element->fc;
	case FI_DOUBLE_COMPLEX:
		return element->dc;
	default:
		return element->ldc;
	}
}

static enum relation relate(enum fi_datatype datatype, const union element *left,
			    const union element *right)
{
	const struct datatype *type = &datatypes[datatype];
	long double _Complex a, b;

	if (type->kind & INTEGER) {
		/* With its sign bit flipped, a signed integer sorts as an unsigned one. */
		uint128 sign = (uint128)(type->kind == SIGNED) << (8 * type->bytes - 1);
		uint128 i = get_integer(left, type->bytes) ^ sign;
		uint128 j = get_integer(right, type->bytes) ^ sign;

		return i == j ? EQUAL : i < j ? LESS : GREATER;
	}
	a = get_floating(left, datatype);
	b = get_floating(right, datatype);
	if (a == b)
		return EQUAL;
	if (type->kind == REAL && (long double)a < (long double)b)
		return LESS;
	return type->kind == REAL && (long double)a > (long double)b ? GREATER : UNRELATED;
}

/* Serves every type, given for a floating one that @op is a sum, a product or logical. */
#define ARITHMETIC(op, a, b) \
	((op) == FI_SUM ? (a) + (b) : (op) == FI_PROD ? (a) * (b) : logical(op, (a) != 0, (b) != 0))

static unsigned int logical(enum fi_op op, bool a, bool b)
{
	return op == FI_LOR ? a || b : op == FI_LAND ? a && b : a != b;
}

static uint128 combine_integers(enum fi_op op, uint128 target, uint128 operand, uint128 mask)
{
	switch (op) {
	case FI_BOR:
		return target | operand;
	case FI_BAND:
		return target & operand;
	case FI_BXOR:
		return target ^ operand;
	case FI_MSWAP:
		return (operand & mask) | (target & ~mask);
	default:
		return ARITHMETIC(op, target, operand);
	}
}

/* Each type computes in its own precision: a wider one would round twice. */
static void combine_floating(enum fi_datatype datatype, enum fi_op op, union element *value,
			     const union element *operand)
{
	switch (datatype) {
	case FI_FLOAT:
		value->f = ARITHMETIC(op, value->f, operand->f);
		break;
	case FI_DOUBLE:
		value->d = ARITHMETIC(op, value->d, operand->d);
		break;
	case FI_LONG_DOUBLE:
		value->ld = ARITHMETIC(op, value->ld, operand->ld);
		break;
	case FI_FLOAT_COMPLEX:
		value->fc = ARITHMETIC(op, value->fc, operand->fc);
		break;
	case FI_DOUBLE_COMPLEX:
		value->dc = ARITHMETIC(op, value->dc, operand->dc);
		break;
	default:
		value->ldc = ARITHMETIC(op, value->ldc, operand->ldc);
	}
}

/* Turns @value, the target's, into what the target should hold; false if it is to be left alone. */
static bool combine(enum fi_datatype datatype, enum fi_op op, size_t bytes, union element *value,
		    const union element *operand, const union element *compare)
{
	unsigned int replaces_if = operations[op].replaces_if;

	if (op == FI_ATOMIC_READ ||
	    (replaces_if &&
	     !(replaces_if & relate(datatype, uet_atomic_compares(op) ? compare : operand, value))))
		return false;
	if (replaces_if || op == FI_ATOMIC_WRITE)
		memcpy(value, operand, bytes);
	else if (datatypes[datatype].kind & INTEGER)
		set_integer(value, bytes,
			    combine_integers(op, get_integer(value, bytes),
					     get_integer(operand, bytes),
					     get_integer(compare, bytes)));
	else
		combine_floating(datatype, op, value, operand);
	return true;
}

/* The size of the CPU's atomic access that covers the element at @target; 0 if none does. */
static size_t atomic_width(const void *target, size_t bytes)
{
	return bytes <= sizeof(uint64_t) && !((uintptr_t)target & (bytes - 1)) ? bytes : 0;
}

static void load(union element *value, const void *target, size_t bytes)
{
	switch (atomic_width(target, bytes)) {
	case 1:
		value->u8 = __atomic_load_n((const uint8_t *)target, __ATOMIC_SEQ_CST);
		break;
	case 2:
		value->u16 = __atomic_load_n((const uint16_t *)target, __ATOMIC_SEQ_CST);
		break;
	case 4:
		value->u32 = __atomic_load_n((const uint32_t *)target, __ATOMIC_SEQ_CST);
		break;
	case 8:
		value->u64 = __atomic_load_n((const uint64_t *)target, __ATOMIC_SEQ_CST);
		break;
	default:
		memcpy(value, target, bytes);
	}
}

/* Stores @value, unless someone has changed the target since it held @earlier. */
static bool replace(void *target, size_t bytes, const union element *earlier,
		    const union element *value)
{
	switch (atomic_width(target, bytes)) {
	case 1:
		return __sync_bool_compare_and_swap((uint8_t *)target, earlier->u8, value->u8);
	case 2:
		return __sync_bool_compare_and_swap((uint16_t *)target, earlier->u16, value->u16);
	case 4:
		return __sync_bool_compare_and_swap((uint32_t *)target, earlier->u32, value->u32);
	case 8:
		return __sync_bool_compare_and_swap((uint64_t *)target, earlier->u64, value->u64);
	default:
		memcpy(target, value, bytes);
		return true;
	}
}

static void apply(enum fi_datatype datatype, enum fi_op op, size_t bytes, char *target,
		  const char *operands, const char *compares, char *fetched, size_t count)
{
	union element operand = { .ldc = 0 }, compare = { .ldc = 0 }, earlier, value;

	for (size_t at = 0; at < count * bytes; at += bytes) {
		if (op != FI_ATOMIC_READ)
			memcpy(&operand, operands + at, bytes);
		if (uet_atomic_compares(op))
			memcpy(&compare, compares + at, bytes);
		do {
			load(&earlier, target + at, bytes);
			memcpy(&value, &earlier, bytes);
		} while (combine(datatype, op, bytes, &value, &operand, &compare) &&
			 !replace(target + at, bytes, &earlier, &value));
		if (fetched)
			memcpy(fetched + at, &earlier, bytes);
	}
}

/* The common sizes get a loop of their own, in which copies and size tests cost nothing. */
[[gnu::flatten]] void uet_atomic_apply(enum fi_datatype datatype, enum fi_op op, void *target,
				       const void *operands, const void *compares, void *fetched,
				       size_t count)
{
	size_t bytes = datatypes[datatype].bytes;

	if (bytes == 8)
		apply(datatype, op, 8, target, operands, compares, fetched, count);
	else if (bytes == 4)
		apply(datatype, op, 4, target, operands, compares, fetched, count);
	else
		apply(datatype, op, bytes, target, operands, compares, fetched, count);
}
