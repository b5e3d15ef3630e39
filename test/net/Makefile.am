# -rpath makes libtool build a shared object although it is never installed.
check_LTLIBRARIES += test/net/libshim.la
test_net_libshim_la_SOURCES = test/net/shim.c
test_net_libshim_la_LDFLAGS = -module -avoid-version -rpath /nowhere
test_net_libshim_la_LIBADD = -ldl

check_PROGRAMS += test/net/conformance test/net/shm test/net/udp
TESTS += test/net/conformance test/net/shm test/net/udp test/net/backends.sh
EXTRA_DIST += test/net/backends.sh test/net/guest.sh test/net/pci.sh test/net/verbs.sh

if HAVE_MPI
TESTS += test/net/pci.sh test/net/verbs.sh
endif

station_sources = test/net/station.c test/net/station.h
test_net_conformance_SOURCES = test/net/conformance.c $(station_sources)
test_net_conformance_LDADD = libcore.la $(CMOCKA_LIBS)
test_net_udp_SOURCES = test/net/udp.c $(station_sources)
test_net_udp_LDADD = libcore.la $(CMOCKA_LIBS)
test_net_shm_SOURCES = test/net/shm.c $(station_sources)
test_net_shm_LDADD = libcore.la $(CMOCKA_LIBS)

if HAVE_DPDK
check_PROGRAMS += test/net/eal
test_net_eal_SOURCES = test/net/eal.c $(station_sources)
test_net_eal_CFLAGS = $(AM_CFLAGS) $(DPDK_CFLAGS)
test_net_eal_LDADD = libcore.la $(CMOCKA_LIBS) $(DPDK_LIBDIRS) \
	-lrte_net_ring -lrte_ethdev -lrte_mbuf -lrte_mempool -lrte_ring -lrte_eal
endif
