system_tests = \
	test/system/check.sh \
	test/system/fabtests.sh \
	test/system/failures.sh \
	test/system/host.sh \
	test/system/hpcc.sh \
	test/system/lammps.sh \
	test/system/live.sh \
	test/system/mpis.sh \
	test/system/packages.sh \
	test/system/paths.sh \
	test/system/transfers.sh
EXTRA_DIST += $(system_tests) test/system/harness.sh

EXTRA_DIST += test/system/command.sh test/system/report-v1.json

if HAVE_MPI
TESTS += $(system_tests)
check_PROGRAMS += test/system/transfer
test_system_transfer_SOURCES = \
	test/system/client.c test/system/client.h \
	test/system/pattern.h \
	test/system/transfer.c
test_system_transfer_LDADD = $(FABRIC_LIBS)
check_PROGRAMS += test/system/burst
test_system_burst_SOURCES = test/system/burst.c test/system/client.c test/system/client.h
test_system_burst_LDADD = $(FABRIC_LIBS)

check_PROGRAMS += test/system/tickets
test_system_tickets_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
test_system_tickets_LDADD = $(MPI_LIBS)
endif

EXTRA_DIST += test/system/eavesdrop.py test/system/security.sh
if HAVE_MPI
TESTS += test/system/security.sh
check_PROGRAMS += test/system/flood
test_system_flood_SOURCES = test/system/client.c test/system/flood.c
test_system_flood_LDADD = libcore.la $(FABRIC_LIBS)
endif
