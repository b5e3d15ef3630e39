# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=bash
# Jobs of test/nccl/rank in the test fabric. UET_TEST_SETTINGS may hold FI_UET_* assignments for
# every rank, such as a key file.
# shellcheck source=test/system/harness.sh
. "$(dirname "${BASH_SOURCE[0]}")/../system/harness.sh"

RANK_PROGRAM=$UET_BUILD/test/nccl/rank
read -ra SETTINGS <<<"${UET_TEST_SETTINGS-}"

# as_user HOST [VARIABLE=VALUE...] COMMAND...: with nothing set that would help find the provider.
as_user() {
	fabric-ssh "$1" "exec $(printf '%q ' timeout -k 5 240 env -u FI_PROVIDER_PATH -u FI_PROVIDER \
		"${SETTINGS[@]}" "${@:2}")"
}

# start_rank RANK RANKS [OPTION...]: in the background, on the hosts in turn. What it prints goes
# to RANK.out and RANK.err.
start_rank() {
	local host=h$(($1 % $(fabric_nodes h | wc -l)))
	as_user "$host" "$RANK_PROGRAM" --rank "$1" --ranks "$2" "${@:3}" >"$1.out" 2>"$1.err" &
	RANK_PIDS[$1]=$!
}

# start_ranks FIRST RANKS [OPTION...]: the ranks from FIRST up.
start_ranks() {
	local rank
	for ((rank = $1; rank < $2; rank++)); do
		start_rank $rank "${@:2}"
	done
}

# expect_results 'RESULT...' RANK...: they exit well, with these results for their communicators.
expect_results() {
	local rank
	for rank in "${@:2}"; do
		wait "${RANK_PIDS[rank]}" || die "rank $rank exited with $?: $(<"$rank.err")"
		grep -qx "results $1" "$rank.out" ||
			die "rank $rank should have results $1: $(cat "$rank.out" "$rank.err")"
	done
}

# await_line FILE TEXT
await_line() {
	local tries
	for ((tries = 0; tries < 2400; tries++)); do
		! grep -sqF -- "$2" "$1" || return 0
		sleep 0.05
	done
	die "$1 never said '$2': $(cat ./*.err)"
}

# expect_lines COUNT FILE PATTERN
expect_lines() {
	[[ $(grep -cE -- "$3" "$2") == "$1" ]] || die "expected $1 lines with '$3' in: $(<"$2")"
}

# next_job: forgets the last one's handles and counters.
next_job() {
	rm -f handle.* stats/*
}
