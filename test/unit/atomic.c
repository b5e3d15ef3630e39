/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/ses/atomic.h"

#include "common/random.h"
#include "test/unit/unit.h"

#include <complex.h>
#include <math.h>
#include <pthread.h>
#include <stdckdint.h>
#include <string.h>
#include <sys/mman.h>

#define COUNT 400
#define ADDITIONS 50000

typedef __int128 int128;
typedef unsigned __int128 uint128;

/* The model: the formulas of fi_atomic(3) in each C type. False if the type lacks @op. */
#define ANY_CASES                           \
	case FI_LOR:                        \
		t = t || b;                 \
		break;                      \
	case FI_LAND:                       \
		t = t && b;                 \
		break;                      \
	case FI_LXOR:                       \
		t = (t && !b) || (!t && b); \
		break;                      \
	case FI_ATOMIC_READ:                \
		break;                      \
	case FI_ATOMIC_WRITE:               \
		t = b;                      \
		break;                      \
	case FI_CSWAP:                      \
		t = c == t ? b : t;         \
		break;                      \
	case FI_CSWAP_NE:                   \
		t = c != t ? b : t;         \
		break;
#define ORDERED_CASES               \
	case FI_MIN:                \
		t = b < t ? b : t;  \
		break;              \
	case FI_MAX:                \
		t = b > t ? b : t;  \
		break;              \
	case FI_CSWAP_LE:           \
		t = c <= t ? b : t; \
		break;              \
	case FI_CSWAP_LT:           \
		t = c < t ? b : t;  \
		break;              \
	case FI_CSWAP_GE:           \
		t = c >= t ? b : t; \
		break;              \
	case FI_CSWAP_GT:           \
		t = c > t ? b : t;  \
		break;
#define COMPLEX_CASES   \
	ANY_CASES       \
	case FI_SUM:    \
		t += b; \
		break;  \
	case FI_PROD:   \
		t *= b; \
		break;
#define REAL_CASES COMPLEX_CASES ORDERED_CASES
#define INTEGER_CASES                        \
	ANY_CASES ORDERED_CASES case FI_SUM: \
	(void)ckd_add(&t, t, b);             \
	break;                               \
	case FI_PROD:                        \
		(void)ckd_mul(&t, t, b);     \
		break;                       \
	case FI_BOR:                         \
		t |= b;                      \
		break;                       \
	case FI_BAND:                        \
		t &= b;                      \
		break;                       \
	case FI_BXOR:                        \
		t ^= b;                      \
		break;                       \
	case FI_MSWAP:                       \
		t = (b & c) | (t & ~c);      \
		break;

/* Values often repeat or are zero, so that comparisons and logic go both ways. */
static uint128 draw_INTEGER(struct uet_random *random)
{
	uint128 wide = (uint128)uet_random_next(random) << 64;

	wide |= uet_random_next(random);
	return uet_random_below(random, 2) ? wide : wide % 3 - 1;
}

static long double draw_REAL(struct uet_random *random)
{
	static const long double special[] = { 0, -0.0L, 1, -1, INFINITY, NAN };
	uint32_t pick = uet_random_below(random, 10);

	return pick < UET_ARRAY_SIZE(special) ? special[pick]
					      : (int64_t)uet_random_next(random) / 3e15L;
}

static long double complex draw_COMPLEX(struct uet_random *random)
{
	long double complex value = 0;

	for (int part = 0; part < 2; part++)
		if (uet_random_below(random, 2))
			value += (part ? I : 1) *
				 ((int)uet_random_below(random, 4) / 3.0L - 1 / 3.0L);
	return value;
}

/* Checks one pair on arrays that start @skew bytes past alignment. */
/* NOLINTBEGIN(bugprone-macro-parentheses,misc-redundant-expression) */
#define MODEL(name, type, kind)                                                                  \
	static bool name(enum fi_datatype datatype, enum fi_op op, size_t skew)                  \
	{                                                                                        \
		type before[3][COUNT], expected[COUNT], after[2][COUNT], arena[4][COUNT + 1];    \
		struct uet_random random = { op };                                               \
		char *at[4];                                                                     \
                                                                                                 \
		assert_int_equal(uet_atomic_size(datatype), sizeof(type));                       \
		for (size_t i = 0; i < COUNT; i++) {                                             \
			type t = before[0][i] = (type)draw_##kind(&random);                      \
			type b = before[1][i] = (type)draw_##kind(&random);                      \
			type c = before[2][i] = (type)draw_##kind(&random);                      \
                                                                                                 \
			switch (op) {                                                            \
				kind##_CASES default : return false;                             \
			}                                                                        \
			expected[i] = t;                                                         \
		}                                                                                \
		for (size_t i = 0; i < 4; i++)                                                   \
			at[i] = memcpy((char *)arena[i] + skew, before[MIN(i, 2)],               \
				       sizeof(expected));                                        \
		uet_atomic_apply(datatype, op, at[0], at[1], at[2], at[3], COUNT);               \
		memcpy(after[0], at[0], sizeof(expected));                                       \
		memcpy(after[1], at[3], sizeof(expected));                                       \
		for (size_t i = 0; i < COUNT; i++)                                               \
			if (!SAME(after[0][i], expected[i]) || !SAME(after[1][i], before[0][i])) \
				fail_msg(#type ", operation %d, element %zu", op, i);            \
		return true;                                                                     \
	}
#define SAME(a, b) ((a) == (b) || ((a) != (a) && (b) != (b)))

MODEL(check_i8, int8_t, INTEGER)
MODEL(check_u8, uint8_t, INTEGER)
MODEL(check_i16, int16_t, INTEGER)
MODEL(check_u16, uint16_t, INTEGER)
MODEL(check_i32, int32_t, INTEGER)
MODEL(check_u32, uint32_t, INTEGER)
MODEL(check_i64, int64_t, INTEGER)
MODEL(check_u64, uint64_t, INTEGER)
MODEL(check_i128, int128, INTEGER)
MODEL(check_u128, uint128, INTEGER)
MODEL(check_f, float, REAL)
MODEL(check_d, double, REAL)
MODEL(check_ld, long double, REAL)
MODEL(check_fc, float complex, COMPLEX)
MODEL(check_dc, double complex, COMPLEX)
MODEL(check_ldc, long double complex, COMPLEX)
/* NOLINTEND(bugprone-macro-parentheses,misc-redundant-expression) */

/* Both in UET's order. */
static const struct {
	enum fi_datatype datatype;
	bool (*check)(enum fi_datatype datatype, enum fi_op op, size_t skew);
} models[] = {
	{ FI_INT8, check_i8 },		{ FI_UINT8, check_u8 },
	{ FI_INT16, check_i16 },	{ FI_UINT16, check_u16 },
	{ FI_INT32, check_i32 },	{ FI_UINT32, check_u32 },
	{ FI_INT64, check_i64 },	{ FI_UINT64, check_u64 },
	{ FI_INT128, check_i128 },	{ FI_UINT128, check_u128 },
	{ FI_FLOAT, check_f },		{ FI_DOUBLE, check_d },
	{ FI_FLOAT_COMPLEX, check_fc }, { FI_DOUBLE_COMPLEX, check_dc },
	{ FI_LONG_DOUBLE, check_ld },	{ FI_LONG_DOUBLE_COMPLEX, check_ldc },
};
static const int ops[] = { FI_MIN,	FI_MAX,		FI_SUM,		 -1 /* DIFF */, FI_PROD,
			   FI_LOR,	FI_LAND,	FI_BOR,		 FI_BAND,	FI_LXOR,
			   FI_BXOR,	FI_ATOMIC_READ, FI_ATOMIC_WRITE, FI_CSWAP,	FI_CSWAP_NE,
			   FI_CSWAP_LE, FI_CSWAP_LT,	FI_CSWAP_GE,	 FI_CSWAP_GT,	FI_MSWAP };

static void atomic_apply__every_valid_pair_follows_the_model(void **state)
{
	for (size_t i = 0; i < UET_ARRAY_SIZE(models); i++) {
		enum fi_datatype datatype = models[i].datatype;

		for (enum fi_op op = FI_MIN; op <= FI_MSWAP; op++) {
			bool defined = models[i].check(datatype, op, 0) &&
				       models[i].check(datatype, op, 1);

			assert_int_equal(uet_atomic_valid(UET_ATOMIC_PLAIN, datatype, op),
					 defined && op < FI_CSWAP && op != FI_ATOMIC_READ);
			assert_int_equal(uet_atomic_valid(UET_ATOMIC_FETCH, datatype, op),
					 defined && op < FI_CSWAP);
			assert_int_equal(uet_atomic_valid(UET_ATOMIC_COMPARE, datatype, op),
					 defined && op >= FI_CSWAP);
		}
	}
}

static void atomic_valid__refuses_unknown_numbers(void **state)
{
	static const int unknown[] = { -1, FI_MSWAP + 1, 256, INT32_MAX };

	assert_int_equal(uet_atomic_size(FI_UINT128 + 1), 0);
	for (size_t i = 0; i < UET_ARRAY_SIZE(unknown); i++) {
		assert_false(uet_atomic_valid(UET_ATOMIC_FETCH, unknown[i], FI_SUM));
		assert_false(uet_atomic_valid(UET_ATOMIC_FETCH, FI_INT8, unknown[i]));
		assert_false(uet_atomic_valid(UET_ATOMIC_COMPARE, FI_INT8, unknown[i]));
	}
}

static void atomic_from_wire__follows_the_specification(void **state)
{
	for (size_t pair = 0; pair <= UINT16_MAX; pair++) {
		size_t d = pair >> 8, o = pair & 0xff;
		bool known = d < UET_ARRAY_SIZE(models) && o < UET_ARRAY_SIZE(ops) && ops[o] >= 0;
		uint8_t wire_datatype, wire_op;
		enum fi_datatype datatype;
		enum fi_op op;

		assert_int_equal(uet_atomic_from_wire(d, o, &datatype, &op), known);
		if (!known)
			continue;
		assert_int_equal(datatype, models[d].datatype);
		assert_int_equal(op, ops[o]);
		uet_atomic_to_wire(datatype, op, &wire_datatype, &wire_op);
		assert_int_equal(wire_datatype << 8 | wire_op, pair);
	}
}

static void atomic_apply__read_needs_no_operand_and_never_writes(void **state)
{
	void *target = mmap(nullptr, 64, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(target, MAP_FAILED);
	for (size_t i = 0; i < UET_ARRAY_SIZE(models); i++) {
		uint8_t fetched[32] = { 1 };

		uet_atomic_apply(models[i].datatype, FI_ATOMIC_READ, target, nullptr, nullptr,
				 fetched, 1);
		assert_int_equal(fetched[0], 0);
	}
	munmap(target, 64);
}

static void *add_ones(void *total)
{
	for (int i = 0; i < ADDITIONS; i++)
		uet_atomic_apply(FI_DOUBLE, FI_SUM, total, &(double){ 1 }, nullptr, nullptr, 1);
	return nullptr;
}

static void atomic_apply__threads_lose_no_update(void **state)
{
	pthread_t thread;
	double total = 0;

	assert_int_equal(pthread_create(&thread, nullptr, add_ones, &total), 0);
	add_ones(&total);
	pthread_join(thread, nullptr);
	assert_int_equal((int)total, 2 * ADDITIONS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(atomic_apply__every_valid_pair_follows_the_model),
		cmocka_unit_test(atomic_valid__refuses_unknown_numbers),
		cmocka_unit_test(atomic_from_wire__follows_the_specification),
		cmocka_unit_test(atomic_apply__read_needs_no_operand_and_never_writes),
		cmocka_unit_test(atomic_apply__threads_lose_no_update),
	};

	return cmocka_run_group_tests_name("atomic", tests, nullptr, nullptr);
}
