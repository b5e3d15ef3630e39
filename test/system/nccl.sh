#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# The NCCL plugin as users meet it: installed, on several rails, on bad networks, and in real NCCL.
# shellcheck source=test/nccl/harness.sh
. "$(dirname "$0")/../nccl/harness.sh"

# Sets LIB to where the plugin is.
install_plugin() {
	MAKEFLAGS='' quietly make -C "$UET_BUILD" DESTDIR="$PWD/root" install-providerLTLIBRARIES \
		install-nccl_pluginLTLIBRARIES install-data-local
	LIB=$(dirname "$(find "$PWD/root" -name libnccl-net-uet.so)")
}

# expect_devices 'NAME...' [VARIABLE=VALUE...] [--OPTION...]
expect_devices() {
	local expected=$1 settings=()
	shift
	while [[ ${1-} == [A-Z]*=* ]]; do
		settings+=("$1")
		shift
	done
	as_user h0 "${settings[@]}" "$RANK_PROGRAM" "$@" >devices 2>devices.err
	[[ $(cut -d' ' -f1 devices | paste -sd' ') == "$expected" ]] ||
		die "expected devices '$expected' with ${settings[*]} $*: $(cat devices devices.err)"
}

test_installed_names_offer_devices_only_when_asked() {
	local prefix
	fabric_pair
	install_plugin
	for prefix in libnccl librccl; do
		expect_devices nic FI_PROVIDER=tcp "LD_LIBRARY_PATH=$LIB" --plugin $prefix-net-uet.so
		expect_devices '' --plugin "$LIB/$prefix-net.so"
	done
	expect_devices nic NCCL_NET_PLUGIN=uet --plugin "$LIB/libnccl-net.so"
	expect_devices nic NCCL_NET=UET --plugin "$LIB/libnccl-net.so"
	[[ $(nm -D --defined-only -j "$LIB/libnccl-net-uet.so" | sort -V | paste -sd' ') == \
		"$(echo ncclNetPlugin_v{8..12})" ]] || die "the plugin exports other symbols"

	echo "another plugin" >other && mv other "$LIB/libnccl-net.so"
	install_plugin
	expect_line "$LIB/libnccl-net.so" "another plugin"
}

test_failed_init_gives_the_cause_and_the_cure() {
	SETTINGS=()
	fabric_pair
	expect_failure as_user h0 FI_UET_IFACE=absent0 "$RANK_PROGRAM" 2>err
	expect_line err WARN FI_UET_
	expect_line err 'uet: ' absent0
	expect_line err 'init failed with 5'
	cp "$UET_BUILD/.libs/libnccl-net-uet.so" .
	expect_failure as_user h0 "$RANK_PROGRAM" --plugin ./libnccl-net-uet.so 2>err
	expect_line err WARN libuet-fi.so 'make install'
}

test_ll128_draws_a_warning() {
	local setting
	fabric_pair
	for setting in 1=^LL 1=simple,ll128 '1=Simple;allreduce:LL128' 0=^LL128 0=LL,Simple 0=; do
		expect_devices nic "NCCL_PROTO=${setting#*=}"
		expect_lines "${setting%%=*}" devices.err 'WARN.*LL128'
	done
}

SLOT=/sys/devices/pci0000:3a/0000:3a:00.0/0000:3b:00.1

# devices_with_slot INTERFACE: lists h0's in a /sys of our own, where it stands on a PCI device.
devices_with_slot() {
	fabric_on h0 bash -ec "
		index=\$(</sys/class/net/$1/ifindex)
		mount -t tmpfs sys /sys
		mkdir -p $SLOT /sys/class/net/$1/lower_eth0 /sys/bus/pci/devices
		echo \$index >/sys/class/net/$1/ifindex
		ln -s $SLOT /sys/class/net/$1/lower_eth0/device
		ln -s $SLOT /sys/bus/pci/devices/
		timeout 60 \"\$0\"" "$RANK_PROGRAM" >devices 2>devices.err
}

test_devices_are_the_rails_with_their_speed_and_slot() {
	fabric_pair
	ip -n h0 -batch - <<-END
		link add docker0 up type bridge
		address add 172.17.0.1/16 dev docker0
		link add veth1 up master docker0 type veth peer name veth2
		link set veth2 up
		address add 172.18.0.1/16 dev veth2
		address add 10.0.0.77/24 dev nic
	END
	await_carrier
	expect_devices nic
	expect_devices 'mgmt docker0' FI_UET_IFACE=mgmt,docker0

	devices_with_slot nic
	expect_line devices "nic 10000 $SLOT"

	ip -n h0 -batch - <<-END
		link add br0 up type bridge
		link set nic master br0 mtu 1500
		address flush dev nic
		address flush dev mgmt
		address flush dev veth2
		address add 10.0.0.1/24 dev br0
	END
	await_carrier
	devices_with_slot br0
	[[ $(<devices) == "br0 10000 $SLOT" ]] || die "expected br0 alone: $(<devices)"
}

test_devices_are_numbered_alike_whatever_the_routes() {
	add_rails 10.1.0 10.2.0
	ip -n h0 route add default via 10.2.0.1
	expect_devices 'rail0 rail1'
	expect_devices 'rail1 rail0' FI_UET_IFACE=rail1,rail0
}

# add_rails SUBNET0 SUBNET1: both hosts have rail0 and rail1, and strict rp_filter. Each subnet has
# a switch of its own.
add_rails() {
	local host rail subnets=("$@")
	# shellcheck disable=SC2034 # add_host reads it
	local family=4
	add_host 0
	add_host 1
	ip link add "net$1" up mtu 9000 type bridge
	[[ $1 == "$2" ]] || ip link add "net$2" up mtu 9000 type bridge
	for host in 0 1; do
		for rail in 0 1; do
			ip link add port$host$rail master "net${subnets[rail]}" mtu 9000 up type veth \
				peer name rail$rail mtu 9000 netns h$host
			ip -n h$host address add "${subnets[rail]}.1$host$rail/24" dev rail$rail
			ip -n h$host link set rail$rail up
		done
		fabric_on h$host sysctl -qw net.ipv4.conf.all.rp_filter=1
	done
	await_carrier
}

# expect_rails_even tx|rx...: a communicator on each rail puts its bytes there.
expect_rails_even() {
	local host way bytes
	start_ranks 0 2 --communicators 2 --device -1
	expect_results '0 0' 0 1
	for host in h0 h1; do
		for way; do
			mapfile -t bytes < <(fabric_on $host cat /sys/class/net/rail{0,1}/statistics/"$way"_bytes)
			expect "${bytes[0]} > 4000000 && ${bytes[1]} > 4000000"
		done
	done
}

test_rails_in_their_own_subnets_each_carry_their_share() {
	add_rails 10.1.0 10.2.0
	expect_rails_even tx rx
}

# NCCL's send and receive join each GPU's nearest device to any other's.
test_devices_on_unconnected_rails_reach_each_other() {
	add_rails 10.1.0 10.2.0
	FI_UET_TIMEOUT=20s start_rank 0 2 --device 0
	FI_UET_TIMEOUT=20s start_rank 1 2 --device 1
	expect_results 0 0 1
}

# Linux learns this address from rail1's ARP requests, and h1 drops what comes in by it.
test_rails_in_one_subnet_outlive_a_misleading_arp_entry() {
	add_rails 10.1.0 10.1.0
	ip -n h0 neighbour replace 10.1.0.111 dev rail1 nud permanent \
		lladdr "$(fabric_on h1 cat /sys/class/net/rail1/address)"
	FI_UET_TIMEOUT=20s start_ranks 0 2 --communicators 2 --device -1
	expect_results '0 0' 0 1
	expect_line 0.err 'no answer from 10.1.0.111'
}

# With one routing table, strict rp_filter lets a subnet's packets in by its first interface alone.
test_rails_in_one_subnet_each_send_their_share() {
	add_rails 10.1.0 10.1.0
	expect_rails_even tx
}

test_rails_in_one_subnet_with_source_routes_each_carry_their_share() {
	local host rail
	add_rails 10.1.0 10.1.0
	for host in 0 1; do
		fabric_on h$host sysctl -qw net.ipv4.conf.all.arp_{ignore=1,announce=2}
		for rail in 0 1; do
			ip -n h$host route add 10.1.0.0/24 dev rail$rail table 10$rail
			ip -n h$host rule add from 10.1.0.1$host$rail table 10$rail
		done
	done
	expect_rails_even tx rx
}

test_key_seals_the_traffic_and_a_bad_one_fails_the_job() {
	# Its keys are its own.
	SETTINGS=()
	fabric_leaf_spine spines=2
	fabric_loss 1
	"$UET_BUILD/uet" keygen key
	FI_UET_KEY_FILE=$PWD/key start_ranks 0 2
	expect_results 0 0 1
	next_job
	"$UET_BUILD/uet" keygen other
	FI_UET_TIMEOUT=2s FI_UET_KEY_FILE=$PWD/key start_rank 0 2
	FI_UET_TIMEOUT=2s FI_UET_KEY_FILE=$PWD/other start_rank 1 2
	expect_results 6 0 1
	expect "$(counter rx_unauthentic) > 0"
	next_job
	# A failed init would let NCCL go on over plain TCP.
	FI_UET_KEY_FILE=$PWD/absent start_rank 0 1
	expect_results 2 0
	expect_line 0.err 'uet: ' absent
	FI_UET_KEY_FILE=$PWD/key FI_UET_IFACE=absent0 start_rank 0 1
	expect_results 5 0
	expect_line 0.err WARN FI_UET_KEY_FILE unencrypted
}

test_dpdk_carries_several_communicators() {
	fabric_pair
	prepare_dpdk
	SETTINGS+=("${DPDK[@]}")
	start_ranks 0 2 --communicators 2
	expect_results '0 0' 0 1
	expect_endpoints 2 '.backend == "dpdk" and .rx_bytes > 5e6'
}

test_traffic_class_becomes_the_dscp() {
	local version bytes
	fabric_pair
	for version in 10 11; do
		next_job
		fabric_on h1 nft -f - <<-END
			flush ruleset
			table inet marks {
				chain input {
					type filter hook input priority 0
					ip dscp 26 counter
				}
			}
		END
		start_ranks 0 2 --version $version --traffic-class 26
		expect_results 0 0 1
		bytes=$(fabric_on h1 nft list ruleset | grep -oP 'bytes \K[0-9]+')
		expect "$bytes > 4000000"
		expect_lines 0 0.err 'WARN.*failed'
	done
}

test_ipv6_works_and_mixed_families_are_refused() {
	need_ipv6
	fabric_pair family=6
	start_ranks 0 2
	expect_results 0 0 1
	next_job
	start_rank 0 2
	FI_UET_IFACE=10.255.0.0/24 start_rank 1 2
	expect_results 5 0 1
	expect_line 0.err WARN FI_UET_IFACE 10.255.0.2 "$(fabric_address h0)"
}

test_filtered_handshake_names_both_ends() {
	fabric_leaf_spine spines=1
	fabric_black_hole
	FI_UET_TIMEOUT=2s start_ranks 0 2
	expect_results 6 0 1
	expect_line 0.err WARN handshake "$(fabric_address h0):" "$(fabric_address h1):" UDP
}

# Waiting out the default time-out would take longer than a rank is given.
test_rank_that_exits_without_closing_fails_its_peer_at_once() {
	fabric_pair
	start_rank 0 2 --exit-round 1
	start_rank 1 2
	expect_results 6 1
	expect_line 1.err WARN h0: 'the peer exited'
}

test_link_flap_is_ridden_out() {
	fabric_leaf_spine spines=1
	start_ranks 0 2 --gate open
	await_line 0.out connected
	await_line 1.out connected
	ip -n h1 link set nic down
	touch open
	sleep 1
	ip -n h1 link set nic up
	ip -n h1 route replace default via 10.0.1.1
	expect_results 0 0 1
}

# Two jobs wait at once: one for a rank that is busy past the time-out, one for a rank cut off.
test_stalls_are_told_once_and_only_silence_warns() {
	fabric_leaf_spine spines=1
	mkdir idle cut
	(
		cd idle
		export FI_UET_TIMEOUT=5s FI_UET_IFACE=mgmt
		start_rank 0 2
		start_rank 1 2 --gate ../open
		expect_results 0 0 1
	) &
	local idle=$!
	cd cut
	start_rank 0 2
	start_rank 1 2 --gate ../open
	await_line 0.out connected
	await_line 1.out connected
	fabric_black_hole
	await_line 0.err WARN
	await_line ../idle/0.err stalled
	sleep 1
	fabric_heal
	touch ../open
	expect_results 0 0 1
	wait $idle
	expect_lines 1 0.err "WARN.* h1:.*stalled: (send|receive) [0-9]+ of .* last heard [0-9.]+ s ago"
	expect_lines 1 ../idle/0.err 'INFO.*stalled.*alive'
	expect_lines 0 ../idle/0.err WARN
}

# real_rank RANK PLUGIN LIBRARY-PATH: each counts as a node, so all traffic crosses the plugin.
real_rank() {
	as_user "h$1" "LD_LIBRARY_PATH=$3:$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
		"NCCL_NET_PLUGIN=$2" NCCL_NET=uet "NCCL_HOSTID=node$1" NCCL_SOCKET_IFNAME=mgmt \
		NCCL_OOB_NET_ENABLE=1 NCCL_ALGO=Ring NCCL_PROTO=Simple NCCL_{MIN,MAX}_NCHANNELS=1 \
		NCCL_{CUMEM,CUMEM_HOST,NVLS,MNNVL,RAS}_ENABLE=0 NCCL_IB_DISABLE=1 \
		NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,NET \
		"$UET_BUILD/test/nccl/real" "$1" >"$1.out" 2>&1
}

# Its second communicator meets the reload trap of NCCL 2.28 and 2.29, by name and by path.
test_real_nccl_moves_data() {
	local status=0 other bytes
	fabric_leaf_spine spines=2
	fabric_loss 1
	install_plugin
	ln -s "$UET_BUILD/test/nccl/.libs/fake_nvml.so" libnvidia-ml.so.1
	real_rank 1 "$LIB/libnccl-net-uet.so" "$PWD" &
	other=$!
	real_rank 0 uet "$LIB" || status=$?
	((status != SKIPPED)) || skip "$(<0.out)"
	wait $other || status=$?
	((status == 0)) || die "NCCL failed: $(tail -n 30 0.out 1.out)"
	expect_lines 2 0.out 'Using network uet'
	expect_lines 2 1.out 'Using network uet'
	expect_line 0.out 'nNodes 2'
	expect_line 0.out 'via NET/uet/0'
	grep -E '^(checked|NCCL [0-9]+:)' 0.out
	bytes=$(sed -n 's/^checked \([0-9]*\) bytes/\1/p' 0.out)
	expect_endpoints 2 ".tx_bytes > ${bytes:-0} and .rx_bytes > ${bytes:-0}"
}

run_cases "$@"
