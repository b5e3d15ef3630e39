#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# The verbs back end on Soft-RoCE, across four spines.
# shellcheck source=test/net/guest.sh
. "$(dirname "$0")/guest.sh"

ROCE_PORT=4791
SIDE=0
FABTESTS=('fi_rdm_tagged_bw -v -I 8 -W 8 -S 65536' 'fi_rdm_pingpong -v -I 20 -S 100')
[[ -z ${UET_TEST_LONG-} ]] || FABTESTS+=(
	fi_rdm 'fi_rdm -U' 'fi_cq_data -e rdm' fi_rdm_rma_event fi_rdm_tagged_peek
	'fi_multi_ep -e rdm -v' 'fi_unexpected_msg -e rdm -I 10 -v' 'fi_multi_recv -e rdm -I 5 -v'
	'fi_rma_bw -e rdm -I 5 -o '{write,read,writedata} 'fi_rdm_atomic -I 5 -o sum -z uint64'
	fi_rdm_{,tagged_}pingpong' -v -I 5' 'fi_rdm_tagged_bw -v -I 5' 'fi_rdm_cntr_pingpong -I 5')

# Soft-RoCE works only in the first namespace, so both hosts live there, as nic0 and nic1. The
# kernel delivers their UDP directly; only RoCE, which is bound to its device, crosses the spines.
set_up() {
	local mtu=9000 family=4 host spine
	modprobe -a veth rdma_rxe sch_netem
	fabric_leaf_spine hosts=0
	ip netns attach hosts $$
	for host in 0 1; do
		add_link 0 $host l$host host$host hosts nic$host
		echo 1 >/proc/sys/net/ipv4/conf/nic$host/accept_local
		ip route add 10.0.$((1 - host)).2 via 10.0.$host.1 dev nic$host
		rdma link add rxe$host type rxe netdev nic$host
	done
	for spine in $(fabric_nodes s); do
		printf 'route add 10.0.%s.2 via 10.%s.%s.1\n' 0 1 "${spine#s}" 1 2 "${spine#s}" |
			ip -n "$spine" -batch -
	done
}

use_verbs() {
	export FI_UET_BACKEND=verbs FI_UET_SHM=off
}

# netem OPTION...: on both leaves' links to their hosts, until the case ends.
netem() {
	trap 'tc -n l0 qdisc del dev host0 root; tc -n l1 qdisc del dev host1 root' EXIT
	tc -n l0 qdisc add dev host0 root netem "$@"
	tc -n l1 qdisc add dev host1 root netem "$@"
}

impair() {
	netem loss 2% delay 1ms reorder 25%
}

# An endpoint greets only while it sends, and warns after 1.6 s of that. At this rate, a transfer by
# UDP lasts over 4 s however fast the machine is. The caller removes the limit.
slow_down_udp() {
	tc qdisc add dev lo root netem rate 120mbit
}

nic_bytes() {
	jq -s add /sys/class/net/nic[01]/statistics/rx_bytes
}

# both_sides COMMAND...: runs it for nic0 and nic1, with SIDE set to 0 and 1.
both_sides() {
	SIDE=0 FI_UET_IFACE=nic0 "$@" &
	SIDE=1 FI_UET_IFACE=nic1 "$@"
	wait $!
}

transfer_with() {
	FI_UET_BACKEND=${*:SIDE+1:1} timeout 300 "$UET_BUILD/test/system/transfer" --pause 2 \
		"$SIDE.address" "$((1 - SIDE)).address" >"$SIDE.out" 2>"$SIDE.err"
}

fabtest() {
	local server=()
	if ((SIDE == 1)); then
		server=(10.0.0.2)
		timeout 300 sh -c 'until ss -Htulnp | grep -q fi_; do sleep 0.2; done'
	fi
	timeout 300 "$UET_CACHE/fabtests/bin/$1" "${@:2}" -p uet -s "10.0.$SIDE.2" "${server[@]}" \
		>/dev/null
}

test_conformance() {
	timeout 600 $FABRIC_DIR/conformance verbs 10.0.0.2 - verbs 10.0.1.2 -
}

test_conformance_over_ipv6_with_little_locked_memory() {
	ip link add six0 up mtu 2300 type veth peer name six1 mtu 2300
	ip link set six1 up
	ip address add fd00::1/64 dev six0 nodad
	rdma link add rxe6 type rxe netdev six0
	ulimit -l 2048
	timeout 600 setpriv --bounding-set=-ipc_lock \
		$FABRIC_DIR/conformance verbs fd00::1 - verbs fd00::1 -
}

test_mpi_is_sprayed_and_survives_loss_and_reordering() {
	local capture
	use_verbs
	impair
	fabric_on l0 timeout 600 tcpdump -Z root -i any -Q out -s 80 -c 400 -w capture \
		udp dst port $ROCE_PORT &>tcpdump.log &
	capture=$!
	# shellcheck disable=SC2016 # each rank expands it
	MPI_TIMEOUT=600 mpi_run uet nic0 2 sh -c 'FI_UET_IFACE=nic$OMPI_COMM_WORLD_RANK exec "$@"' - \
		"$UET_BUILD/bench/mpibench" --check --seconds 1 bandwidth:256k latency:8 allreduce:64k
	wait $capture
	expect_endpoints 2 '.backend == "verbs"'
	expect "$(counter retransmits) > 0"
	fabric_on l0 tcpdump -Z root -nr capture | awk '$2 ~ /^up/ { print $2 }' | sort |
		uniq -c | tee spines
	expect "$(wc -l <spines) >= 3"
}

test_fabtests_survive_loss_and_reordering() {
	local command before
	[[ -d $UET_CACHE/fabtests ]] || skip "run scripts/fetch fabtests"
	use_verbs
	impair
	before=$(nic_bytes)
	for command in "${FABTESTS[@]}"; do
		echo "$command"
		# shellcheck disable=SC2086 # it has arguments
		both_sides fabtest $command
	done
	expect "$(nic_bytes) - $before > $(counter rx_bytes) / 2"
}

test_ecn_marks_are_seen_with_a_key_after_falling_back_from_dpdk() {
	use_verbs
	export FI_UET_KEY_FILE=$PWD/key
	"$UET_BUILD/uet" keygen key
	netem loss 10% ecn
	both_sides transfer_with dpdk,verbs verbs
	expect_line 0.err 'uet: falling back from dpdk to verbs'
	expect_endpoints 2 '.backend == "verbs" and .rx_ecn_marks > 0'
}

test_peer_without_verbs_is_reached_with_a_warning() {
	use_verbs
	trap 'tc qdisc del dev lo root' EXIT
	slow_down_udp
	both_sides transfer_with verbs udp
	expect_line 0.err 'does not answer as a verbs endpoint' FI_UET_BACKEND
}

# One transfer shows both, as each takes long here: RoCE is dropped only on the way from nic0.
test_dropped_roce_and_a_lack_of_handles_only_cause_warnings() {
	local rule=(dport "$ROCE_PORT" iif host0 blackhole)
	use_verbs
	# shellcheck disable=SC2064 # the rule is local
	trap "ip -n l0 rule delete ${rule[*]}; tc qdisc del dev lo root" EXIT
	slow_down_udp
	ip -n l0 rule add "${rule[@]}"
	LD_PRELOAD=$UET_BUILD/test/net/.libs/libshim.so UET_TEST_SHIM=one-handle \
		both_sides transfer_with verbs verbs
	expect_line 0.err 'RoCE does not reach 10.0.1.2' "$ROCE_PORT"
	expect_line 1.err 'rxe1 gives no more address handles' FI_UET_PATHS
}

test_each_refusal_names_its_cause_and_cure() {
	refuses verbs 127.0.0.1 'no RoCEv2 port' FI_UET_IFACE
	RUN_UNDER=(prlimit --memlock=65536 setpriv --bounding-set=-ipc_lock)
	refuses verbs 10.0.0.2 'ulimit -l'
	chmod 0 /dev/infiniband/uverbs*
	RUN_UNDER=(setpriv --bounding-set=-dac_override)
	refuses verbs 10.0.0.2 permission /dev/infiniband
	RUN_UNDER=()
	ip -batch - <<-END
		link add small up type veth peer name far
		address add 10.9.0.1/24 dev small
	END
	rdma link add rxe9 type rxe netdev small
	refuses verbs 10.9.0.1 'link of rxe9 is down' cable
	ip link set far up
	await_carrier
	refuses verbs 10.9.0.1 'RoCE MTU of rxe9 is 1024' 4200
}

[[ -f $UET_BUILD/.libs/libuet-verbs.so ]] || skip "1..0 # SKIP built without verbs"
run_guest_cases "$@"
