#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# The dpdk back end on an emulated PCI NIC under vfio-pci, and on a NIC that the kernel keeps.
# shellcheck source=test/net/guest.sh
. "$(dirname "$0")/guest.sh"

# An Intel NIC, which has checksum offload, and the kernel's own on one hub that leads nowhere. The
# third is unplugged through the monitor.
DEVICE=0000:00:03.0 UNPLUGGED=0000:00:05.0
HUGEPAGES=80
QEMU_OPTIONS=(
	-netdev 'hubport,id=dpdk,hubid=0' -device 'e1000e,netdev=dpdk,addr=3,romfile='
	-netdev 'hubport,id=udp,hubid=0'
	-device 'virtio-net-pci,netdev=udp,addr=4,romfile=,rx_queue_size=1024'
	-netdev 'hubport,id=loose,hubid=1' -device 'e1000e,id=unplugged,netdev=loose,addr=5,romfile=')
MONITOR_COMMAND='set_link unplugged off'

# EAL loads every driver that is installed, which takes seconds for each process here.
hide_other_drivers() {
	local drivers=("$(pkg-config --variable=libdir libdpdk)"/dpdk/pmds-*)
	mkdir /run/drivers
	cp -a "${drivers[0]}"/librte_{bus_{pci,vdev},mempool_{ring,stack},net_{e1000,tap}}.so.* \
		/run/drivers
	mount --bind /run/drivers "${drivers[0]}"
}

set_up() {
	local device
	hide_other_drivers
	for device in $DEVICE $UNPLUGGED; do
		echo vfio-pci >"/sys/bus/pci/devices/$device/driver_override"
	done
	modprobe -a vfio-pci vfio_iommu_type1 virtio_net veth tun sch_multiq sch_ingress cls_flower \
		act_mirred act_skbedit
	ip -batch - <<-END
		link set eth0 up mtu 9000
		address add 10.0.0.1/24 dev eth0
	END
	echo $HUGEPAGES >/proc/sys/vm/nr_hugepages
}

use_device() {
	export FI_UET_DPDK_DEVICES=$1 FI_UET_DPDK_ADDR=10.0.0.2/24
}

side() {
	FI_UET_BACKEND=$2 FI_UET_IFACE=eth0 FI_UET_PAYLOAD=8k FI_UET_SHM=off timeout 600 \
		"$UET_BUILD/test/system/transfer" "$1.address" "$((1 - $1)).address" >"$1.out"
}

checksum_errors() {
	nstat -asz UdpInCsumErrors | awk 'NR > 1 { print $2 }'
}

test_conformance_on_hugepages() {
	use_device $DEVICE
	timeout 600 $FABRIC_DIR/conformance dpdk 10.0.0.2 - udp 10.0.0.1 -
	timeout 600 $FABRIC_DIR/conformance udp 10.0.0.1 - dpdk 10.0.0.2 -
	expect "$(checksum_errors) == 0"
}

test_transfer_in_jumbo_frames() {
	local dpdk
	use_device $DEVICE
	side 0 dpdk &
	dpdk=$!
	timeout 300 sh -c 'until [ -s 0.address ]; do sleep 0.2; done'
	expect "$(awk '$1 == "HugePages_Free:" { print $2 }' /proc/meminfo) < HUGEPAGES"
	side 1 udp
	wait $dpdk
	expect_endpoints 1 ".backend == \"dpdk\" and .rx_bytes >= $(<0.out)"
	expect "$(checksum_errors) == 0"
}

# The tap driver shares an interface by flow rules, as mlx5 does.
test_isolated_port_leaves_the_rest_to_the_kernel() {
	local mtu=1500 family=4 dpdk=(dpdk 10.1.0.2 /run/netns/h1) udp=(udp 10.1.0.1 /run/netns/h0)
	add_node h0
	add_node h1
	add_link 1 0 h0 nic h1 nic
	fabric_on h0 ethtool -K nic tx off >/dev/null
	fabric_on h1 ethtool -K nic tx off >/dev/null
	export FI_UET_DPDK_ARGS=--no-pci FI_UET_DPDK_DEVICES=net_tap0,remote=nic
	timeout 600 $FABRIC_DIR/conformance "${dpdk[@]}" "${udp[@]}"
	# Only a kernel that still hears ARP learns this.
	ip -n h1 neighbour show 10.1.0.1 >shown
	expect_line shown lladdr
	timeout 600 $FABRIC_DIR/conformance "${udp[@]}" "${dpdk[@]}"
}

test_refusals_name_their_cause_and_cure() {
	use_device $UNPLUGGED
	refuses dpdk 10.0.0.2 'Network is down' cable
	use_device 0000:00:09.0
	refuses dpdk 10.0.0.2 0000:00:09.0 FI_UET_DPDK_DEVICES
	use_device $DEVICE
	RUN_UNDER=(prlimit --memlock=65536 setpriv --bounding-set=-ipc_lock)
	refuses dpdk 10.0.0.2 'ulimit -l'
	RUN_UNDER=()
	trap 'echo $HUGEPAGES >/proc/sys/vm/nr_hugepages' EXIT
	echo 0 >/proc/sys/vm/nr_hugepages
	FI_UET_DPDK_ARGS=--in-memory refuses dpdk 10.0.0.2 hugepages
	timeout 300 $FABRIC_DIR/conformance dpdk 10.0.0.2
}

[[ -f $UET_BUILD/.libs/libuet-dpdk.so ]] || skip "1..0 # SKIP built without DPDK"
run_guest_cases "$@"
