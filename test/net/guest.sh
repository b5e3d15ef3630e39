# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=bash
# A guest test defines set_up and functions named test_*, then calls run_guest_cases "$@". They run
# in turn in one QEMU guest, since booting is slow. QEMU_OPTIONS gives the guest its devices.
# shellcheck source=test/system/harness.sh
. "$(dirname "${BASH_SOURCE[0]}")/../system/harness.sh"

QEMU_OPTIONS=()
MONITOR_COMMAND=

run_guest_cases() {
	if [[ ${1-} == --guest ]]; then
		shift
		mkdir -p $FABRIC_DIR
		# Modules are looked for beside the program.
		cp "$UET_BUILD/test/net/conformance" "$UET_BUILD"/.libs/libuet-*.so $FABRIC_DIR
		ip link set lo up
		set_up
		report_cases env "$@"
	elif [[ ${1-} == --inside ]]; then
		TMPDIR=$(mktemp -d)
		enter_case
		"test_$2"
	elif [[ $(uname -m) != x86_64 ]] || ! command -v qemu-system-x86_64 >/dev/null; then
		echo "1..0 # SKIP needs QEMU on x86-64"
		exit $SKIPPED
	else
		"$UET_SOURCE/scripts/guest" --monitor "$MONITOR_COMMAND" "${QEMU_OPTIONS[@]}" -- \
			env "UET_TEST_LONG=${UET_TEST_LONG-}" "$BASH" "$(realpath "$0")" --guest "$@"
	fi
}

# refuses BACKEND ADDRESS TEXT...: the back end does not open, and says so in one line with TEXT.
refuses() {
	local status=0
	timeout 300 "${RUN_UNDER[@]}" $FABRIC_DIR/conformance "$1" "$2" 2>errors || status=$?
	cat errors
	expect "$status == 1"
	expect_line errors "uet: cannot use the $1 back end" "${@:3}"
	expect "$(grep -c ^uet: errors) == 1"
}
