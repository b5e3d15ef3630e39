#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# uet info, stat, top and trace.
# shellcheck source=test/system/command.sh
. "$(dirname "$0")/command.sh"

stat_shows() {
	"$UET" stat --interval 100ms --json - >stat.json && expect_json stat.json "$@"
}

# Starts ranks 0 and 1 of the job JOB, and puts their pids in PID.
start_job() {
	local rank
	for rank in 0 1; do
		on h$rank env FI_UET_IFACE=nic SLURM_JOB_ID="${JOB-42}" RANK=$rank \
			"$UET_BUILD/test/system/burst" $rank.address $((1 - rank)).address &
	done
	eventually stat_shows '.endpoints | length == 2 and all(.counters.tx_bytes > 100000)'
	mapfile -t PID < <(jq '.endpoints | sort_by(.rank)[].pid' stat.json)
}

test_every_command_has_help() {
	local command
	for command in $("$UET" --help | awk '/^  [a-z]/ { print $1 }'); do
		expect_status 0 "$UET" "$command" --help
		expect_line out "usage: uet $command"
		refused '--nonsense is not an option' "$command" --nonsense
		expect_line "$UET_SOURCE/docs/uet.1.md" "## uet $command"
	done
	refused '"nonsense" is not a command' nonsense
}

test_info_gives_the_choices_and_the_cures() {
	fabric_pair mtu=1500
	fabric_on h0 ethtool -K nic gro off
	expect_status 0 on h0 env FI_UET_PATHS=8 OMPI_MCA_mtl=^ofi "$UET" info --json info.json
	expect_json info.json '.backend == "udp" and .interfaces[0].address == "10.0.0.1" and
		any(.settings[]; . == {name: "FI_UET_PATHS", value: "8", set: true})'
	expect_line out 'Cure: ip link set nic mtu 9000'
	expect_line out 'Cure: ethtool -K nic rx-gro on'
	expect_line out 'Open MPI is set to bypass libfabric'

	ip -n h0 link set nic mtu 9000
	fabric_on h0 ethtool -K nic gro on
	on h0 env OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi "$UET" info --json - >info.json
	expect_json info.json '.findings | all(.topic == "socket_buffer")'
	FI_UET_PATHS=many refused 'FI_UET_PATHS="many"' info
}

test_info_sizes_the_conntrack_table() {
	fabric_pair
	fabric_firewall h0 accept
	transfer
	on h0 "$UET" info --ranks 1000000 --json - >info.json
	expect_json info.json 'any(.findings[]; .topic == "conntrack")'
	on h0 "$UET" info --ranks 2 --ranks-per-host 1 --json - >info.json
	expect_json info.json 'all(.findings[]; .topic != "conntrack")'
}

test_stat_counts_by_peer_and_path() {
	fabric_leaf_spine
	fabric_loss 10
	start_job
	eventually stat_shows '.endpoints | map(.job + "." + .rank) | sort == ["42.0", "42.1"]'
	# shellcheck disable=SC2016 # jq's variable
	eventually stat_shows '.endpoints as [$a, $b] | $a.peers | length == 1 and (.[0] |
		.address == $b.address and .tx_bits_per_s > 0 and .rx_bits_per_s > 0 and
		.window_bytes > 0 and .rtt_ns > 0 and .resends > 0 and
		(.paths | length > 4 and any(.losses > 0) and any(.rtt_ns > 0)))'

	expect_status 0 "$UET" top --count 2 --interval 50ms --pid "${PID[1]}"
	expect "$(grep -c ' burst  *42  *1 ' out) == 2 && $(grep -c burst out) == 2"
	if grep $'\033' out; then die "colour without a terminal"; fi
	expect_status 0 "$UET" stat --job 43
	expect_line out 'No such job'
}

test_stat_shows_whom_a_job_waits_for_and_forgets_the_dead() {
	fabric_pair
	start_job
	kill -STOP "${PID[1]}"
	eventually stat_shows '.endpoints | length == 2 and
		any(.rank == "0" and .peers[0].oldest_wait_ns > 1e9)'
	TERM=xterm NO_COLOR=1 script -qec "stty cols 60; '$UET' top --count 1 </dev/null" /dev/null >screen
	expect_line screen PEER WAITING
	expect "$(grep -E '^(PID|[0-9])' screen | wc -L) <= 60"
	kill -KILL "${PID[@]}"
	eventually stat_shows '.endpoints == []'
	refused 'nothing to trace' trace
}

test_counters_are_private() {
	local file
	fabric_pair
	start_job
	file=$(find "/proc/${PID[0]}/fd" -lname '/memfd:uet-live*')
	expect "$(stat -L -c %a "$file") == 600"
	setpriv --reuid 65534 true 2>/dev/null || skip "there is no second user here"
	cp "$UET" /run/uet
	setpriv --reuid 65534 /run/uet stat --json - >stat.json
	expect_json stat.json '.endpoints == []'
}

test_metrics_pass_promtool() {
	local promtool=$UET_CACHE/promtool/promtool
	fabric_pair
	JOB=$HOSTILE_NAME$'\n\xff' start_job
	NAME_OF[h0]=$HOSTILE_NAME
	on h0 "$UET" stat --prometheus >scrape
	expect_line scrape 'uet_path_tx_bytes_total{host="</script><b>\"a\\b",' \
		'job="</script><b>\"a\\b??",rank="1"' 'path="0"'
	"$UET" stat --textfile uet.prom
	expect_line uet.prom 'uet_rx_unauthentic_total{'
	[[ -x $promtool ]] || skip "scripts/fetch promtool has not been run"
	"$promtool" check metrics <scrape
}

# The length in microseconds of each run of sending in a trace.
bursts() {
	jq '[.traceEvents[] | select(.ph == "C" and (.name | endswith("send rate")) and .args["Gb/s"] > 0)
		| .ts] | reduce .[] as $ts ([];
			if length > 0 and $ts - .[-1][1] < 5000 then .[-1][1] = $ts else . + [[$ts, $ts]] end)
		| map(.[1] - .[0] + 10)' "$1"
}

# A starved job's bursts are cut short or drawn out, and its ACKs too late to time; but not all.
trace_shows_a_burst() {
	"$UET" trace --pid "${PID[0]}" --for 500ms --json trace --pcap pcap >out
	bursts trace >lengths
	expect_json lengths 'any(. >= 150 and . <= 250)'
	expect_json trace '[.traceEvents[] | select(.ph == "C")] | all(.ts % 10 == 0) and
		(map(.name | sub("^:[0-9]+ with [^ ]+ "; "")) |
			contains(["send rate", "receive rate", "window", "delay", "loss"]))'
}

test_a_200_us_burst_is_visible_in_a_trace() {
	local file packets
	fabric_pair
	start_job
	eventually trace_shows_a_burst
	echo "bursts in microseconds: $(jq -c . lengths)"

	packets=$(awk 'NR == 2 { print $5 }' out)
	tcpdump -nvr - <pcap >packets
	expect "$packets > 0 && $(grep -c 'proto UDP' packets) == $packets"
	expect_line packets 10.0.0.1. '> 10.0.0.2.' 'length 4152'
	if grep 'bad cksum' packets; then die "the IP headers are wrong"; fi
	expect "$(stat -c %a pcap) == 600"
	chmod 644 pcap
	"$UET" trace --pid "${PID[0]}" --for 1ms --pcap pcap
	expect "$(stat -c %a pcap) == 600"

	# The ring's memory has been given back.
	file=$(find "/proc/${PID[0]}/fd" -lname '/memfd:uet-live*')
	expect "$(stat -L -c '%b * %B' "$file") < 256 * 1024"
}

run_cases "$@"
