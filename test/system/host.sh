#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# Ranks that share a host, and so its memory.
# shellcheck source=test/system/harness.sh
. "$(dirname "$0")/harness.sh"

# on_one_host [ARGUMENT...]: a checked transfer between two processes of h0.
on_one_host() {
	local side sides=()
	for side in 0 1; do
		fabric_on h0 timeout 100 env "$@" "$UET_BUILD/test/system/transfer" \
			$side.address $((1 - side)).address >$side.out &
		sides+=($!)
	done
	wait "${sides[0]}"
	wait "${sides[1]}"
}

MOSTLY_SHM='.rx_shm_packets > .rx_packets / 2'

test_mpi_job_mixes_shared_memory_and_the_network() {
	fabric_pair
	fabric_mpirun uet 4 "$UET_BUILD/bench/mpibench" --check --seconds 0.3 allreduce:1M
	expect_endpoints 4 '.rx_shm_packets > 0 and .rx_shm_packets < .rx_packets'
}

test_full_dev_shm_does_not_matter() {
	fabric_pair
	mount -t tmpfs -o size=4k,nr_inodes=1 full /dev/shm
	on_one_host
	expect_endpoints 2 "$MOSTLY_SHM"
}

test_with_dpdk() {
	fabric_pair
	prepare_dpdk
	on_one_host "${DPDK[@]}"
	expect_endpoints 2 ".backend == \"dpdk\" and $MOSTLY_SHM"
}

test_switched_off() {
	fabric_pair
	on_one_host FI_UET_SHM=Off
	expect_endpoints 2 '.rx_shm_packets == 0 and .rx_packets > 0'
}

test_two_namespaces_are_two_hosts() {
	fabric_pair
	transfer
	expect_endpoints 2 '.rx_shm_packets == 0'
}

run_cases "$@"
