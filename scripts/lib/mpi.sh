# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=bash
# Starts Open MPI jobs over a transport chosen by name; needs common.sh.

export FI_PROVIDER_PATH=${FI_PROVIDER_PATH:-$UET_BUILD/.libs}

# conda-forge's Open MPI 5, which runs programs built for Debian's 4.1: see scripts/fetch.
OPENMPI5=$UET_CACHE/openmpi5

# mpi_run TRANSPORT INTERFACE RANKS [MPIRUN OPTION...] PROGRAM...
# The job is killed after MPI_TIMEOUT seconds. Each transport is named so that Open MPI fails
# rather than fall back to another.
mpi_run() {
	local transport=$1 interface=$2 ranks=$3 mpirun
	local debian=(mpirun.openmpi) ofi=(--mca pml cm --mca mtl ofi --mca btl self)
	local conda=("$OPENMPI5/bin/mpirun" -x "LD_LIBRARY_PATH=$OPENMPI5/lib")
	local uet=(-x FI_PROVIDER=uet -x "FI_UET_IFACE=${FI_UET_IFACE-$interface}")
	shift 3
	case $transport in
	uet) mpirun=("${debian[@]}" "${ofi[@]}" "${uet[@]}") ;;
	uet5) mpirun=("${conda[@]}" "${ofi[@]}" "${uet[@]}") ;;
	btl)
		mpirun=("${debian[@]}" --mca pml ob1 --mca btl 'self,tcp'
			--mca btl_tcp_if_include "$interface")
		;;
	vader) mpirun=("${debian[@]}" --mca pml ob1 --mca btl 'self,vader') ;;
	net)
		mpirun=("${debian[@]}" "${ofi[@]}" -x FI_PROVIDER=net -x "FI_NET_IFACE=$interface"
			--mca mtl_ofi_provider_include net)
		;;
	rxd)
		mpirun=("${debian[@]}" "${ofi[@]}" -x 'FI_PROVIDER=udp;ofi_rxd'
			-x "FI_UDP_IFACE=$interface" --mca mtl_ofi_provider_include 'udp;ofi_rxd')
		;;
	tcp)
		mpirun=("${conda[@]}" "${ofi[@]}" -x FI_PROVIDER=tcp -x "FI_TCP_IFACE=$interface"
			--mca opal_common_ofi_provider_include tcp)
		;;
	ucx)
		mpirun=("${conda[@]}" --mca pml ucx --mca btl self --mca pml_ucx_tls any
			--mca pml_ucx_devices any -x 'UCX_TLS=self,tcp' -x "UCX_NET_DEVICES=$interface")
		;;
	*) die "unknown transport '$transport': use uet, uet5, btl, vader, net, rxd, tcp or ucx" ;;
	esac
	# Every host of a fabric takes all of the machine's CPUs for its own.
	((ranks <= $(nproc))) || mpirun+=(--mca mpi_yield_when_idle 1)
	timeout --foreground -k 5 "${MPI_TIMEOUT:-120}" "${mpirun[@]}" --allow-run-as-root \
		--oversubscribe --bind-to none -np "$ranks" "$@" </dev/null
}
