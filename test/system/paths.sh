#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# How traffic spreads over a fabric's spines.
# shellcheck source=test/system/harness.sh
. "$(dirname "$0")/harness.sh"

test_mpi_is_sprayed_over_every_spine() {
	fabric_leaf_spine
	fabric_rate 500mbit
	fabric_mpirun uet 2 "$UET_BUILD/bench/mpibench" --check --seconds 0.2 bandwidth:16M >result
	expect "$(counter rx_bytes) >= $(jq .bytes result)"
	expect_spines_used 4
}

test_dpdk_sprays_over_every_spine() {
	fabric_leaf_spine
	prepare_dpdk
	transfer "${DPDK[@]}"
	expect_endpoints 2 '.backend == "dpdk"'
	expect_spines_used 4
}

# Neither host opens a port: each lets in only what answers a flow that it began.
test_one_path_passes_stateful_firewalls() {
	fabric_leaf_spine
	fabric_firewall h0
	fabric_firewall h1
	transfer FI_UET_PATHS=1
}

test_spraying_finds_the_one_path_through_stateful_firewalls() {
	fabric_leaf_spine
	fabric_firewall h0
	fabric_firewall h1
	transfer
}

test_jumbo_frames_dropped_silently_do_not_hang_a_job() {
	fabric_leaf_spine
	drop_at_spines 'meta length > 1500'
	transfer
	expect "$(counter tx_sliced) > 0"
	expect_line h0.err 'dropped silently, so 1408 are used'
}

test_spraying_needs_only_the_port_range_open() {
	fabric_leaf_spine
	fabric_firewall h0 'udp sport 5000-5099 udp dport 5000-5099 accept'
	fabric_firewall h1 'udp sport 5000-5099 udp dport 5000-5099 accept'
	transfer FI_UET_PORTS=5000-5099
	expect_spines_used 4
}

run_cases "$@"
