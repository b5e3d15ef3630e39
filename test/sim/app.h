/* SPDX-License-Identifier: BSD-2-Clause */
/* What simulated applications do: post operations, wait for them, and check bytes. */
#pragma once

#include "test/sim/sim.h"
#include "test/unit/unit.h"

#define SIM_ALL_ORDERS                                                                             \
	(FI_ORDER_SAS | FI_ORDER_SAR | FI_ORDER_SAW | FI_ORDER_RAS | FI_ORDER_WAS | FI_ORDER_RAR | \
	 FI_ORDER_RAW | FI_ORDER_WAR | FI_ORDER_WAW)

/* Two hosts with an endpoint each. */
struct pair {
	struct sim *sim;
	struct sim_host *a, *b;
};

struct pair pair_start(const struct sim_link *link, const struct sim_endpoint *endpoint);

/* A buffer for the caller to free, whose every byte depends on @seed and its offset. */
uint8_t *pattern_create(uint64_t seed, size_t len);
void pattern_fill(uint64_t seed, uint8_t *bytes, size_t len);
void assert_pattern(uint64_t seed, const uint8_t *bytes, size_t len);

/* These ask for a completion, with @buffer as its context. @from may be NULL. */
void app_send(struct sim_host *host, const struct uet_addr *to, uint64_t tag, void *buffer,
	      size_t len, uint64_t flags);
void app_recv(struct sim_host *host, const struct uet_addr *from, uint64_t tag, void *buffer,
	      size_t len);
void app_rma(struct sim_host *host, const struct uet_addr *to, enum uet_op_kind kind, uint64_t key,
	     uint64_t offset, void *buffer, size_t len, uint64_t flags);
void app_register(struct sim_host *host, struct uet_region *region, uint64_t key, void *buffer,
		  size_t len);

/* Runs until @queue has an entry, which must be within an hour of virtual time, and takes it. */
struct uet_completion app_wait(struct sim *sim, struct uet_completions *queue);
/* The same, for an entry that must have @err. */
struct uet_completion app_expect(struct sim *sim, struct uet_completions *queue, int err);

/* Sends one checked message, and waits until both sides have completed it. */
void app_transfer(struct sim_host *from, struct sim_host *to, size_t len);

/* Closes the endpoint in good order, and returns how long that took. */
uint64_t app_close(struct sim_host *host);

/*
 * Runs @test for seeds 1 to @count, printing each before it starts. UET_SIM_SEED names one seed to
 * run instead, and UET_SIM_SEEDS another count.
 */
void for_each_seed(uint64_t count, void (*test)(uint64_t seed));

/* A link with faults, sizes and speeds that the seed picks. */
struct sim_link random_link(struct uet_random *random);
