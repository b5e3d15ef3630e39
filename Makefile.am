ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir) -I$(srcdir)/include $(FABRIC_CFLAGS) \
	$(CRYPTO_CFLAGS)
AM_CFLAGS = -std=gnu23 -pthread -fvisibility=hidden -Wall -Wextra -Wshadow -Wmissing-prototypes \
	-Wno-unused-parameter $(PADDING_CFLAGS) $(WERROR_CFLAGS)

EXTRA_DIST = LICENSE docs examples
# Otherwise only "make all" brings config.h up to date before compiling.
BUILT_SOURCES = config.h
TESTS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =

# Everything below libfabric's objects; the provider and the tests both link it.
noinst_LTLIBRARIES = libcommon.la libcore.la
libcore_la_SOURCES =
libcore_la_LIBADD = libcommon.la

include common/Makefile.am
include prov/wire/Makefile.am
include prov/tss/Makefile.am
include prov/net/Makefile.am
include prov/cc/Makefile.am
include prov/pds/Makefile.am
include prov/ses/Makefile.am
include prov/engine/Makefile.am
include prov/fi/Makefile.am
include nccl-plugin/Makefile.am
include tools/Makefile.am
include docs/Makefile.am
include debian/Makefile.am
include test/Makefile.am
include bench/Makefile.am
include scripts/Makefile.am
