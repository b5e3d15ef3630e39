# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=bash
# Installs Debian's packages and builds the tree; needs common.sh.

BUILD_PACKAGES=(autoconf automake gcc libc6-dev libtool lowdown make pkgconf
	libdpdk-dev libfabric-dev libibverbs-dev libisal-dev libjansson-dev libmnl-dev libopenmpi-dev libpmix-dev
	libssl-dev)
FABRIC_PACKAGES=(ethtool hostname iproute2 jq mount netbase nftables openmpi-bin procps)

# install_packages [PACKAGE...]: those above, and these.
install_packages() {
	local package missing=() sudo=()
	set -- "${BUILD_PACKAGES[@]}" "${FABRIC_PACKAGES[@]}" "$@"
	if ! command -v dpkg-query >/dev/null; then
		say "this is not Debian; going on as if the equivalents of these are installed: $*"
		return
	fi
	for package; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>&1) == installed* ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0

	if ((EUID != 0)); then
		command -v sudo >/dev/null ||
			die "there is no sudo; as root, run: apt-get install ${missing[*]}"
		sudo=(sudo)
	fi
	say "installing with ${sudo[*]/%/ }apt-get: ${missing[*]}"
	# One unreachable source need not stop us: the install fails if it matters.
	quietly "${sudo[@]}" apt-get update || true
	quietly "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install --yes --no-install-recommends "${missing[@]}" ||
		die "could not install: ${missing[*]}"
}

# configure_tree DIRECTORY [CONFIGURE ARGUMENT...]: does nothing where it has been done since
# packages were last installed, so that configure sees every library that is there.
configure_tree() {
	local directory=$1 source
	shift
	[[ ! -f $directory/Makefile || /var/lib/dpkg/status -nt $directory/config.status ]] ||
		return 0
	[[ -f $UET_SOURCE/Makefile.in ]] || quietly autoreconf --install "$UET_SOURCE" || return
	if [[ -x $directory/config.status ]]; then
		(cd "$directory" && quietly ./config.status --recheck && quietly ./config.status)
		return
	fi
	mkdir -p "$directory"
	# Automake refuses a path with spaces, which a relative one avoids.
	source=$(realpath --relative-to "$directory" "$UET_SOURCE")
	(cd "$directory" && quietly "$source/configure" "$@")
}

# make_in DIRECTORY [MAKE ARGUMENT...]
make_in() {
	make --silent --no-print-directory --jobs "$(nproc)" --directory "$@"
}

# list_tests DIRECTORY: what `make check` runs there, one a line.
list_tests() {
	# shellcheck disable=SC2016 # make expands it
	make_in "$1" --eval 'list-tests: ; @printf "%s\n" $(TESTS)' list-tests
}
