#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# However uet is installed, it runs an MPI job from outside the checkout. The cases that build it
# afresh take minutes, and need UET_TEST_PACKAGES=1, debhelper, and root.
# shellcheck source=test/system/command.sh
. "$(dirname "$0")/command.sh"

need_option() {
	[[ ${UET_TEST_PACKAGES-} ]] || skip "UET_TEST_PACKAGES is not set"
}

in_directory() {
	quietly env -C "$@"
}

# run_job UET-COMMAND: with FI_PROVIDER_PATH as the caller has it.
run_job() {
	fabric_pair
	fabric_mpirun uet 2 "$UET_BUILD/bench/mpibench" --check --seconds 0.1 bandwidth:1M >result
	expect "$(counter rx_bytes) >= $(jq .bytes result)"
	on h0 env -u FI_PROVIDER -u FI_PROVIDER_PATH "$1" info --json - >info.json
	expect_json info.json '.backend == "udp"'
}

# move_and_run PREFIX
move_and_run() {
	mv "$1" 'moved here'
	[[ -s 'moved here/share/man/man1/uet.1' && -s 'moved here/share/man/man7/fi_uet.7' ]]
	FI_PROVIDER_PATH="$PWD/moved here/lib/libfabric" run_job "$PWD/moved here/bin/uet"
}

# build_and_run SOURCE-DIRECTORY
build_and_run() {
	in_directory "$1" ./configure --prefix="$PWD/prefix"
	quietly make -C "$1" -j "$(nproc)" install
	rm -rf "$1"
	move_and_run prefix
}

clone() {
	git clone --quiet "file://$UET_SOURCE" clone
}

test_an_installed_prefix_can_be_moved() {
	quietly env -u MAKEFLAGS make -C "$UET_BUILD" install prefix="$PWD/prefix"
	move_and_run prefix
}

# There is only one revision so far, so the fabric writes another into h0's ROD requests.
test_an_incompatible_rank_fails_by_name() {
	fabric_pair
	fabric_on h1 nft -f - <<-END
		table inet future {
			chain arrive {
				type filter hook prerouting priority 0
				iifname nic meta l4proto udp @th,64,5 3 @th,160,16 set @th,160,16 | 0x40
			}
		}
	END
	transfer_side h1 h0 &
	expect_failure transfer_side h0 h1
	expect_line h1.err 10.0.0.1: 'incompatible version of uet' 'revision 1' 'runs uet 0.'
}

test_from_the_tarball() {
	need_option
	quietly make -C "$UET_BUILD" dist
	tar -xf "$UET_BUILD"/uet-*.tar.gz
	[[ -x $(echo uet-*/debian/rules) ]]
	build_and_run uet-*/
}

test_from_a_clone() {
	need_option
	clone
	quietly autoreconf --install clone
	build_and_run clone
}

# Packages go into layers over the system's directories, which vanish with the fabric.
test_from_debian_packages() {
	local directory libraries
	need_option
	clone
	in_directory clone dpkg-buildpackage --build=binary --no-sign
	rm -rf clone
	cp /etc/hosts hosts
	for directory in etc usr var; do
		mkdir -p "layers/$directory"/{upper,work}
		mount -t overlay overlay "/$directory" -o \
			"lowerdir=/$directory,upperdir=layers/$directory/upper,workdir=layers/$directory/work"
	done
	mount --bind hosts /etc/hosts
	quietly apt-get install --yes --no-install-recommends ./uet_*.deb
	unset FI_PROVIDER_PATH
	run_job uet
	dpkg-deb --contents uet_*.deb >contents
	expect_line contents man1/uet.1.gz
	expect_line contents man7/fi_uet.7.gz
	if dpkg-deb --field uet_*.deb Depends | grep librte; then die "the provider needs DPDK"; fi

	quietly apt-get install --yes --no-install-recommends ./uet-{dpdk,nccl,verbs}_*.deb
	libraries=/usr/lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)
	[[ -f $libraries/libfabric/libuet-verbs.so ]]
	python3 -c 'import ctypes; ctypes.CDLL("libnccl-net-uet.so").ncclNetPlugin_v8'
	prepare_dpdk
	on h0 env FI_UET_IFACE=nic "${DPDK[@]}" uet info --json - >info.json
	expect_json info.json '.backend == "dpdk"'
}

run_cases "$@"
