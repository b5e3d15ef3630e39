# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=bash
# Runs programs between h0 and h1 that take one work at a time, with mpibench's arguments and
# output. Needs fabric.sh.

# nccl_pair uet|socket --seconds S WORK:SIZE...
nccl_pair() {
	local work rank ranks=()
	for work in "${@:4}"; do
		# The ranks meet through files.
		cd "$(mktemp -d)" || return
		for rank in 0 1; do
			OMPI_COMM_WORLD_RANK=$rank NCCL_SOCKET_IFNAME=nic fabric_on h$rank \
				timeout "${MPI_TIMEOUT:-120}" "$UET_SOURCE/scripts/lib/pin-rank" \
				"$UET_BUILD/bench/ncclbench" "$1" $rank "$3" "$work" &
			ranks[rank]=$!
		done
		wait "${ranks[0]}" && wait "${ranks[1]}" || return
	done
}

# netpipe_pair TRANSPORT --seconds S netpipe:BYTES...: NetPIPE chooses its own time.
netpipe_pair() {
	local work
	for work in "${@:4}"; do
		fabric_mpirun "$1" 2 "$UET_SOURCE/scripts/lib/pin-rank" NPopenmpi -p 0 \
			-l "${work#*:}" -u "${work#*:}" -o "$TMPDIR/netpipe" >&2 || return
		# Its seconds have too few digits, and its megabits are of 2^20 bits.
		jq -cs '{work: "netpipe", message_bytes: .[0], bytes: .[0],
			mean_us: (.[0] * 8 / .[1] / 1.048576)}' "$TMPDIR/netpipe"
	done
}
