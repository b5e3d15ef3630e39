/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The dpdk back end in an application that starts and ends EAL itself. Its port is a pair of
 * rings, so the test can hand it any frame. The module must lie beside this program.
 */
#include "test/net/station.h"

#include <rte_arp.h>
#include <rte_eth_ring.h>
#include <rte_ethdev.h>

#define RING_SLOTS 64
#define PRIORITY_3 0x6000

static struct rte_ring *to_port, *from_port;
static struct rte_mempool *pool;
static struct station station;

static int set_up(void **state)
{
	static char text[] = "test --no-pci --no-huge -m 128 --no-shconf --no-telemetry "
			     "--log-level=error";
	char *words[16], *rest = text;
	int count = 0;

	while ((words[count] = strsep(&rest, " ")))
		count++;
	require(rte_eal_init(count, words) >= 0);
	to_port = rte_ring_create("to", RING_SLOTS, SOCKET_ID_ANY, 0);
	from_port = rte_ring_create("from", RING_SLOTS, SOCKET_ID_ANY, 0);
	pool = rte_pktmbuf_pool_create("test", RING_SLOTS, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
				       SOCKET_ID_ANY);
	require(to_port && from_port && pool);
	require(rte_eth_from_rings("test", &to_port, 1, &from_port, 1, 0) >= 0);
	setenv("FI_UET_DPDK_DEVICES", "net_ring_test", true);
	setenv("FI_UET_DPDK_ADDR", "10.0.0.2/24", true);
	station_init(&station, "dpdk", nullptr);
	return station_open(&station, "10.0.0.2", 0);
}

static int tear_down(void **state)
{
	station_close(&station);
	return rte_eal_cleanup();
}

static struct rte_mbuf *make_question(uint32_t asker)
{
	static const struct rte_ether_addr mac = { { 2, 0, 0, 0, 0, 1 } };
	struct rte_mbuf *frame = rte_pktmbuf_alloc(pool);
	struct rte_ether_hdr *ethernet;

	require(frame);
	ethernet = (void *)rte_pktmbuf_append(frame, RTE_ETHER_MIN_LEN);
	require(ethernet);
	*ethernet =
		(struct rte_ether_hdr){ .src_addr = mac, .ether_type = htons(RTE_ETHER_TYPE_ARP) };
	*(struct rte_arp_hdr *)(ethernet + 1) =
		(struct rte_arp_hdr){ .arp_hardware = htons(RTE_ARP_HRD_ETHER),
				      .arp_protocol = htons(RTE_ETHER_TYPE_IPV4),
				      .arp_hlen = RTE_ETHER_ADDR_LEN,
				      .arp_plen = sizeof(asker),
				      .arp_opcode = htons(RTE_ARP_OP_REQUEST),
				      .arp_data = { .arp_sha = mac,
						    .arp_sip = htonl(asker),
						    .arp_tip = htonl(RTE_IPV4(10, 0, 0, 2)) } };
	return frame;
}

static size_t drain(void)
{
	size_t count = 0;

	for (void *frame; !rte_ring_dequeue(from_port, &frame); count++)
		rte_pktmbuf_free(frame);
	return count;
}

static size_t answers_to(struct rte_mbuf *frame)
{
	drain();
	require(!rte_ring_enqueue(to_port, frame));
	station_poll(&station, nullptr, 0);
	return drain();
}

static size_t answers_to_tagged(uint16_t tag, bool stripped)
{
	struct rte_mbuf *frame = make_question(RTE_IPV4(10, 0, 0, 1));

	frame->vlan_tci = tag;
	frame->ol_flags = RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
	require(stripped || !rte_vlan_insert(&frame));
	return answers_to(frame);
}

static void receive__takes_a_priority_tag_but_no_vlan(void **state)
{
	for (int stripped = 0; stripped < 2; stripped++) {
		assert_int_equal(answers_to_tagged(PRIORITY_3, stripped), 1);
		assert_int_equal(answers_to_tagged(PRIORITY_3 | 100, stripped), 0);
	}
}

static void arp__answers_a_question_but_no_announcement(void **state)
{
	assert_int_equal(answers_to(make_question(RTE_IPV4(10, 0, 0, 1))), 1);
	assert_int_equal(answers_to(make_question(RTE_IPV4(10, 0, 0, 2))), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(receive__takes_a_priority_tag_but_no_vlan),
		cmocka_unit_test(arp__answers_a_question_but_no_announcement),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
