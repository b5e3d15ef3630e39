/* SPDX-License-Identifier: BSD-2-Clause */
/* FI_THREAD_SAFE. cmocka's assertions are for one thread, so the others count what goes wrong. */
#include "test/api/fixture.h"

#include <pthread.h>
#include <stdatomic.h>

#define THREADS 4
#define ROUNDS 300
#define KEY 1

struct team {
	struct node *a, *b;
	atomic_uint next_id, faults;
	atomic_uint received[THREADS * ROUNDS];
	uint64_t inbox[THREADS * ROUNDS];
	uint64_t total;
};

static struct team *team_open(const struct wants *wants)
{
	struct team *team = (void *)blank(sizeof(*team));

	pair_open(wants, &team->a, &team->b);
	return team;
}

static void team_run(struct team *team, void *(*work)(void *team))
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		assert_ok(pthread_create(&threads[i], nullptr, work, team));
	for (int i = 0; i < THREADS; i++)
		assert_ok(pthread_join(threads[i], nullptr));
	assert_int_equal(team->faults, 0);
}

static void check(struct team *team, bool holds)
{
	team->faults += !holds;
}

static void *exchange(void *arg)
{
	struct team *team = arg;
	uint64_t first = (uint64_t)team->next_id++ * ROUNDS;

	for (uint64_t tag = first; tag < first + ROUNDS && !team->faults; tag++) {
		struct fi_cq_tagged_entry entry = {};

		check(team, !fi_tinject(team->a->ep, &tag, sizeof(tag), PEER, tag));
		check(team, !fi_trecv(team->b->ep, &team->inbox[tag], sizeof(tag), nullptr, PEER,
				      tag, 0, nullptr));
		/* Any thread may get any other's completion. */
		check(team, fi_cq_sread(team->b->cq, &entry, 1, nullptr, PATIENCE_MS) == 1);
		check(team, team->inbox[entry.tag] == entry.tag);
		team->received[entry.tag]++;
	}
	return nullptr;
}

static void threads__share_endpoints_and_a_queue(void **state)
{
	struct team *team = team_open(&(struct wants){ .msg_order = FI_ORDER_SAS });

	team_run(team, exchange);
	for (size_t i = 0; i < UET_ARRAY_SIZE(team->received); i++)
		assert_int_equal(team->received[i], 1);
}

/* Each waits for its own turn, so a single lost wake-up stops them all. */
static void *take_turns(void *arg)
{
	struct team *team = arg;
	const uint64_t one = 1;

	for (uint64_t turn = team->next_id++; turn < THREADS * ROUNDS && !team->faults;
	     turn += THREADS) {
		check(team, !fi_cntr_wait(team->a->cntr, turn, PATIENCE_MS));
		check(team,
		      !fi_inject_atomic(team->a->ep, &one, 1, PEER, 0, KEY, FI_UINT64, FI_SUM));
	}
	return nullptr;
}

static void threads__wait_on_one_counter_for_different_values(void **state)
{
	struct team *team = team_open(&(struct wants){ .op_flags = FI_DELIVERY_COMPLETE,
						       .counted = FI_WRITE | FI_REMOTE_WRITE });

	node_expose(team->b, &team->total, sizeof(team->total), FI_REMOTE_WRITE, KEY, 0);
	team_run(team, take_turns);
	assert_ok(fi_cntr_wait(team->b->cntr, THREADS * ROUNDS, PATIENCE_MS));
	assert_int_equal(team->total, THREADS * ROUNDS);
}

static void *churn(void *arg)
{
	struct team *team = arg;
	struct node *a = team->a;
	uint64_t id = team->next_id++;
	struct sockaddr_in name;
	size_t len = sizeof(name);

	check(team, !fi_getname(&team->b->ep->fid, &name, &len));
	for (int round = 0; round < ROUNDS / 10 && !team->faults; round++) {
		struct fid_ep *ep;
		struct fid_mr *mr;
		fi_addr_t dest;

		if (fi_av_insert(a->av, &name, 1, &dest, 0, nullptr) != 1 ||
		    fi_mr_reg(a->domain, &id, sizeof(id), FI_REMOTE_READ, 0, id, 0, &mr, nullptr) ||
		    fi_endpoint(a->domain, a->info, &ep, nullptr)) {
			check(team, false);
			break;
		}
		check(team, !fi_ep_bind(ep, &a->av->fid, 0));
		check(team, !fi_ep_bind(ep, &a->cq->fid, FI_TRANSMIT | FI_RECV));
		check(team, !fi_enable(ep));
		check(team, !fi_inject(a->ep, &id, sizeof(id), dest));
		check(team, fi_cq_read(a->cq, nullptr, 0) == -FI_EAGAIN);
		check(team, !fi_close(&ep->fid) && !fi_close(&mr->fid));
		check(team, !fi_av_remove(a->av, &dest, 1, 0));
	}
	return nullptr;
}

static void threads__open_and_close_objects_beside_traffic(void **state)
{
	struct team *team = team_open(&(struct wants){});

	team_run(team, churn);
	await_counter(team->b, "rx_unexpected", THREADS * (ROUNDS / 10));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		API_TEST(threads__share_endpoints_and_a_queue),
		API_TEST(threads__wait_on_one_counter_for_different_values),
		API_TEST(threads__open_and_close_objects_beside_traffic),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
