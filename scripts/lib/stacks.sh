# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=bash
# Starts each of three MPIs in the test fabric with all of its traffic, one-sided included, on one
# libfabric provider. These are the command lines of docs/mpi.md. Needs fabric.sh.

MPICH5=$UET_CACHE/mpich5

# stack_fetch openmpi4|openmpi5|mpich5: fails, saying why, if it cannot be had.
stack_fetch() {
	case $1 in
	openmpi4) ;;
	openmpi5 | mpich5) "$UET_SOURCE/scripts/fetch" "$1" ;;
	*) die "unknown MPI '$1': use openmpi4, openmpi5 or mpich5" ;;
	esac
}

# stack_run MPI PROVIDER RANKS PROGRAM...: deals ranks to the hosts in turn. They give up the CPU
# when idle, since there are usually more of them than CPUs, unless STACK_YIELD is 0.
stack_run() {
	local mpi=$1 provider=$2 ranks=$3 launcher hosts yield=${STACK_YIELD:-1}
	shift 3
	hosts=$(fabric_nodes h | sed "s/\$/:$ranks/" | paste -sd,)
	local openmpi=(--allow-run-as-root --bind-to none --host "$hosts" --map-by node
		--mca mpi_yield_when_idle "$yield" --mca pml cm --mca mtl ofi --mca btl 'self,ofi')
	case $mpi in
	openmpi4)
		launcher=(mpirun.openmpi "${openmpi[@]}" --mca osc 'sm,rdma'
			--mca osc_rdma_acc_use_amo false
			--mca plm_rsh_agent fabric-ssh --mca oob_tcp_if_include mgmt
			--mca mtl_ofi_provider_include "$provider")
		;;
	openmpi5)
		launcher=("$OPENMPI5/bin/mpirun" "${openmpi[@]}" --mca osc 'sm,rdma'
			--prtemca plm_ssh_agent fabric-ssh --prtemca prte_if_include mgmt
			--mca threads_pthreads_yield_strategy nanosleep
			-x "LD_LIBRARY_PATH=$OPENMPI5/lib")
		;;
	mpich5)
		launcher=(env MPIR_CVAR_CH4_NETMOD=ofi MPIR_CVAR_NOLOCAL=1
			MPIR_CVAR_CH4_PROGRESS_THROTTLE="$yield"
			MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=8
			"$MPICH5/bin/mpiexec" -launcher rsh -launcher-exec "$FABRIC_DIR/bin/fabric-ssh"
			-iface mgmt -hosts "$(fabric_nodes h | paste -sd,)"
			-genv LD_LIBRARY_PATH "$MPICH5/lib")
		;;
	esac
	env FI_PROVIDER="$provider" FI_{UET,TCP,NET,SOCKETS}_IFACE=nic \
		OMPI_MCA_opal_common_ofi_provider_include="$provider" \
		timeout --foreground -k 5 "${MPI_TIMEOUT:-120}" "${launcher[@]}" -n "$ranks" "$@" </dev/null
}
