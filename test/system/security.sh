#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# Keys as users meet them, what an eavesdropper sees, and floods.
# shellcheck source=test/system/harness.sh
. "$(dirname "$0")/harness.sh"

FLOOD_GROWTH_MAX_KIB=$((96 * 1024))

use_new_key() {
	"$UET_BUILD/uet" keygen key
	export FI_UET_KEY_FILE=$PWD/key
}

test_keygen_makes_a_private_file_and_never_overwrites() {
	(umask 0 && "$UET_BUILD/uet" keygen first)
	"$UET_BUILD/uet" keygen second
	expect "$(stat -c %a first) == 600"
	expect "$(sort -u first second | grep -cxE '[0-9a-f]{64}') == 2"
	cp first copy
	ln -s absent dangling
	for name in first dangling; do
		if "$UET_BUILD/uet" keygen $name 2>err; then die "keygen wrote to $name"; fi
		expect_line err "$name exists"
	done
	cmp first copy
	[[ ! -e absent ]]
}

# expect_overheard JQ-CONDITION: on h1's link, during a checked MPI job.
expect_overheard() {
	local heard
	rm -f finished heard
	mkfifo finished heard
	fabric_on h1 timeout 120 "$UET_SOURCE/test/system/eavesdrop.py" nic key <finished >heard &
	exec 3>finished 4<heard
	read -r -u 4
	fabric_mpirun uet 2 "$UET_BUILD/bench/mpibench" --check --seconds 0.1 latency:100 \
		bandwidth:64k >/dev/null 3>&-
	exec 3>&-
	read -r -u 4 heard
	echo "$heard"
	jq -e "$1" <<<"$heard" >/dev/null || die "expected $1"
}

ALL_SEALED='.known_in_the_clear == 0 and .opened == .packets and .distinct_ivs == .packets and
	.known_once_opened > 0 and .rod > 0 and .ack > 0 and .nack > 0'

test_capture_of_an_mpi_job_opens_only_with_the_key() {
	fabric_leaf_spine
	use_new_key
	expect_overheard "$ALL_SEALED"
	unset FI_UET_KEY_FILE
	expect_overheard '.known_in_the_clear > 0 and .opened == null'
}

test_capture_on_ipv6() {
	need_ipv6
	fabric_leaf_spine family=6 mtu=1500
	use_new_key
	expect_overheard "$ALL_SEALED"
	expect "$(fabric_on h0 nstat -asjz Ip6FragCreates | jq .kernel.Ip6FragCreates) == 0"
}

test_key_between_dpdk_and_udp() {
	fabric_leaf_spine
	prepare_dpdk
	use_new_key
	transfer "${DPDK[@]}" -- FI_UET_BACKEND=udp
	expect_endpoints 1 '.backend == "dpdk" and .rx_unauthentic == 0'
}

test_crc() {
	fabric_leaf_spine mtu=1500
	fabric_loss 1
	transfer FI_UET_CRC=On --unordered
	expect "$(counter rx_bad_crc) == 0"
}

# As the kubelet does it: the file is a link through a link that is swapped.
mount_secret() {
	local version
	mkdir -p secret
	version=$(mktemp -d secret/..XXXXXX)
	cat "$@" >"$version/key"
	chmod 0440 "$version/key"
	ln -s "${version#*/}" secret/..data_tmp
	mv -T secret/..data_tmp secret/..data
	[[ -L secret/key ]] || ln -s ..data/key secret/key
}

# await_line FILE TEXT
await_line() {
	# shellcheck disable=SC2016 # the inner shell expands them
	timeout 60 bash -c 'until grep -qsF "$2" "$1"; do sleep 0.1; done' - "$@"
}

# h1 has only the new key, so nothing moves until h0's running process has taken it up. On the way
# the operator makes two mistakes, and is told of each.
test_running_rank_follows_its_secret() {
	local sides
	fabric_pair
	"$UET_BUILD/uet" keygen old
	"$UET_BUILD/uet" keygen new
	mount_secret old
	transfer FI_UET_KEY_FILE=secret/key -- FI_UET_KEY_FILE=new &
	sides=$!
	await_line h1.err 'failed authentication'
	chmod 644 secret/key
	await_line h0.err 'now is open to all users'
	mount_secret <(tr -d '\n' <new) old
	await_line h0.err 'now has the digits of two keys'
	mount_secret new old
	wait $sides
	expect_line h0.err 'secret/key is good again'
	expect "$(grep -c 'the key file' h0.err) == 3"
}

test_bad_key_file_stops_start_up() {
	local file
	fabric_pair
	use_new_key
	head -c 40 key >short
	sed s/^./g/ key >malformed
	chmod 600 short malformed
	install -m 644 key readable
	for file in missing:keygen short:keygen malformed:keygen readable:chmod; do
		expect_failure transfer_side h0 h1 "FI_UET_KEY_FILE=${file%:*}"
		expect_line h0.err "uet: the key file $PWD/${file%:*}" "${file#*:}"
		[[ ! -e h0.address ]] || die "${file%:*} did not stop start-up"
	done
	expect_failure transfer_side h0 h1 FI_UET_KEY_FILE=
	expect_line h0.err 'FI_UET_KEY_FILE="" is not valid' keygen
	expect_failure transfer_side h0 h1 "FI_UET_KEY_FILE=$(<key)"
	expect_line h0.err 'uet: FI_UET_KEY_FILE holds a key' path
	if grep -qf key h0.err; then die "the key was logged"; fi
}

flood() {
	local sender growth_kib
	fabric_pair
	fabric_on h0 timeout 900 "$UET_BUILD/test/system/flood" send h0.address h1.address &
	sender=$!
	growth_kib=$(fabric_on h1 timeout 900 "$UET_BUILD/test/system/flood" receive h1.address h0.address)
	wait $sender
	echo "the receiver's memory grew by $growth_kib KiB"
	expect "$growth_kib < $FLOOD_GROWTH_MAX_KIB"
	expect_endpoints 1 '.rx_packets > 1000000 and .peers_failed == 0'
}

test_flood_without_a_key() {
	flood
	expect "$(counter pdcs_opened) > 490000"
}

test_flood_with_a_key() {
	use_new_key
	flood
	expect "$(counter pdcs_opened) < 100 && $(counter rx_stale) > 490000"
}

run_cases "$@"
