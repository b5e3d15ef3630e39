#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# Checked transfers in each delivery mode, and on each kind of host and network.
# shellcheck source=test/system/harness.sh
. "$(dirname "$0")/harness.sh"

test_ordered_runs_as_rod() {
	fabric_leaf_spine
	transfer
	expect_endpoints 2 '.backend == "udp" and .tx_rod_packets > 0'
}

test_unordered_runs_as_rud() {
	fabric_leaf_spine
	transfer --unordered
	expect_endpoints 2 '.tx_rud_packets > 0 and .tx_rod_packets == 0'
}

test_rod_at_5_percent_loss() {
	fabric_leaf_spine
	fabric_loss 5
	transfer
	expect_endpoints 2 '.retransmits > 0'
}

test_rud_at_5_percent_loss() {
	fabric_leaf_spine
	fabric_loss 5
	transfer --unordered
	expect_endpoints 2 '.retransmits > 0 and .tx_rod_packets == 0'
}

test_bursts_that_cross_a_veth_whole() {
	fabric_pair
	transfer
}

test_ipv6() {
	need_ipv6
	fabric_leaf_spine family=6
	transfer
	expect_spines_used 4
}

test_mtu_1500() {
	fabric_leaf_spine mtu=1500
	transfer
	expect_endpoints 2 '.tx_packets > .tx_bytes / 1500'
	expect "$(fabric_on h1 nstat -asjz IpReasmReqds | jq .kernel.IpReasmReqds) == 0"
}

test_without_privilege() {
	fabric_leaf_spine
	# The one capability kept lets root read a build tree that another user owns.
	RUN_UNDER=(setpriv '--bounding-set=-all,+dac_override')
	transfer
}

# transfer_with_shim WORDS: see test/net/shim.c.
transfer_with_shim() {
	# LD_PRELOAD cannot name a path with spaces.
	cp "$UET_BUILD/test/net/.libs/libshim.so" .
	transfer LD_PRELOAD="$PWD/libshim.so" UET_TEST_SHIM="$1"
}

test_default_socket_buffers() {
	fabric_pair
	transfer_with_shim small-buffers
}

test_no_offloads() {
	fabric_leaf_spine
	transfer_with_shim no-gso,no-gro
}

test_segmentation_that_the_device_refuses() {
	fabric_leaf_spine
	transfer_with_shim gso-eio
}

test_udp_to_dpdk() {
	fabric_leaf_spine
	prepare_dpdk
	transfer -- "${DPDK[@]}"
	expect_endpoints 1 '.backend == "udp"'
	expect_endpoints 1 '.backend == "dpdk"'
}

test_udp_to_dpdk_over_ipv6() {
	need_ipv6
	fabric_leaf_spine family=6
	prepare_dpdk
	transfer -- "${DPDK[@]}"
	expect_endpoints 1 '.backend == "dpdk"'
}

run_cases "$@"
