api_tests = \
	test/api/atomic \
	test/api/av \
	test/api/control \
	test/api/cq \
	test/api/ep \
	test/api/info \
	test/api/keys \
	test/api/msg \
	test/api/peers \
	test/api/process \
	test/api/rma \
	test/api/threads \
	test/api/wait
check_PROGRAMS += $(api_tests)
TESTS += $(api_tests)

check_LTLIBRARIES += test/api/libfixture.la
test_api_libfixture_la_SOURCES = test/api/fixture.c test/api/fixture.h
api_libs = test/api/libfixture.la $(FABRIC_LIBS) $(CMOCKA_LIBS)

test_api_atomic_LDADD = $(api_libs)
test_api_av_LDADD = $(api_libs)
test_api_control_LDADD = $(api_libs)
test_api_cq_LDADD = $(api_libs)
test_api_ep_LDADD = $(api_libs)
test_api_info_LDADD = $(api_libs)
test_api_keys_LDADD = $(api_libs) $(CRYPTO_LIBS)
test_api_msg_LDADD = $(api_libs)
test_api_peers_LDADD = $(api_libs)
test_api_process_LDADD = $(api_libs)
test_api_rma_LDADD = $(api_libs)
test_api_threads_LDADD = $(api_libs)
test_api_wait_LDADD = $(api_libs)
