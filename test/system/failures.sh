#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# Quiet peers, dead peers and bad settings.
# shellcheck source=test/system/harness.sh
. "$(dirname "$0")/harness.sh"

test_rank_that_makes_no_call_outlasts_the_timeout() {
	fabric_leaf_spine
	fabric_loss 1
	transfer FI_UET_TIMEOUT=2s -- FI_UET_TIMEOUT=2s --pause 5
	expect_endpoints 2 '.peers_failed == 0'
	expect "$(counter rx_unexpected) > 0"
}

test_unreachable_peer_is_reported() {
	local host kind side
	fabric_leaf_spine
	fabric_black_hole
	expect_failure transfer_side h0 h1 FI_UET_TIMEOUT=2s &
	side=$!
	expect_failure transfer_side h1 h0 FI_UET_TIMEOUT=2s
	wait $side
	for host in h0 h1; do
		expect_line $host.err 'error completion'
		for kind in warning error; do
			expect_line $host.err "uet: $kind" "$(fabric_address h0)" \
				"$(fabric_address h1)" 'UDP port' firewall
		done
	done
}

# expect_refusal SETTING=VALUE: start-up stops with a line that names both.
expect_refusal() {
	expect_failure transfer_side h0 h1 "$1"
	expect_line h0.err 'uet: ' "${1%%=*}" "${1#*=}"
	[[ ! -e h0.address ]] || die "$1 did not stop start-up"
}

test_bad_settings_stop_start_up() {
	local setting
	fabric_pair
	for setting in BACKEND=pigeon PATHS=0 PATHS=many PAYLOAD=100 PORTS=9-1 PORTS=70000 \
		TIMEOUT=soon TIMEOUT=-1s JOB_ID=99999999999; do
		expect_refusal "FI_UET_$setting"
	done
}

test_unusable_interface_stops_start_up() {
	fabric_pair
	expect_refusal FI_UET_IFACE=absent0
	expect_refusal FI_UET_IFACE=10.99.0.0/24
	ip -n h0 link add bare0 up type bridge
	expect_refusal FI_UET_IFACE=bare0
	ip -n h0 link set nic down
	expect_refusal FI_UET_IFACE=nic
}

test_bad_setting_stops_an_mpi_job() {
	local status=0
	fabric_pair
	FI_UET_PATHS=many fabric_mpirun uet 2 "$UET_BUILD/bench/mpibench" latency:8 \
		>out 2>&1 || status=$?
	expect "$status != 0 && $status != 124"
	expect_line out 'uet: ' FI_UET_PATHS many
}

run_cases "$@"
