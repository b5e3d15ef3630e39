EXTRA_DIST += bench/faults bench/memif-rank bench/pairs.sh bench/prepare-survey bench/report.py \
	bench/rows.py bench/run bench/survey bench/sweeps.py bench/trial.py

noinst_PROGRAMS += bench/idle
bench_idle_SOURCES = bench/idle.c test/system/client.c test/system/client.h
bench_idle_LDADD = $(FABRIC_LIBS)

noinst_PROGRAMS += bench/stranded
bench_stranded_SOURCES = bench/stranded.c test/system/client.c test/system/client.h
bench_stranded_LDADD = $(FABRIC_LIBS)

noinst_PROGRAMS += bench/growth
bench_growth_SOURCES = bench/growth.c test/system/client.c test/system/client.h
bench_growth_LDADD = $(FABRIC_LIBS)

if HAVE_MPI
noinst_PROGRAMS += bench/alltoall
bench_alltoall_SOURCES = bench/alltoall.c test/system/pattern.h
bench_alltoall_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
bench_alltoall_LDADD = $(MPI_LIBS)

noinst_PROGRAMS += bench/mpibench
bench_mpibench_SOURCES = bench/fabric.c bench/mpibench.c bench/one_sided.c bench/work.c \
	bench/work.h test/system/pattern.h
bench_mpibench_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
bench_mpibench_LDADD = $(MPI_LIBS) $(FABRIC_LIBS)
endif

if HAVE_MPI
noinst_PROGRAMS += bench/tls
bench_tls_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
bench_tls_LDADD = libcommon.la $(MPI_LIBS) -lssl $(CRYPTO_LIBS)
endif

noinst_PROGRAMS += bench/ncclbench
bench_ncclbench_LDADD = test/nccl/libclient.la libcommon.la

# The plugin's tests use it too.
noinst_LTLIBRARIES += test/nccl/libclient.la
test_nccl_libclient_la_SOURCES = \
	test/nccl/client.c test/nccl/client.h \
	test/nccl/fake_gpu.c \
	test/nccl/libnccl.c test/nccl/libnccl.h \
	test/nccl/mesh.c test/nccl/mesh.h
