unit_tests = \
	test/unit/addr \
	test/unit/atomic \
	test/unit/balance \
	test/unit/captures \
	test/unit/crowd \
	test/unit/fd \
	test/unit/hash \
	test/unit/iface \
	test/unit/iov \
	test/unit/keys \
	test/unit/manual \
	test/unit/paths \
	test/unit/pool \
	test/unit/settings \
	test/unit/timer \
	test/unit/tss \
	test/unit/way_back \
	test/unit/wire
check_PROGRAMS += $(unit_tests)
TESTS += $(unit_tests)

check_LTLIBRARIES += test/unit/libunit.la
test_unit_libunit_la_SOURCES = test/unit/fields.c test/unit/fields.h test/unit/unit.h
unit_libs = test/unit/libunit.la libcore.la $(CMOCKA_LIBS)

test_unit_addr_LDADD = $(unit_libs)
test_unit_atomic_LDADD = $(unit_libs)
test_unit_balance_LDADD = $(unit_libs)
test_unit_captures_LDADD = $(unit_libs) $(PCAP_LIBS)
test_unit_crowd_LDADD = $(unit_libs)
test_unit_fd_LDADD = $(unit_libs)
test_unit_hash_LDADD = $(unit_libs)
test_unit_iface_LDADD = $(unit_libs)
test_unit_iov_LDADD = $(unit_libs)
test_unit_keys_LDADD = $(unit_libs)
test_unit_manual_LDADD = $(unit_libs)
test_unit_paths_LDADD = $(unit_libs)
test_unit_pool_LDADD = $(unit_libs)
test_unit_settings_LDADD = $(unit_libs)
test_unit_timer_LDADD = $(unit_libs)
test_unit_tss_LDADD = $(unit_libs)
test_unit_way_back_LDADD = $(unit_libs)
test_unit_wire_LDADD = $(unit_libs)
