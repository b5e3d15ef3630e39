#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# One binary of uet carries the messages, one-sided calls and threads of three MPIs, as a few of
# MPICH's and mpi4py's own tests show. scripts/mpi-suite runs them all.
# shellcheck source=test/system/harness.sh
. "$(dirname "$0")/harness.sh"
# shellcheck source=scripts/lib/build.sh
. "$UET_SOURCE/scripts/lib/build.sh"
# shellcheck source=scripts/lib/stacks.sh
. "$UET_SOURCE/scripts/lib/stacks.sh"
# shellcheck source=scripts/lib/suites.sh
. "$UET_SOURCE/scripts/lib/suites.sh"

# passes SUITE MPI CASE COUNTER...: and each counter shows that uet did the work.
passes() {
	local name
	rm -f stats/*
	"$1_build" "$2" "$3"
	"$1_run" "$2" uet "$3"
	for name in "${@:4}"; do
		expect "$(counter "$name") > 0"
	done
}

run_selection() {
	need_fetched mpich-tests
	[[ $1 == openmpi4 ]] || need_fetched "$1"
	fabric_leaf_spine
	fabric_loss 1
	mpich_prepare "$1"
	passes mpich "$1" 'pt2pt/probe_unexp 4' rx_unexpected
	passes mpich "$1" 'coll/alltoallv 4' rx_bytes
	passes mpich "$1" 'rma/test1 2' tx_writes tx_reads
	passes mpich "$1" 'threads/pt2pt/mt_isendirecv 2 arg=-iter=64 arg=-count=4096' rx_bytes
}

# draw_tickets MPI PROGRAM
draw_tickets() {
	rm stats/*
	stack_run "$1" uet 2 "$2"
	expect "$(counter tx_atomics) >= 200"
}

test_openmpi4() {
	run_selection openmpi4
	draw_tickets openmpi4 "$UET_BUILD/test/system/tickets"
}

test_openmpi5() {
	run_selection openmpi5
	draw_tickets openmpi5 "$UET_BUILD/test/system/tickets"
}

test_mpich5() {
	run_selection mpich5
	"$MPICH5/bin/mpicc" -cc=gcc -o tickets "$UET_SOURCE/test/system/tickets.c"
	draw_tickets mpich5 ./tickets
}

test_mpi4py() {
	need_fetched mpi4py-tests
	/usr/bin/python3 -c 'import mpi4py' || skip "mpi4py is not installed"
	fabric_pair
	passes mpi4py openmpi4 test_p2p_buf_matched rx_bytes
}

run_cases "$@"
