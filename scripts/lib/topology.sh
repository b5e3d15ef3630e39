# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=bash
# The shapes of the test fabric; part of fabric.sh. Both take mtu=BYTES and family=4|6.

MGMT_NET=10.255.0

# h0 and h1 on one veth, with its offloads left on.
fabric_pair() {
	local mtu=9000 family=4 host
	set_options 'mtu family' "$@"
	add_host 0
	add_host 1
	add_link 0 0 h0 nic h1 nic
	for host in h0 h1; do
		ip -n $host "-$family" route add default dev nic
	done
	await_carrier
}

# Every leaf is joined to every spine, and host N hangs from leaf N modulo leaves.
fabric_leaf_spine() {
	local mtu=9000 family=4 spines=4 leaves=2 hosts=2 spine leaf host hops
	set_options 'mtu family spines leaves hosts' "$@"
	for ((spine = 0; spine < spines; spine++)); do
		add_switch s$spine
	done
	for ((leaf = 0; leaf < leaves; leaf++)); do
		add_switch l$leaf
		hops=()
		for ((spine = 0; spine < spines; spine++)); do
			add_link $((leaf + 1)) $spine l$leaf up$spine s$spine down$leaf
			hops+=(nexthop via "$(link_address $((leaf + 1)) $spine 2)")
		done
		ip -n l$leaf "-$family" route add default "${hops[@]}"
	done
	for ((host = 0; host < hosts; host++)); do
		leaf=$((host % leaves))
		add_host $host
		add_link 0 $host l$leaf host$host h$host nic
		ip -n h$host route add default via "$(link_address 0 $host 1)"
		# A veth carries an offloaded burst whole, so one drop would lose all of it. Cut
		# here, as a NIC would, TCP's bursts and ours meet each fault packet by packet.
		fabric_on h$host ethtool -K nic tso off tx-udp-segmentation off >/dev/null
		for ((spine = 0; spine < spines; spine++)); do
			ip -n s$spine route add "$(link_address 0 $host 2)" \
				via "$(link_address $((leaf + 1)) $spine 1)"
		done
	done
	await_carrier
}

# The functions below read the caller's mtu and family.

# link_address GROUP LINK END
link_address() {
	if ((family == 6)); then echo "fd00:$1:$2::$3"; else echo "10.$1.$2.$3"; fi
}

# add_link GROUP LINK NODE INTERFACE NODE INTERFACE: the first node is end 1.
add_link() {
	local prefix=$((family == 6 ? 64 : 24))
	ip -n "$3" -batch - <<-END
		link add $4 mtu $mtu up type veth peer name $6 mtu $mtu netns $5
		address add $(link_address "$1" "$2" 1)/$prefix dev $4
	END
	ip -n "$5" -batch - <<-END
		address add $(link_address "$1" "$2" 2)/$prefix dev $6
		link set $6 up
	END
}

# add_node NAME [SYSCTL=VALUE...]
add_node() {
	ip netns add "$1"
	ip -n "$1" link set lo up
	# -e: a kernel may have no IPv6.
	fabric_on "$1" sysctl -qew "net.ipv6.conf.default.disable_ipv6=$((family != 6))" \
		net.ipv6.conf.{all,default}.accept_dad=0 "${@:2}"
}

# Policy 3 with these fields hashes the five-tuple, as a switch does. The kernel's own five-tuple
# policy reuses the sending socket's random hash, which survives a veth.
add_switch() {
	add_node "$1" net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 \
		net.ipv4.conf.{all,default}.rp_filter=0 \
		net.ipv{4,6}.fib_multipath_hash_policy=3 net.ipv{4,6}.fib_multipath_hash_fields=0x37
}

add_host() {
	local name=h$1 address=$MGMT_NET.$(($1 + 1))
	add_node "$name"
	ip link add "$name" master mgmt up type veth peer name mgmt netns "$name"
	ip -n "$name" address add "$address/24" dev mgmt
	ip -n "$name" link set mgmt up
	echo "$address $name" >>/etc/hosts
}

# The kernel reports carrier a little after it appears, and providers skip a link that has none.
await_carrier() {
	local tries
	for ((tries = 0; tries < 100; tries++)); do
		[[ $(ip -brief link show type veth; ip -all netns exec ip -brief link show type veth) \
			=~ DOWN|UNKNOWN ]] || return 0
		sleep 0.05
	done
	die "the fabric's links did not come up"
}
