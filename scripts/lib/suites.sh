# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=bash
# Other people's MPI test suites, for scripts/mpi-suite. Each has four functions:
#   SUITE_prepare MPI             fetches it, outside the fabric
#   SUITE_cases MPI               prints its cases, one a line
#   SUITE_build MPI CASE
#   SUITE_run MPI PROVIDER CASE

MPICH_TESTS=$UET_CACHE/mpich-tests/test/mpi
MPI4PY_TESTS=$UET_CACHE/mpi4py-tests/test

# Programs built for Open MPI 4.1 also run under 5.
mpich_tree() {
	echo "$UET_CACHE/mpich-tests/for-${1%[45]}"
}

mpich_prepare() (
	local tree compiler=(MPICC=mpicc.openmpi --enable-strictmpi
		CPPFLAGS=-DOMPI_OMIT_MPI1_COMPAT_DECLS=0)
	[[ $1 != mpich5 ]] || compiler=("MPICC=$MPICH5/bin/mpicc -cc=gcc"
		"LDFLAGS=-Wl,-rpath,$MPICH5/lib")
	install_packages g++
	"$UET_SOURCE/scripts/fetch" mpich-tests
	tree=$(mpich_tree "$1")
	mkdir -p "$tree"
	cd "$tree" || return
	exec {lock}>lock
	flock "$lock"
	[[ ! -f util/libmtest_thread.la ]] || return 0
	say "configuring MPICH's tests in $tree"
	quietly "$MPICH_TESTS/configure" "${compiler[@]}" CC="${compiler[0]#*=}" \
		CFLAGS='-O0 -std=gnu17' \
		--disable-{fortran,cxx,romio,spawn,collalgo-tests,shared,dependency-tracking}
	quietly make_in dtpools
	quietly make_in util libmtest_single.la
	quietly make_in util libmtest_thread.la
)

# A case is a line of the suite's own lists: DIRECTORY/PROGRAM RANKS [KEY=VALUE...].
mpich_cases() {
	local list directory file
	for list in testlist testlist.dtp; do
		for directory in pt2pt rma coll threads/{pt2pt,rma}; do
			for file in {"$(mpich_tree "$1")","$MPICH_TESTS"}/$directory/$list; do
				[[ ! -f $file ]] || sed -n "s/ *\$//; s|^[a-z]|$directory/&|p" "$file"
			done
		done
	done
}

mpich_build() {
	local program=${2%% *} tree
	tree=$(mpich_tree "$1")
	flock "$tree/lock" make --silent --directory "$tree/${program%/*}" "${program##*/}"
}

mpich_run() {
	local program ranks keys key settings=() options=() seconds=180 status=0
	read -r program ranks keys <<<"$3"
	for key in $keys; do
		case $key in
		arg=*) options+=("${key#*=}") ;;
		env=*) settings+=("${key#*=}") ;;
		# The suite knows that MPICH fails these, mostly by hanging.
		xfail=*) local MPI_TIMEOUT=15 ;;
		timeLimit=*) seconds=$((${key#*=} > seconds ? ${key#*=} : seconds)) ;;
		esac
	done
	MPI_TIMEOUT=${MPI_TIMEOUT:-$seconds} stack_run "$1" "$2" "$ranks" \
		env "${settings[@]}" "$(mpich_tree "$1")/$program" "${options[@]}" >output || status=$?
	cat output
	((status == 0)) || return $status
	grep -q '^ *No Errors' output
}

mpi4py_prepare() {
	[[ $1 != mpich5 ]] || die "Debian's mpi4py is built for Open MPI"
	install_packages python3-distutils python3-mpi4py python3-numpy
	"$UET_SOURCE/scripts/fetch" mpi4py-tests
}

# Tests that fail under some Open MPI whatever carries it. Each is a case of its own, so that its
# excuse does not cover the rest of its module.
MPI4PY_APART=(
	'test_cco_vec.*testAlltoallwBottom'
	'test_dynproc.*testJoin'
	'test_dynproc.*testNamePublishing'
	'test_p2p_obj.Test.*Cancel'
	'test_p2p_obj.Test.*ManyISend'
	'test_p2p_obj.Test.*(SSend|Probe|Some)'
	'test_rma.Test.*CompareAndSwap'
	'test_util_pkl5.*Cancel'
	'test_util_pkl5.*(SSendAnd|Probe|All$|BigMPI)'
	'test_win.TestWinAllocateSharedWorld'
)

# A case is a module, less the tests above, or one of those.
mpi4py_cases() {
	find "$MPI4PY_TESTS" -name 'test_*.py' -printf '%f\n' | sed 's/\.py$//' | sort
	printf '%s\n' "${MPI4PY_APART[@]}"
}

mpi4py_build() {
	:
}

mpi4py_run() {
	local pattern=^$3 status=0
	[[ $3 == *.* ]] || pattern="^(?!$(IFS='|' && echo "${MPI4PY_APART[*]}"))"
	stack_run "$1" "$2" 2 env PYTHONPATH="$MPI4PY_TESTS" /usr/bin/python3 \
		"$UET_SOURCE/scripts/lib/run-unittests.py" "${3%%.*}" "$pattern" >output 2>&1 ||
		status=$?
	cat output
	((status == 0)) || return $status
	# Open MPI 5's mpirun can exit with 0 when its daemon has crashed, so each rank must say OK.
	(($(grep -ao OK output | wc -l) >= 2))
}
