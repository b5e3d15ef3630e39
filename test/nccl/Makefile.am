nccl_tests = test/nccl/connections test/nccl/interface test/nccl/messages
nccl_scripts = test/nccl/jobs.sh test/system/nccl.sh
check_PROGRAMS += $(nccl_tests) test/nccl/rank test/nccl/real
TESTS += $(nccl_tests) $(nccl_scripts)
EXTRA_DIST += $(nccl_scripts) test/nccl/harness.sh

check_LTLIBRARIES += test/nccl/libpair.la test/nccl/fake_nvml.la
test_nccl_libpair_la_SOURCES = test/nccl/pair.c test/nccl/pair.h
nccl_test_libs = test/nccl/libpair.la test/nccl/libclient.la $(CMOCKA_LIBS)

test_nccl_connections_LDADD = $(nccl_test_libs)
test_nccl_interface_SOURCES = test/nccl/interface.c nccl-plugin/rails.c
test_nccl_interface_CFLAGS = $(AM_CFLAGS)
test_nccl_interface_LDADD = $(nccl_test_libs)
test_nccl_messages_LDADD = $(nccl_test_libs)

test_nccl_rank_SOURCES = test/nccl/rank.c test/nccl/collectives.c test/nccl/collectives.h
test_nccl_rank_LDADD = test/nccl/libclient.la
test_nccl_real_LDADD = test/nccl/libclient.la
test_nccl_fake_nvml_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
