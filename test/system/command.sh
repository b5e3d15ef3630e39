# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=bash
# What the tests of the uet command share.
# shellcheck source=test/system/harness.sh
. "$(dirname "${BASH_SOURCE[0]}")/harness.sh"

UET=$UET_BUILD/uet
# shellcheck disable=SC2034 # for the cases
HOSTILE_NAME='</script><b>"a\b'

# on HOST COMMAND...: runs it there, with the host's own name or NAME_OF[HOST].
declare -A NAME_OF
on() {
	fabric_on "$1" unshare --uts python3 -c '
import os, socket, sys
socket.sethostname(sys.argv[1])
os.execvp(sys.argv[2], sys.argv[2:])' "${NAME_OF[$1]-$1}" "${@:2}"
}

# expect_status STATUS COMMAND...: what it prints goes to the files out and err.
expect_status() {
	local status=0
	"${@:2}" >out 2>err || status=$?
	((status == $1)) || die "expected status $1, not $status, from: ${*:2}: $(cat out err)"
}

# expect_json FILE JQ-CONDITION [JQ OPTION...]
expect_json() {
	jq -e "${@:3}" "$2" "$1" >/dev/null ||
		die "expected $2 of $1: $(jq -c 'del(.pairs?)' "$1" | cut -c -4000)"
}

# eventually COMMAND...: tries for a minute or more.
eventually() {
	local tries
	for ((tries = 0; tries < 600; tries++)); do
		("$@") >/dev/null 2>&1 && return
		sleep 0.1
	done
	"$@"
}

# refused TEXT ARGUMENT...: uet exits with 2, and says why.
refused() {
	expect_status 2 timeout 60 "$UET" "${@:2}"
	expect_line err "$1"
}
