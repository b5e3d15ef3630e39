# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=bash
# A system test defines functions named test_*, then calls run_cases "$@". Each case runs in a
# fabric of its own, and fails at its first command that does. Arguments choose cases by name.
set -euo pipefail
# shellcheck source=scripts/lib/fabric.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/fabric.sh"

SKIPPED=77

# A command that transfers run under, if a case sets one.
RUN_UNDER=()

# Prints TAP, and exits as Automake expects.
run_cases() {
	if [[ ${1-} == --inside ]]; then
		enter_case
		"test_$2"
		return
	fi
	if ! fabric_available; then
		echo "1..0 # SKIP network namespaces are not allowed here"
		exit $SKIPPED
	fi
	report_cases "$UET_SOURCE/scripts/fabric" "$@"
}

# report_cases LAUNCHER [CASE...]
report_cases() {
	local launcher=$1 cases=("${@:2}") name number=0 status=0 result
	((${#cases[@]})) || mapfile -t cases < <(compgen -A function test_ | cut -d_ -f2-)
	echo "1..${#cases[@]}"
	for name in "${cases[@]}"; do
		result=0
		"$launcher" "$BASH" "$(realpath "$0")" --inside "$name" 2>&1 |
			sed 's/^/# /' || result=$?
		case $result in
		0) echo "ok $((++number)) - $name" ;;
		"$SKIPPED") echo "ok $((++number)) - $name # SKIP" ;;
		*) echo "not ok $((++number)) - $name" && status=1 ;;
		esac
	done
	exit $status
}

enter_case() {
	set -E
	trap 'say "line $LINENO of ${BASH_SOURCE[0]##*/} failed: $BASH_COMMAND"' ERR
	cd "$TMPDIR"
	unset "${!FI_UET_@}"
	mkdir stats
	export FI_PROVIDER=uet FI_UET_STATS_FILE=$TMPDIR/stats/%h.%p
	# Tests run side by side, on few CPUs.
	export OMPI_MCA_mpi_yield_when_idle=1
}

skip() {
	echo "$*"
	exit $SKIPPED
}

need_fetched() {
	[[ -f $UET_CACHE/$1/.fetched ]] || skip "there is no $1; \`scripts/fetch $1\` gets it or says why not"
}

need_ipv6() {
	[[ -d /proc/sys/net/ipv6 ]] || skip "this kernel has no IPv6"
}

# Readies every host's nic for DPDK, and leaves the settings that select it in the array DPDK.
prepare_dpdk() {
	local host
	[[ -f $UET_BUILD/.libs/libuet-dpdk.so ]] || skip "built without DPDK"
	# A veth leaves checksums unfinished, which a packet socket would see as wrong.
	for host in $(fabric_nodes h); do
		fabric_on "$host" ethtool -K nic tx off >/dev/null
	done
	# shellcheck disable=SC2034 # for the cases
	DPDK=(FI_UET_BACKEND=dpdk 'FI_UET_DPDK_ARGS=--no-pci'
		'FI_UET_DPDK_DEVICES=net_af_packet0,iface=nic')
}

# expect_failure COMMAND...: it exits with 1, rather than succeed, crash or run out of time.
expect_failure() {
	local status=0
	"$@" || status=$?
	((status == 1)) || die "expected status 1, not $status, from: $*"
}

# expect ARITHMETIC
expect() {
	(($1)) || die "expected $1"
}

# expect_line FILE TEXT...: some line holds all of the texts.
expect_line() {
	local lines text
	lines=$(<"$1")
	for text in "${@:2}"; do
		lines=$(grep -F -- "$text" <<<"$lines") ||
			die "expected a line with all of: ${*:2}; $1 holds: $(<"$1")"
	done
}

# counter NAME: its sum over the endpoints that have closed.
counter() {
	jq -es "map(.$1) | add" stats/*
}

# expect_endpoints COUNT JQ-CONDITION: so many closed with counters that meet it.
expect_endpoints() {
	jq -es "map(select($2)) | length == $1" stats/* >/dev/null ||
		die "expected $1 endpoints with $2, among: $(jq -c . stats/*)"
}

# transfer_side HOST PEER [VARIABLE=VALUE...] [--OPTION...]: runs transfer.c's program. What it
# prints goes to HOST.out and HOST.err.
transfer_side() {
	local host=$1 peer=$2 settings=() status=0
	shift 2
	while [[ ${1-} == [A-Z]*=* ]]; do
		settings+=("$1")
		shift
	done
	fabric-ssh "$host" "exec $(printf '%q ' timeout -k 5 60 "${RUN_UNDER[@]}" env "${settings[@]}" \
		"$UET_BUILD/test/system/transfer" "$@" "$host.address" "$peer.address")" \
		>"$host.out" 2>"$host.err" || status=$?
	sed "s/^/$host: /" "$host.err"
	return $status
}

# transfer [ARGUMENT...] [-- ARGUMENT...]: a checked transfer between h0 and h1 that uet must carry.
# The arguments are transfer_side's; h1 takes those after the "--", if there is one.
transfer() {
	local first=() side bytes
	while (($#)) && [[ $1 != -- ]]; do
		first+=("$1")
		shift
	done
	if (($#)); then shift; else set -- "${first[@]}"; fi

	transfer_side h0 h1 "${first[@]}" &
	side=$!
	transfer_side h1 h0 "$@"
	wait $side
	bytes=$(<h0.out)
	expect "$bytes > 0 && $(fabric_on h0 cat /sys/class/net/nic/statistics/tx_bytes) > $bytes"
	expect_endpoints 2 ".tx_bytes >= $bytes and .rx_bytes >= $bytes"
}

# expect_spines_used COUNT: so many spines carried over a thousandth of the bytes.
expect_spines_used() {
	local used
	used=$(fabric_spine_bytes | jq -s 'add as $all | map(select(. > $all / 1000)) | length')
	((used == $1)) || die "expected $1 spines in use: $(fabric_spine_bytes | paste -s)"
}
