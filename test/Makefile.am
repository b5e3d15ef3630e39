TEST_EXTENSIONS = .sh
AM_TESTS_ENVIRONMENT = export UET_BUILD="$$PWD" FI_PROVIDER_PATH="$$PWD/.libs";

TESTS += test/layers.sh
EXTRA_DIST += test/layers.sh

if HAVE_CMOCKA
include test/system/Makefile.am
include test/unit/Makefile.am
include test/sim/Makefile.am
include test/fuzz/Makefile.am
include test/net/Makefile.am
include test/api/Makefile.am
include test/nccl/Makefile.am
endif
