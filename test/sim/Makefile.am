sim_tests = \
	test/sim/faults \
	test/sim/flow \
	test/sim/memory \
	test/sim/messages \
	test/sim/peers \
	test/sim/security \
	test/sim/soak
check_PROGRAMS += $(sim_tests)
TESTS += $(sim_tests)

check_LTLIBRARIES += test/sim/libsim.la
test_sim_libsim_la_SOURCES = \
	test/sim/app.c test/sim/app.h \
	test/sim/keys.c test/sim/keys.h \
	test/sim/sim.c test/sim/sim.h \
	test/sim/switches.c test/sim/switches.h
sim_libs = test/sim/libsim.la libcore.la $(CMOCKA_LIBS)

test_sim_faults_LDADD = $(sim_libs)
test_sim_soak_LDADD = $(sim_libs)
test_sim_flow_LDADD = $(sim_libs)
test_sim_memory_LDADD = $(sim_libs)
test_sim_messages_LDADD = $(sim_libs)
test_sim_security_LDADD = $(sim_libs)
test_sim_peers_LDADD = $(sim_libs)

check_PROGRAMS += test/sim/simulate
test_sim_simulate_SOURCES = \
	test/sim/scenario.c test/sim/scenario.h \
	test/sim/simulate.c \
	test/sim/traffic.c
test_sim_simulate_LDADD = $(sim_libs)
TESTS += test/sim/scenarios.sh
EXTRA_DIST += test/sim/scenarios test/sim/scenarios.sh
