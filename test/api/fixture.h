/* SPDX-License-Identifier: BSD-2-Clause */
/* Endpoints on loopback, through libfabric's public API. Whatever a test leaves open is closed. */
#pragma once

#include "common/base.h"
#include "test/unit/unit.h"

#include <netinet/in.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_ext_uet.h>
#include <rdma/fi_tagged.h>
#include <string.h>

#define API_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_set_up, fixture_tear_down)
#define API_VERSION FI_VERSION(1, 17)
/* Only a failing test waits this long. */
#define PATIENCE_MS 60000
/* A node's only peer, or its first. */
#define PEER 0

#define assert_ok(call) assert_int_equal(call, 0)
#define assert_fails(call, err) assert_int_equal(call, -(err))
#define assert_contains(text, part) assert_non_null(strstr(text, part))

/* Repeats a call while it says -FI_EAGAIN, and it must then succeed. */
#define post(node, call)                                                                    \
	do {                                                                                \
		uint64_t deadline_ns = patience_deadline_ns();                              \
		ssize_t posted;                                                             \
		while ((posted = (call)) == -FI_EAGAIN && uet_monotonic_ns() < deadline_ns) \
			(void)fi_cq_read((node)->cq, nullptr, 0);                           \
		assert_ok(posted);                                                          \
	} while (0)

static inline uint64_t patience_deadline_ns(void)
{
	return uet_monotonic_ns() + PATIENCE_MS * UET_MS;
}

/* All zero gives an enabled, unordered RDM endpoint that can do everything. */
struct wants {
	enum fi_ep_type type;
	uint64_t caps, msg_order, op_flags;
	int mr_mode;
	uint32_t tclass;
	const char *port;
	const char *domain_auth_key, *ep_auth_key;
	uint64_t cq_flags;
	enum fi_cq_format cq_format; /* tagged, if unspecified */
	uint64_t counted;	     /* what its counter is bound for */
	bool disabled;
};

/* An endpoint with a fabric, and so with settings, of its own. */
struct node {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_cntr *cntr;
	struct fid_ep *ep;
};

int fixture_set_up(void **state);
int fixture_tear_down(void **state);

/* Hints that name uet and nothing else; the caller frees them. */
struct fi_info *hints_new(void);

struct node *node_open(const struct wants *wants);
void node_close(struct node *node);
/* Opens two nodes, each of which knows the other as PEER. */
void pair_open(const struct wants *wants, struct node **a, struct node **b);

struct sockaddr_in node_name(const struct node *node);
fi_addr_t node_insert(struct node *node, struct sockaddr_in name);
/* Registers memory until the node closes. */
struct fid_mr *node_expose(struct node *node, void *memory, size_t len, uint64_t access,
			   uint64_t key, uint64_t flags);

uint64_t counter_of(const struct node *node, const char *name);
void await_counter(struct node *node, const char *name, uint64_t least);
/* For so many received that, on a busy machine, the whole takes longer than our patience. */
void await_bytes(struct node *node, uint64_t least);

/* Waits for the next entry, which must be a success with @context. */
struct fi_cq_tagged_entry expect_done(struct node *node, const void *context);
/* The same for a failure; an @err of 0 means any. */
struct fi_cq_err_entry expect_error(struct node *node, const void *context, int err);
void expect_nothing(struct node *node);
/* Carries one checked message from @from to @to, which it knows as @dest. */
void expect_working(struct node *from, fi_addr_t dest, struct node *to);

/* Zeroed memory that lasts until the nodes have closed. */
uint8_t *blank(size_t len);
/* The same, filled with bytes that depend on their offset and on @seed. */
uint8_t *patterned(size_t len, unsigned int seed);

#define WINDOW (4 * UET_MIB)
/* One WINDOW of pages over and over, and then a last of its own. The caller unmaps it. */
uint8_t *map_huge(size_t len);

/* A bound UDP socket on loopback that answers nothing; the caller closes it. */
int silent_socket(struct sockaddr_in *name);

void stderr_capture(void);
/* Ends the capture. The text lasts until the next. */
const char *stderr_captured(void);
