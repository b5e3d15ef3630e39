#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# uet check finds what is wrong with a fabric, and nothing else.
# shellcheck source=test/system/command.sh
. "$(dirname "$0")/command.sh"

REPORT_V1=$UET_SOURCE/test/system/report-v1.json

# check [OPTION...]: one on each host of HOSTS (all), meeting at h0. Each must exit as h0 does.
check() {
	local hosts host followers=() follower status=0 theirs
	read -ra hosts <<<"${HOSTS-$(fabric_nodes h | paste -s)}"
	set -- env FI_UET_IFACE="${RAILS-nic}" timeout 300 "$UET" check --rendezvous h0 \
		--hosts ${#hosts[@]} --timeout 100s --json report "$@"
	for host in "${hosts[@]:1}"; do
		on "$host" "$@" &
		followers+=($!)
	done
	on h0 "$@" || status=$?
	for follower in "${followers[@]}"; do
		theirs=0
		wait "$follower" || theirs=$?
		((theirs == status)) || return 99
	done
	return $status
}

launched_check() {
	MPI_TIMEOUT=300 fabric_mpirun uet "$(fabric_nodes h | wc -l)" \
		"$UET" check --timeout 100s --json report "$@"
}

eight_spines() {
	fabric_leaf_spine spines=8 "$@"
	fabric_rate 500mbit
}

# expect_spine NUMBER FAULT: it is named, and nothing else is. Now and then, a leaf hashes no path to it.
expect_spine() {
	# shellcheck disable=SC2016 # jq's variables
	expect_json report '.verdict == "degraded" and .unexplained == [] and
		(.suspects | all(.kind == "link" and .fault == $fault)) and
		(.suspects | map(.hop) | length > 0 and . - $hops == []) and
		([.suspects[].to[]] | all(split("\\.|:+"; null)[2] // "0" | . == $spine))' \
		--arg fault "$2" --arg spine "$1" --argjson hops "$(ip -n "s$1" -j address |
			jq '[.[] | select(.ifname != "lo").addr_info[] | select(.scope == "global").local]')"
}

# At the switch port that HOST hangs from.
drop_from_host() {
	fabric_on "l$((${1#h} % 2))" nft -f - <<-END
		table inet cable {
			chain forward {
				type filter hook forward priority 0
				iifname host${1#h} numgen random mod 100 < 3 drop
			}
		}
	END
}

test_a_healthy_fabric_passes_every_time() {
	local run
	eight_spines
	for ((run = 0; run < ${UET_TEST_CHECKS:-3}; run++)); do
		expect_status 0 check
	done
	expect_line out 'Healthy: all 128 paths between 2 hosts'
	expect_json report '.suspects == [] and (.hosts | map(.nics[0].driver)) == ["veth", "veth"] and
		(.hosts[0].nics[0] | .bits_per_s > 0 and .counter_changes.rx_errors == 0) and
		([.pairs[].paths[]] | length == 128 and
			all(.sent >= 256 and .lost == 0 and .bits_per_s > 0 and .rtt_ns > 0))'
	expect_spines_used 8
	if grep $'\033' out err; then die "colour without a terminal"; fi
}

test_a_launcher_starts_it_on_all_pairs() {
	eight_spines hosts=3
	expect_status 0 launched_check
	expect_json report '(.pairs | map(.from + .to) | sort) ==
		["h0h1", "h0h2", "h1h0", "h1h2", "h2h0", "h2h1"]'
	if grep $'\033' out err; then die "colour without a terminal"; fi
}

test_every_rail_is_covered_and_large_clusters_sampled() {
	fabric_leaf_spine hosts=4
	FI_UET_PATHS=8 RAILS='' expect_status 0 check --rounds 2
	expect_json report '(.rails | sort) == ["mgmt", "nic"] and
		(.pairs | group_by([.rail, .from]) | map(length)) == [range(8) | 2]'
}

test_a_slow_spine_is_named_and_its_repair_proved() {
	eight_spines
	fabric_rate 150mbit s3
	expect_status 1 launched_check
	expect_spine 3 slow
	expect_line out 'Suspect: the link at hop' .3.2,
	mv report broken

	expect_status 1 check --baseline broken
	expect_json report '.baseline.status == "still degraded"'
	fabric_rate 500mbit s3
	expect_status 0 check --baseline broken
	expect_line out 'Against broken' restored
	expect_json report '.baseline | .status == "restored" and (.changes | length) > 0'
}

test_a_lossy_spine_is_named() {
	eight_spines hosts=3
	fabric_loss 1 s5
	expect_status 1 check
	expect_spine 5 loss
}

test_a_silent_spine_is_named_on_ipv6() {
	need_ipv6
	eight_spines family=6
	fabric_black_hole s2
	expect_status 1 check
	expect_spine 2 silent
}

test_a_link_with_a_small_mtu_is_named() {
	eight_spines
	ip -n s4 link set down0 mtu 1500
	ip -n s4 link set down1 mtu 1500
	expect_status 1 check
	expect_json report '.suspects | length > 0 and
		all(.fault == "mtu" and (.hop | test("^10\\.[12]\\.4\\.")))'
}

test_a_reported_mtu_blames_no_other_link() {
	eight_spines
	ip -n l0 link set up4 mtu 1500
	ip -n l1 link set up4 mtu 1500
	expect_status 1 check
	expect_json report '.suspects == [] and (.unexplained | length > 0 and all(.fault == "mtu"))'
}

test_hidden_hops_give_bad_paths_and_no_guess() {
	local spine
	eight_spines
	fabric_black_hole s6
	for spine in $(fabric_nodes s); do
		fabric_on "$spine" nft 'add table inet hide
			add chain inet hide output { type filter hook output priority 0; policy drop; }'
	done
	expect_status 1 check
	expect_json report '.suspects == [] and (.unexplained | length > 0 and
		all(.fault == "silent" and (.ports | length > 0 and all(. > 0))))'
}

test_a_bad_nic_is_told_from_a_bad_link() {
	fabric_leaf_spine hosts=4
	drop_from_host h1
	tc -n l0 qdisc add dev host2 root tbf rate 100mbit burst 64k limit 512k
	fabric_rate 500mbit
	FI_UET_PATHS=8 expect_status 1 check
	expect_json report '.unexplained == [] and (.suspects | map([.kind, .host, .fault])) ==
		[["nic", "h1", "loss"], ["nic", "h2", "slow"]]'
}

test_a_host_that_never_comes_is_named_and_the_rest_checked() {
	fabric_leaf_spine hosts=3
	on h2 env FI_UET_IFACE=nic "$UET" check --rendezvous h0 --hosts 3 --timeout 100s &
	FI_UET_PATHS=4 HOSTS=h0 expect_status 1 check --hosts h0,h1,h2 --timeout 10s
	expect_json report '(.suspects | map([.host, .fault])) == [["h1", "no_answer"]] and
		(.pairs | map(.from + .to) | sort) == ["h0h2", "h2h0"]'
	expect_line out 'h1 did not answer'
}

# Only the path that replies to h1's own port passes, so the check's queries must keep to it.
test_a_firewall_is_found_without_delay() {
	fabric_pair
	fabric_firewall h1
	FI_UET_PATHS=16 expect_status 1 check
	expect_json report '.suspects == [] and (.unexplained | length > 0 and all(.fault == "silent"))'
	expect_line out firewall 24793-25304
}

test_a_host_without_its_nic_does_not_end_a_launched_check() {
	fabric_leaf_spine hosts=3 spines=1
	ip -n h0 link set nic down
	FI_UET_PATHS=4 expect_status 1 launched_check
	expect_json report '(.suspects | map([.host, .fault])) == [["h0", "down"]] and
		(.pairs | map(.from + .to) | sort) == ["h1h2", "h2h1"]'
	RAILS=none expect_status 2 check
	expect_line err 'no host has an interface'
}

test_the_wrong_hosts_do_not_pass() {
	fabric_pair
	HOSTS='h0 h0' expect_status 2 check
	expect_line err 'h0 runs more than one check'
	expect_status 2 check --hosts h1,h2
	expect_line err 'names h2, but h0 came in its place'
	FI_UET_PATHS=4 expect_status 0 check --hosts $'h0\nh0\nh1\nh1\n'
	FI_UET_PATHS=4 expect_status 0 check --hosts h0-eth,h1-eth
}

test_a_watch_sees_a_fault_come() {
	local pid
	eight_spines
	FI_UET_PATHS=32 check --watch >out &
	eventually expect_json report '.verdict == "healthy"'
	fabric_black_hole s0 s1
	eventually expect_json report '.verdict == "degraded" and
		any(.suspects[]; .fault == "silent" and (.hop | test("^10\\.[12]\\.[01]\\.2$")))'
	for pid in $(ip netns pids h0); do
		[[ $(<"/proc/$pid/comm") != uet ]] || kill -TERM "$pid"
	done
	expect_status 1 wait $!
}

test_names_stay_text() {
	fabric_pair
	NAME_OF[h1]=$HOSTILE_NAME$'\033[2J\xff'
	FI_UET_PATHS=4 expect_status 0 check --html page
	# shellcheck disable=SC2016 # jq's variable
	expect_json report 'any(.hosts[]; .name == $name + "?[2J?")' --arg name "$HOSTILE_NAME"
	expect "$(grep -o '</script>' page | wc -l) == 2"
	if grep -E '<b>|(src|href)=' page || grep $'\033' out; then die "a name is not text"; fi
	sed -n 's|.*id="report">\(.*\)</script>|\1|p' page >embedded
	cmp <(jq . embedded) <(jq . report)
}

test_a_report_of_format_1_serves_as_a_baseline() {
	eight_spines
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' "$REPORT_V1"; } >edited
	FI_UET_PATHS=16 expect_status 0 check --baseline edited
	expect_json report '.baseline.status == "restored"'
	FI_UET_PATHS=16 FI_UET_PORTS=26000-26511 expect_status 0 check --baseline edited
	expect_json report '.baseline.status == "not proved"'
	# Under half of the baseline's rate, even when a shaper that has stalled lets a third more pass.
	fabric_rate 150mbit
	FI_UET_PATHS=16 expect_status 1 check --baseline "$REPORT_V1"
	expect_json report '.baseline.status == "worse" and any(.baseline.changes[]; .status == "slower")'
}

test_bad_baselines_are_refused_by_name() {
	local alone=(check --rendezvous 127.0.0.1 --hosts 2 --timeout 1s --baseline)
	head -c 500 "$REPORT_V1" >short
	jq '.format_version = 2' "$REPORT_V1" >newer
	jq '.pairs |= .[:0]' "$REPORT_V1" >gutted
	jq '.suspects[0].paths = []' "$REPORT_V1" >pathless
	jq '.hosts[0].name = "(unnamed host)"' "$REPORT_V1" >unnamed
	echo '{"tx_bytes": 1}' >other
	refused 'baseline missing: No such file' "${alone[@]}" missing
	refused 'baseline short is damaged' "${alone[@]}" short
	refused 'baseline newer has format version 2' "${alone[@]}" newer
	refused 'baseline gutted is damaged' "${alone[@]}" gutted
	refused 'baseline pathless is damaged' "${alone[@]}" pathless
	refused 'baseline unnamed is of other hosts' "${alone[@]}" unnamed
	refused 'baseline other is not a report' "${alone[@]}" other
	refused 'report-v1.json is of other hosts' "${alone[@]}" "$REPORT_V1"
}

say_hello() {
	echo '{"version": "0.0.1", "name": "old-host"}' >/dev/tcp/127.0.0.1/24793
}

test_another_release_is_refused_by_name() {
	eventually say_hello &
	refused 'old-host runs uet 0.0.1' check --rendezvous 127.0.0.1 --hosts 2 --timeout 50s
}

test_mistakes_are_explained() {
	refused 'mpirun or srun' check
	refused 'go together' check --rendezvous h0
	refused '--hosts "1" is not valid' check --rendezvous 127.0.0.1 --hosts 1
	refused 'has a range' check --rendezvous 127.0.0.1 --hosts 'node[1-4,7]'
	refused 'cannot both go to out' check --rendezvous 127.0.0.1 --hosts 2 --json out --html out
	refused '--timeout "soon" is not valid' check --timeout soon
	refused 'cannot write no/such' check --rendezvous 127.0.0.1 --hosts 2 --json no/such
	refused 'did not answer at TCP port 9' check --rendezvous 192.0.2.1:9 --hosts 2 --timeout 1
}

run_cases "$@"
