#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# Every version of the NCCL plugin's interface, from several ranks and threads, under loss.
# shellcheck source=test/nccl/harness.sh
. "$(dirname "$0")/harness.sh"

# Ranks 0 and 2 share a host.
lossy_fabric() {
	fabric_leaf_spine spines=2
	fabric_loss 2
}

# One communicator runs to its end on all ranks, while rank 0 aborts the other.
test_every_version_reduces_and_aborts() {
	local version
	lossy_fabric
	for version in 8 9 10 11 12; do
		next_job
		start_rank 0 3 --version $version --communicators 2 --abort-round 2
		start_ranks 1 3 --version $version --communicators 2
		expect_results '-1 0' 0
		expect_results '6 0' 1 2
		expect_line 1.err WARN 'the connection' failed
		# Before version 11 nothing is finalized, and the counters are written at exit.
		expect_endpoints 3 '.rx_bytes > 5e6 and .tx_rud_packets > 0 and .tx_rod_packets == 0'
	done
	expect "$(fabric_lost_packets) > 0"
	expect_spines_used 2
}

test_killed_rank_is_an_error_that_names_it() {
	local version
	lossy_fabric
	export FI_UET_TIMEOUT=3s
	for version in 8 9 10 11 12; do
		mkdir $version
		(cd $version && kill_a_rank $version) &
		jobs[version]=$!
	done
	for version in "${!jobs[@]}"; do
		wait "${jobs[version]}"
	done
}

kill_a_rank() {
	local status=0
	start_rank 0 2 --version "$1" --rounds 9 --kill-round 1
	start_rank 1 2 --version "$1" --rounds 9
	wait "${RANK_PIDS[0]}" || status=$?
	expect "$status == 137"
	expect_results 6 1
	expect_line 1.err WARN h0: "$(fabric_address h0)" 'has died' 'last heard'
}

run_cases "$@"
