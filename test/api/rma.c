/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/api/fixture.h"

#include <sys/mman.h>

#define KEY UINT64_C(0xfedcba9876543210)
#define REMOTE (FI_REMOTE_READ | FI_REMOTE_WRITE)
#define LEN (UET_MIB + 77)
#define MR_BASIC 1

static ssize_t transfer(struct node *node, uint64_t kind, void *buf, size_t len, uint64_t key,
			uint64_t flags)
{
	const struct fi_msg_rma msg = { .msg_iov = &(struct iovec){ buf, len },
					.iov_count = 1,
					.rma_iov = &(struct fi_rma_iov){ 0, len, key },
					.rma_iov_count = 1,
					.context = buf };

	return (kind == FI_WRITE ? fi_writemsg : fi_readmsg)(node->ep, &msg, flags);
}

static void write__is_in_memory_when_delivery_completes(void **state)
{
	uint8_t *target = blank(LEN);
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	node_expose(b, target, LEN, REMOTE, KEY, 0);
	for (size_t len = 1; len <= LEN; len *= 16) {
		uint8_t *sent = patterned(len, len);

		assert_ok(transfer(a, FI_WRITE, sent, len, KEY, FI_DELIVERY_COMPLETE));
		assert_int_equal(expect_done(a, sent).flags, FI_RMA | FI_WRITE);
		/* This only takes the target's lock, so that ThreadSanitizer sees the order. */
		counter_of(b, "rx_bytes");
		assert_memory_equal(target, sent, len + 1);
	}
	expect_nothing(b);
}

static void rma__every_call_reaches_a_scattered_region_and_is_counted_once(void **state)
{
	uint8_t *sent = patterned(LEN, 1), *target = blank(LEN), *got = blank(LEN);
	const struct iovec pieces[] = { { target + 1000, LEN - 1000 }, { target, 1000 } };
	struct fi_cq_tagged_entry entry;
	struct node *a, *b;
	struct fid_mr *mr;

	pair_open(&(struct wants){ .msg_order = FI_ORDER_RAW | FI_ORDER_WAW,
				   .counted = FI_READ | FI_WRITE },
		  &a, &b);
	assert_ok(fi_mr_regv(b->domain, pieces, 2, REMOTE, 0, KEY, 0, &mr, nullptr));
	assert_ok(fi_inject_write(a->ep, sent, 10, PEER, 0, KEY));
	assert_ok(fi_inject_writedata(a->ep, sent + 10, 10, 5, PEER, 10, KEY));
	entry = expect_done(b, nullptr);
	assert_int_equal(entry.flags, FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
	assert_int_equal(entry.data, 5);
	assert_ok(fi_writedata(a->ep, sent + 20, 80, nullptr, 6, PEER, 20, KEY, a));
	assert_int_equal(expect_done(b, nullptr).data, 6);
	assert_ok(fi_write(a->ep, sent + 100, 100, nullptr, PEER, 100, KEY, a));
	assert_ok(fi_writev(a->ep, &(struct iovec){ sent + 200, LEN - 200 }, nullptr, 1, PEER, 200,
			    KEY, a));
	assert_ok(fi_read(a->ep, got, 300, nullptr, PEER, 0, KEY, a));
	assert_ok(fi_readv(a->ep, &(struct iovec){ got + 300, LEN - 300 }, nullptr, 1, PEER, 300,
			   KEY, a));
	for (int i = 0; i < 5; i++)
		expect_done(a, a);
	assert_ok(fi_cntr_wait(a->cntr, 7, PATIENCE_MS));
	assert_int_equal(fi_cntr_read(a->cntr), 7);
	assert_ok(fi_close(&mr->fid));
	assert_memory_equal(got, sent, LEN);
	assert_memory_equal(target, sent + LEN - 1000, 1000);
}

static void rma__bad_key_range_or_access_fails_and_touches_nothing(void **state)
{
	uint8_t *sent = patterned(LEN + 1, 1), *target = blank(LEN), *got = blank(LEN);
	struct fi_cq_err_entry error;
	struct node *a, *b;

	pair_open(
		&(struct wants){ .op_flags = FI_DELIVERY_COMPLETE, .counted = FI_READ | FI_WRITE },
		&a, &b);
	node_expose(b, target, LEN, FI_REMOTE_READ, 1, 0);
	node_expose(b, target, LEN, FI_REMOTE_WRITE, 2, 0);
	assert_ok(fi_write(a->ep, sent, LEN, nullptr, PEER, 0, 3, a));
	error = expect_error(a, a, FI_EKEYREJECTED);
	assert_contains(fi_cq_strerror(a->cq, error.prov_errno, error.err_data, nullptr, 0),
			"no memory region has this key");
	assert_ok(fi_write(a->ep, sent, LEN, nullptr, PEER, 0, 1, a));
	expect_error(a, a, FI_EACCES);
	assert_ok(fi_read(a->ep, got, LEN, nullptr, PEER, 0, 2, a));
	expect_error(a, a, FI_EACCES);
	assert_ok(fi_write(a->ep, sent, LEN + 1, nullptr, PEER, 0, 2, a));
	error = expect_error(a, a, FI_EACCES);
	assert_contains(fi_cq_strerror(a->cq, error.prov_errno, error.err_data, nullptr, 0),
			"outside the memory region");
	assert_ok(fi_write(a->ep, sent, 2, nullptr, PEER, UINT64_MAX, 2, a));
	expect_error(a, a, FI_EACCES);
	assert_int_equal(fi_cntr_readerr(a->cntr), 5);
	assert_int_equal(fi_cntr_read(a->cntr), 0);
	expect_working(a, PEER, b);
	assert_memory_equal(target, got, LEN + 1);
}

static void mr_close__ends_access(void **state)
{
	uint8_t *target = blank(8);
	struct node *a, *b;
	struct fid_mr *mr;

	pair_open(&(struct wants){ .op_flags = FI_DELIVERY_COMPLETE }, &a, &b);
	assert_ok(fi_mr_reg(b->domain, target, 8, REMOTE, 0, KEY, 0, &mr, nullptr));
	assert_ok(fi_close(&mr->fid));
	assert_ok(fi_write(a->ep, "too late", 8, nullptr, PEER, 0, KEY, a));
	expect_error(a, a, FI_EKEYREJECTED);
	assert_int_equal(target[0], 0);
}

static void mr_reg__checks_keys_flags_and_limits(void **state)
{
	struct node *node = node_open(&(struct wants){});
	const struct iovec many[5] = {};
	struct fid_mr *mr = node_expose(node, nullptr, UINTPTR_MAX, REMOTE, KEY, 0);
	uint8_t raw[8];
	size_t raw_len = 0;
	uint64_t base, key;

	assert_int_equal(fi_mr_key(mr), KEY);
	assert_fails(fi_mr_raw_attr(mr, &base, raw, &raw_len, 0), FI_ETOOSMALL);
	assert_ok(fi_mr_raw_attr(mr, &base, raw, &raw_len, 0));
	assert_ok(fi_mr_map_raw(node->domain, base, raw, raw_len, &key, 0));
	assert_int_equal(key, KEY);
	node_expose(node, raw, 8, FI_SEND, KEY, 0);
	assert_fails(fi_mr_reg(node->domain, raw, 8, REMOTE, 0, KEY, 0, &mr, nullptr), FI_ENOKEY);
	assert_fails(fi_mr_reg(node->domain, raw, 8, REMOTE, 0, 1, UINT64_C(1) << 40, &mr, nullptr),
		     FI_EBADFLAGS);
	assert_fails(fi_mr_regv(node->domain, many, 5, REMOTE, 0, 1, 0, &mr, nullptr), FI_EINVAL);
}

static void mr_reg__reports_to_the_domains_event_queue(void **state)
{
	struct node *node = node_open(&(struct wants){});
	struct fid_domain *domain;
	struct fi_eq_entry entry;
	struct fid_eq *eq;
	struct fid_mr *mr;
	uint32_t event = 0;

	assert_ok(fi_eq_open(node->fabric, &(struct fi_eq_attr){}, &eq, nullptr));
	assert_ok(fi_domain(node->fabric, node->info, &domain, nullptr));
	assert_ok(fi_domain_bind(domain, &eq->fid, FI_REG_MR));
	assert_ok(fi_mr_reg(domain, &event, sizeof(event), REMOTE, 0, KEY, 0, &mr, node));
	assert_int_equal(fi_eq_read(eq, &event, &entry, sizeof(entry), 0), sizeof(entry));
	assert_true(event == FI_MR_COMPLETE && entry.fid == &mr->fid && entry.context == node);
	assert_ok(fi_close(&mr->fid));
	assert_ok(fi_close(&domain->fid));
	assert_ok(fi_close(&eq->fid));
}

static void mr_basic__uses_virtual_addresses_and_our_keys(void **state)
{
	uint8_t *target = patterned(64, 1), got[8];
	struct node *a, *b;
	uint64_t key;

	pair_open(&(struct wants){ .mr_mode = MR_BASIC }, &a, &b);
	key = fi_mr_key(node_expose(b, target, 64, REMOTE, 0, 0));
	assert_int_not_equal(fi_mr_key(node_expose(b, target, 64, REMOTE, 0, 0)), key);
	assert_ok(fi_read(a->ep, got, 8, nullptr, PEER, (uintptr_t)target + 16, key, a));
	expect_done(a, a);
	assert_memory_equal(got, target + 16, 8);
}

static void rma_event__counts_whole_writes_on_region_and_endpoint(void **state)
{
	uint8_t *sent = patterned(LEN, 1), *target = blank(LEN);
	struct fid_cntr *cntr;
	struct node *a, *b;
	struct fid_mr *mr;

	pair_open(&(struct wants){ .counted = REMOTE }, &a, &b);
	assert_ok(fi_cntr_open(b->domain, &(struct fi_cntr_attr){}, &cntr, nullptr));
	assert_ok(fi_mr_reg(b->domain, target, LEN, REMOTE, 0, KEY, FI_RMA_EVENT, &mr, nullptr));
	assert_ok(fi_mr_bind(mr, &cntr->fid, FI_REMOTE_WRITE));
	assert_ok(fi_mr_enable(mr));
	assert_ok(transfer(a, FI_WRITE, sent, LEN, KEY, 0));
	assert_ok(fi_cntr_wait(cntr, 1, PATIENCE_MS));
	assert_memory_equal(target, sent, LEN);
	expect_done(a, sent);
	assert_ok(transfer(a, FI_READ, sent, LEN, KEY, 0));
	expect_done(a, sent);
	assert_ok(fi_cntr_wait(b->cntr, 2, PATIENCE_MS));
	assert_int_equal(fi_cntr_read(b->cntr), 2);
	assert_int_equal(fi_cntr_read(cntr), 1);
	assert_fails(fi_close(&cntr->fid), FI_EBUSY);
	assert_ok(fi_close(&mr->fid));
	assert_ok(fi_close(&cntr->fid));
}

static void fence__holds_a_message_behind_a_write(void **state)
{
	uint8_t *sent = patterned(8 * LEN, 1), *target = blank(8 * LEN);
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	node_expose(b, target, 8 * LEN, REMOTE, KEY, 0);
	assert_ok(fi_recv(b->ep, nullptr, 0, nullptr, PEER, b));
	assert_ok(transfer(a, FI_WRITE, sent, 8 * LEN, KEY, 0));
	assert_ok(fi_sendmsg(a->ep, &(struct fi_msg){}, FI_FENCE));
	expect_done(b, b);
	assert_memory_equal(target, sent, 8 * LEN);
}

static void idempotent__is_rudi_only_where_both_sides_opt_in(void **state)
{
	uint8_t *sent = patterned(LEN, 1), *target = blank(LEN), *got = blank(LEN);
	struct node *a, *b;
	struct fid_mr *mr;

	pair_open(&(struct wants){}, &a, &b);
	mr = node_expose(b, target, LEN, REMOTE, KEY, FI_UET_IDEMPOTENT);
	assert_fails(fi_mr_bind(mr, &b->cntr->fid, FI_REMOTE_WRITE), FI_EINVAL);
	assert_fails(transfer(a, FI_WRITE, sent, LEN, KEY, FI_UET_IDEMPOTENT | FI_REMOTE_CQ_DATA),
		     FI_EBADFLAGS);
	assert_ok(transfer(a, FI_WRITE, sent, LEN, KEY, FI_UET_IDEMPOTENT | FI_DELIVERY_COMPLETE));
	expect_done(a, sent);
	assert_ok(transfer(a, FI_READ, got, LEN, KEY, FI_UET_IDEMPOTENT));
	expect_done(a, got);
	assert_memory_equal(got, sent, LEN);
	assert_true(counter_of(a, "tx_rudi_packets") > 0);
	assert_int_equal(counter_of(b, "pdcs_opened"), 0);

	node_expose(b, target, LEN, REMOTE, 1, 0);
	assert_ok(transfer(a, FI_READ, got, 8, 1, FI_UET_IDEMPOTENT));
	expect_error(a, got, FI_EACCES);
}

static void fence__waits_for_a_deferred_send(void **state)
{
	uint8_t *sent = patterned(LEN, 1), *got = blank(LEN), *flag = blank(8);
	struct node *a, *b;

	pair_open(&(struct wants){}, &a, &b);
	node_expose(b, flag, 8, REMOTE, KEY, 0);
	assert_ok(fi_tsend(a->ep, sent, LEN, nullptr, PEER, 1, a));
	assert_ok(transfer(a, FI_WRITE, sent, 8, KEY, FI_FENCE));
	await_counter(b, "rx_deferred", 1);
	assert_fails(fi_cq_sread(a->cq, got, 1, nullptr, 200), FI_EAGAIN);
	assert_ok(fi_trecv(b->ep, got, LEN, nullptr, PEER, 1, 0, b));
	expect_done(a, a);
	expect_done(a, sent);
	expect_done(b, b);
	assert_memory_equal(got, sent, LEN);
	assert_memory_equal(flag, sent, 8);
}

/* They travel in parts of 1 GiB, of which the first always fits. */
static void rma__of_gigabytes_is_done_whole_or_not_at_all(void **state)
{
	const size_t len = UET_GIB + WINDOW;
	const uint64_t flags[] = { 0, FI_UET_IDEMPOTENT };
	uint8_t *local = map_huge(len), *target = map_huge(len);
	uint8_t *head = patterned(WINDOW, 1), *tail = patterned(WINDOW, 2);
	struct fi_cq_tagged_entry entry;
	struct node *a, *b;

	memcpy(local, head, WINDOW);
	memcpy(local + UET_GIB, tail, WINDOW);
	pair_open(&(struct wants){}, &a, &b);
	node_expose(b, target, len - 1, REMOTE, 1, FI_UET_IDEMPOTENT);
	for (size_t i = 0; i < UET_ARRAY_SIZE(flags); i++) {
		assert_ok(transfer(a, FI_WRITE, local, len, 1, flags[i]));
		expect_error(a, local, FI_EACCES);
		assert_true(!memcmp(target, blank(WINDOW), WINDOW));
	}

	node_expose(b, target, len, REMOTE, KEY, 0);
	assert_ok(fi_writedata(a->ep, local, len, nullptr, 7, PEER, 0, KEY, a));
	await_bytes(b, len);
	expect_done(a, a);
	entry = expect_done(b, nullptr);
	assert_true(entry.data == 7 && entry.len == len);
	expect_nothing(b);
	memset(local, 0, WINDOW);
	memset(local + UET_GIB, 0, WINDOW);
	assert_ok(transfer(a, FI_READ, local, len, KEY, 0));
	await_bytes(a, len);
	expect_done(a, local);
	assert_memory_equal(local, head, WINDOW);
	assert_memory_equal(local + UET_GIB, tail, WINDOW);
	munmap(local, len);
	munmap(target, len);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		API_TEST(write__is_in_memory_when_delivery_completes),
		API_TEST(rma__every_call_reaches_a_scattered_region_and_is_counted_once),
		API_TEST(rma__bad_key_range_or_access_fails_and_touches_nothing),
		API_TEST(mr_close__ends_access),
		API_TEST(mr_reg__checks_keys_flags_and_limits),
		API_TEST(mr_reg__reports_to_the_domains_event_queue),
		API_TEST(mr_basic__uses_virtual_addresses_and_our_keys),
		API_TEST(rma_event__counts_whole_writes_on_region_and_endpoint),
		API_TEST(fence__holds_a_message_behind_a_write),
		API_TEST(idempotent__is_rudi_only_where_both_sides_opt_in),
		API_TEST(fence__waits_for_a_deferred_send),
		API_TEST(rma__of_gigabytes_is_done_whole_or_not_at_all),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
