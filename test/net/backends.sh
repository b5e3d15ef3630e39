#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# The conformance test over each back end, on links and kernels of several kinds.
# shellcheck source=test/system/harness.sh
. "$(dirname "$0")/../system/harness.sh"

# conform BACKEND HOST BACKEND HOST: the first sends to the second. The program runs from a copy,
# with the module beside it, as a provider would from a prefix that was moved.
conform() {
	cp -u "$UET_BUILD/test/net/conformance" .
	[[ $1 != dpdk && $3 != dpdk ]] || cp -u "$UET_BUILD/.libs/libuet-dpdk.so" .
	timeout 100 "${RUN_UNDER[@]}" ./conformance \
		"$1" "$(fabric_address "$2")" "/run/netns/$2" \
		"$3" "$(fabric_address "$4")" "/run/netns/$4"
}

use_shim() {
	RUN_UNDER=(env "LD_PRELOAD=$UET_BUILD/test/net/.libs/libshim.so" "UET_TEST_SHIM=$1"
		"ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0")
}

conform_with_dpdk() {
	prepare_dpdk
	DPDK+=("$@")
	export "${DPDK[@]}"
	conform udp h0 dpdk h1
	conform dpdk h1 udp h0
}

# Hides all frames from the kernel, as a NIC that DPDK owns would. Packet sockets still see them.
mute_kernel() {
	fabric_on "$1" nft -f - <<-END
		table netdev mute {
			chain in { type filter hook ingress device nic priority 0; policy drop; }
		}
	END
}

need_transfer() {
	[[ -x $UET_BUILD/test/system/transfer ]] || skip "built without the system tests"
}

need_af_xdp() {
	grep -qE '^ *0 +0 +4294967295' /proc/self/uid_map || skip "af_xdp needs root"
	# libxdp never frees the program that it loads.
	printf 'leak:%s\n' libxdp.so libbpf.so >leaks
	export LSAN_OPTIONS=suppressions=$PWD/leaks
}

# open_dpdk [VARIABLE=VALUE...]: opens and closes one endpoint on h1.
open_dpdk() {
	cp -u "$UET_BUILD/test/net/conformance" "$UET_BUILD/.libs/libuet-dpdk.so" .
	fabric_on h1 env "${DPDK[@]}" "$@" timeout 100 ./conformance dpdk "$(fabric_address h1)"
}

# dpdk_refuses VARIABLE=VALUE TEXT...
dpdk_refuses() {
	expect_failure open_dpdk "$1" 2>errors
	expect_line errors 'uet: cannot use the dpdk back end' "${@:2}"
}

corrects_a_stale_neighbour() {
	prepare_dpdk
	ip -n h0 neighbour replace "$(fabric_address h1)" dev nic lladdr 2:0:0:0:0:1 nud reachable
	open_dpdk
	ip -n h0 neighbour show "$(fabric_address h1)" >shown
	expect_line shown "$(fabric_on h1 cat /sys/class/net/nic/address)"
}

received_bytes() {
	fabric_on "$1" cat "/sys/class/net/$2/statistics/rx_bytes"
}

test_udp() {
	fabric_pair
	conform udp h0 udp h1
}

test_shm() {
	timeout 100 "$UET_BUILD/test/net/conformance" shm 127.0.0.1 - shm 127.0.0.1 -
}

test_udp_on_ipv6_loopback() {
	need_ipv6
	timeout 100 "$UET_BUILD/test/net/conformance" udp ::1 - udp ::1 -
}

test_udp_over_ipv6_routers_at_mtu_1500() {
	need_ipv6
	fabric_leaf_spine spines=2 family=6 mtu=1500
	conform udp h0 udp h1
}

test_udp_on_a_stingy_kernel() {
	local words
	fabric_pair
	for words in small-buffers small-buffers,no-gro no-gso gso-eio; do
		use_shim $words
		conform udp h0 udp h1
	done
}

test_udp_never_fragments() {
	fabric_pair mtu=1500
	conform udp h0 udp h1
	expect "$(fabric_on h0 nstat -asz IpFragCreates | awk 'NR > 1 { print $2 }') == 0"
}

test_udp_leaves_by_its_own_nic() {
	fabric_pair
	ip -n h0 link add other up mtu 9000 type veth peer name other netns h1 mtu 9000
	ip -n h1 link set other up
	ip -n h0 route add "$(fabric_address h1)" dev other
	conform udp h0 udp h1
	expect "$(received_bytes h1 other) < 10000"
}

test_dpdk() {
	fabric_pair
	conform_with_dpdk
	expect "$(fabric_on h1 nstat -asz IcmpOutDestUnreachs | awk 'NR > 1 { print $2 }') == 0"
}

test_dpdk_with_default_arguments_at_mtu_1500() {
	fabric_pair mtu=1500
	conform_with_dpdk FI_UET_DPDK_ARGS=--no-pci
}

test_dpdk_answers_arp_through_a_gateway() {
	fabric_leaf_spine spines=2
	fabric_on l1 ethtool -K host1 tx off >/dev/null
	mute_kernel h1
	conform_with_dpdk
}

test_dpdk_answers_neighbour_discovery_through_a_gateway() {
	need_ipv6
	fabric_leaf_spine spines=2 family=6
	fabric_on l1 ethtool -K host1 tx off >/dev/null
	mute_kernel h1
	conform_with_dpdk
}

test_dpdk_announces_its_address() {
	fabric_pair
	corrects_a_stale_neighbour
}

test_dpdk_announces_its_ipv6_address() {
	need_ipv6
	fabric_pair family=6
	corrects_a_stale_neighbour
}

test_dpdk_lives_in_the_eal_of_an_application() {
	[[ -x $UET_BUILD/test/net/eal ]] || skip "built without DPDK"
	cp "$UET_BUILD/test/net/eal" "$UET_BUILD/.libs/libuet-dpdk.so" .
	timeout 100 ./eal 2>errors || die "$(<errors)"
	expect_failure grep -E 'EAL:|port_id' errors
}

test_dpdk_deals_devices_by_local_rank() {
	fabric_pair
	conform_with_dpdk LOCAL_RANK=4 \
		'FI_UET_DPDK_DEVICES=net_af_packet0,iface=none, net_af_packet1,iface=nic;net_none'
}

# h1's kernel loses its address and routes, as if DPDK had taken the NIC.
test_dpdk_with_dealt_address_and_gateway() {
	need_transfer
	fabric_leaf_spine spines=2
	fabric_on l1 ethtool -K host1 tx off >/dev/null
	prepare_dpdk
	ip -n h1 address flush dev nic
	DPDK+=(LOCAL_RANK=1 'FI_UET_DPDK_ADDR=10.9.0.2/24,10.9.0.1; 10.0.1.2/24 10.0.1.3/24,10.0.1.1')
	transfer -- "${DPDK[@]}"
	expect_endpoints 1 '.backend == "dpdk"'
	cp "$UET_BUILD/test/net/conformance" "$UET_BUILD/.libs/libuet-dpdk.so" .
	env "${DPDK[@]}" timeout 100 ./conformance dpdk 10.0.1.2 /run/netns/h1 dpdk 10.0.1.2 /run/netns/h1
}

test_dpdk_address_is_left_behind_in_a_fallback() {
	need_transfer
	fabric_pair
	transfer -- FI_UET_BACKEND=dpdk,verbs,udp FI_UET_DPDK_ADDR=10.9.0.2/24 FI_UET_IFACE=nic
	expect_line h1.err 'falling back from dpdk to verbs'
	expect_line h1.err 'falling back from verbs to udp'
}

test_dpdk_on_af_xdp() {
	need_af_xdp
	fabric_pair mtu=3000
	conform_with_dpdk FI_UET_DPDK_DEVICES=net_af_xdp0,iface=nic
	ip -n h1 link show nic >shown
	expect_failure grep -q xdp shown
}

test_dpdk_on_af_xdp_takes_a_payload_size_but_only_one_queue() {
	local xdp=FI_UET_DPDK_DEVICES=net_af_xdp0,iface=nic
	need_af_xdp
	fabric_pair mtu=1500
	prepare_dpdk
	open_dpdk $xdp FI_UET_PAYLOAD=1k
	(($(nproc) > 1)) || skip "a veth has one queue for each CPU"
	fabric_on h1 ethtool -L nic rx 2
	dpdk_refuses $xdp 'several receive queues' 'ethtool -L nic'
}

# A process has one port, so this takes two, through the provider. nic only lends its address.
test_dpdk_on_memif() {
	local memif=FI_UET_DPDK_DEVICES=net_memif0,socket=$TMPDIR/memif,socket-abstract=no server
	need_transfer
	fabric_pair
	prepare_dpdk
	transfer_side h0 h1 "${DPDK[@]}" "$memif,role=server" &
	server=$!
	timeout 30 sh -c 'until [ -S memif ]; do sleep 0.05; done'
	transfer_side h1 h0 "${DPDK[@]}" "$memif,role=client"
	wait $server
	expect_endpoints 2 ".backend == \"dpdk\" and .rx_bytes >= $(<h0.out)"
	expect "$(received_bytes h1 nic) < 10000"
}

test_dpdk_refusals_name_their_cause_and_cure() {
	fabric_pair
	prepare_dpdk
	dpdk_refuses FI_UET_DPDK_DEVICES= 'no device' FI_UET_DPDK_DEVICES
	dpdk_refuses FI_UET_DPDK_DEVICES=net_af_packet0,iface=none iface=none FI_UET_DPDK_DEVICES
	dpdk_refuses FI_UET_DPDK_DEVICES=nic 'nic is a kernel interface' net_af_packet0,iface=nic
	dpdk_refuses FI_UET_DPDK_DEVICES=3b:zz '3b:zz from FI_UET_DPDK_DEVICES'
	ip -n h0 link set nic down
	timeout 30 sh -c 'until ip -n h1 link show nic | grep -q "state .*DOWN"; do sleep 0.05; done'
	dpdk_refuses FI_UET_DPDK_DEVICES=net_af_packet0,iface=nic 'Network is down' cable
}

test_missing_module_is_named() {
	cp "$UET_BUILD/test/net/conformance" .
	expect_failure timeout 100 ./conformance verbs 127.0.0.1 2>errors
	expect_line errors 'cannot use the verbs back end' libuet-verbs.so 'install the module'
}

run_cases "$@"
