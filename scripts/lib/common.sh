# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=bash
# Where things are, and how scripts speak.

UET_SOURCE=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
UET_BUILD=$(realpath -m "${UET_BUILD:-$UET_SOURCE/build}")
export UET_SOURCE UET_BUILD
# shellcheck disable=SC2034 # for the scripts that use what scripts/fetch puts there
UET_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/uet

# Debian keeps ip, tc and nft off an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

# set_options 'NAME...' NAME=VALUE...: assigns to the caller's variables of those names.
set_options() {
	local allowed=$1 option
	shift
	for option; do
		[[ $option == *=* && " $allowed " == *" ${option%%=*} "* ]] ||
			die "${FUNCNAME[1]}: '$option' is not NAME=VALUE with a name among: $allowed"
		printf -v "${option%%=*}" %s "${option#*=}"
	done
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) || {
		printf '%s\n' "$output" >&2
		return 1
	}
}
