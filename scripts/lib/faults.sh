# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=bash
# What can go wrong in the test fabric; part of fabric.sh. A fault that takes [SPINE...] acts on
# all spines if none is named, in both directions, and on every protocol alike.

# fabric_rate RATE [SPINE...]: in tc's units, such as 500mbit. Each port queues up to 512 KiB.
fabric_rate() {
	local spine leaf
	for spine in $(spines_or_all "${@:2}"); do
		for leaf in $(fabric_nodes l); do
			tc -n "$spine" qdisc replace dev "down${leaf#l}" root \
				tbf rate "$1" burst 64k limit 512k
		done
	done
}

# fabric_loss PERCENT [SPINE...]: drops packets at random, in place of any earlier loss.
fabric_loss() {
	drop_at_random '' "$@"
}

# fabric_loss_but_uud PERCENT [SPINE...]: for programs that hang if a datagram is lost. A packet's
# type is in the five bits after the UDP header, unless it is encrypted.
fabric_loss_but_uud() {
	drop_at_random '@th,64,5 != 6' "$@"
}

# fabric_black_hole [SPINE...]: drops everything while links and routes stay up.
fabric_black_hole() {
	drop_at_spines '' "$@"
}

# fabric_heal [SPINE...]: ends loss and black holes.
fabric_heal() {
	local spine
	for spine in $(spines_or_all "$@"); do
		fabric_on "$spine" nft flush ruleset
	done
}

# The number of packets that the loss now in force has dropped.
fabric_lost_packets() {
	local spine
	for spine in $(fabric_nodes s); do
		fabric_on "$spine" nft list ruleset
	done | awk '{ for (i = 1; i < NF; i++) if ($i == "packets") sum += $(i + 1) }
		END { print sum + 0 }'
}

# fabric_firewall HOST [NFT RULE]: its nic lets in only replies, and what the rule accepts.
fabric_firewall() {
	fabric_on "$1" nft -f - <<-END
		table inet firewall {
			chain input {
				type filter hook input priority 0; policy drop
				iifname != nic accept
				ct state established,related accept
				icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept
				${2-}
			}
		}
	END
}

# drop_at_random NFT-MATCH PERCENT [SPINE...]
drop_at_random() {
	[[ $2 =~ ^[0-9]?[0-9](\.[0-9]+)?$ ]] || die "${FUNCNAME[1]}: '$2' is not a number below 100"
	drop_at_spines "$1 numgen random mod 1000000 < $(LC_ALL=C printf %.0f "$2e4")" "${@:3}"
}

# drop_at_spines NFT-MATCH [SPINE...]
drop_at_spines() {
	local spine
	for spine in $(spines_or_all "${@:2}"); do
		fabric_on "$spine" nft -f - <<-END
			flush ruleset
			table inet loss {
				chain forward {
					type filter hook forward priority 0
					$1 counter drop
				}
			}
		END
	done
}

spines_or_all() {
	if (($#)); then echo "$@"; else fabric_nodes s; fi
}
