#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# LAMMPS computes the same over uet as over TCP, to the last digit. The dynamics are chaotic, so
# one wrong bit in any message would show.
# shellcheck source=test/system/harness.sh
. "$(dirname "$0")/harness.sh"

# thermodynamics TRANSPORT: a line every 20 steps, from the start to step 200.
thermodynamics() {
	fabric_mpirun "$1" 4 lmp -in liquid.in -log "$1.log" -screen none >&2
	awk '$1 == "Loop" { exit } table { print } $1 == "Step" { table = 1 }' "$1.log"
}

test_same_as_over_tcp_at_1_percent_loss() {
	command -v lmp >/dev/null || skip "LAMMPS is not installed"
	cat >liquid.in <<-END
		units lj
		lattice fcc 0.8
		region cube block 0 9 0 9 0 9
		create_box 1 cube
		create_atoms 1 box
		mass 1 1
		velocity all create 2.5 4793 loop geom
		pair_style lj/cut 2.5
		pair_coeff * * 1 1
		fix dynamics all nve
		thermo 20
		thermo_modify format float %.17g
		run 200
	END
	fabric_leaf_spine
	thermodynamics btl >over-tcp
	fabric_loss 1
	thermodynamics uet >over-uet
	expect "$(wc -l <over-tcp) == 11"
	diff over-tcp over-uet
	expect_endpoints 4 '.rx_bytes > 1e6'
	expect "$(counter retransmits) > 0"
}

run_cases "$@"
