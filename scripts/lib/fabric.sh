# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=bash
# The test fabric. Hosts h0, h1..., leaves l0, l1... and spines s0, s1... are network namespaces.
# A host's data crosses its interface "nic". Launchers use a second one, "mgmt", which no fault
# touches, and run in the fabric's outer namespace as they would on a login node.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=scripts/lib/topology.sh
. "$UET_SOURCE/scripts/lib/topology.sh"
# shellcheck source=scripts/lib/faults.sh
. "$UET_SOURCE/scripts/lib/faults.sh"
# shellcheck source=scripts/lib/mpi.sh
. "$UET_SOURCE/scripts/lib/mpi.sh"

# Scratch space that vanishes with the fabric.
FABRIC_DIR=/run/fabric

# Replaces this shell with a command that is the first process of new namespaces. When it ends,
# or this process is killed, the kernel ends everything that it started.
fabric_unshare() {
	local user=()
	((EUID == 0)) || user=(--map-root-user)
	exec unshare "${user[@]}" --net --mount --uts --pid --mount-proc --kill-child "$@"
}

# Succeeds where a fabric can be built; otherwise says why not on stderr.
fabric_available() {
	"$UET_SOURCE/scripts/fabric" fabric_pair
}

fabric_init() {
	# The first process of a PID namespace ignores the signals that it does not handle.
	trap 'exit 130' INT TERM
	mount -t tmpfs fabric /run
	mkdir -p $FABRIC_DIR/bin $FABRIC_DIR/tmp
	# Launchers split their agent's path at spaces, so they find it by name.
	ln -s "$UET_SOURCE/scripts/lib/fabric-ssh" $FABRIC_DIR/bin/
	export PATH=$FABRIC_DIR/bin:$PATH TMPDIR=$FABRIC_DIR/tmp

	printf '127.0.0.1 localhost\n%s.254 login\n' "$MGMT_NET" >$FABRIC_DIR/hosts
	mount --bind $FABRIC_DIR/hosts /etc/hosts
	hostname login
	ip -batch - <<-END
		link set lo up
		link add mgmt up type bridge
		address add $MGMT_NET.254/24 dev mgmt
	END
}

# fabric_on NODE COMMAND...
fabric_on() {
	ip netns exec "$@"
}

# fabric_nodes h|l|s: the names of all hosts, leaves or spines, one a line.
fabric_nodes() {
	find /run/netns -name "$1*" -printf '%f\n' | sort -V
}

# fabric_address HOST: the address of its nic.
fabric_address() {
	ip -n "$1" -o address show dev nic scope global | awk '{ sub("/.*", "", $4); print $4 }'
}

# The bytes that each spine has forwarded in both directions, one spine a line.
fabric_spine_bytes() {
	local spine
	for spine in $(fabric_nodes s); do
		fabric_on "$spine" cat /proc/net/dev |
			awk '$1 ~ /^down/ { sum += $10 } END { printf "%.0f\n", sum }'
	done
}

# fabric_mpirun TRANSPORT RANKS [MPIRUN OPTION...] PROGRAM...: deals ranks to the hosts in turn.
fabric_mpirun() {
	local transport=$1 ranks=$2 hosts
	shift 2
	hosts=$(fabric_nodes h | sed "s/\$/:$ranks/" | paste -sd,)
	# Each pair is one setting as Open MPI 4 and 5 name it.
	OMPI_MCA_plm_rsh_agent=fabric-ssh PRTE_MCA_plm_ssh_agent=fabric-ssh \
		OMPI_MCA_oob_tcp_if_include=mgmt PRTE_MCA_prte_if_include=mgmt \
		mpi_run "$transport" nic "$ranks" --host "$hosts" --map-by node "$@"
}
