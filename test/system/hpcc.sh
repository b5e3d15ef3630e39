#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# Open MPI runs the HPC Challenge suite over uet, and the suite's own checks pass.
# shellcheck source=test/system/harness.sh
. "$(dirname "$0")/harness.sh"

# The input is positional. These are the values that we set; the rest are hpcc's usual choices.
write_input() {
	local order=400 block=40 rows=$(($1 / 2)) columns=2
	printf '%s\n' title title HPL.out 8 1 $order 1 $block 0 1 $rows $columns 16.0 \
		1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 separator 0 0 0 0 >hpccinf.txt
}

# run_hpcc RANKS BACKEND
run_hpcc() {
	command -v hpcc >/dev/null || skip "hpcc is not installed"
	write_input "$1"
	fabric_mpirun uet "$1" hpcc

	# Success covers HPL and PTRANS; the other kernels report their own errors.
	expect_line hpccoutf.txt Success=1
	expect_line hpccoutf.txt "CommWorldProcs=$1"
	expect_line hpccoutf.txt MPIRandomAccess_Errors=0
	expect_line hpccoutf.txt MPIRandomAccess_LCG_Errors=0
	if grep FAILED hpccoutf.txt; then die "one of hpcc's checks failed"; fi
	sed -n 's/^MPIFFT_maxErr=//p' hpccoutf.txt | jq -e '. >= 0 and . < 1e-12' >/dev/null

	expect_endpoints "$1" ".backend == \"$2\" and .tx_bytes > 1e6 and .rx_bytes > 1e6"
}

test_udp() {
	fabric_leaf_spine
	run_hpcc 4 udp
}

test_udp_at_1_percent_loss() {
	fabric_leaf_spine
	fabric_loss 1
	run_hpcc 4 udp
	expect "$(fabric_lost_packets) > 0 && $(counter retransmits) > 0"
}

test_dpdk() {
	fabric_leaf_spine
	prepare_dpdk
	export "${DPDK[@]}"
	run_hpcc 2 dpdk
}

run_cases "$@"
