# What the provider and the modules both use.
noinst_LTLIBRARIES += libbackend.la
libbackend_la_SOURCES = \
	prov/net/backend.c prov/net/backend.h \
	prov/net/lull.h \
	prov/net/net.h \
	prov/net/routing.c prov/net/routing.h \
	prov/net/socket.c prov/net/socket.h \
	prov/net/udp/receive.c \
	prov/net/udp/send.c \
	prov/net/udp/charge.h \
	prov/net/udp/senders.c prov/net/udp/senders.h \
	prov/net/udp/shortcut.c prov/net/udp/shortcut.h \
	prov/net/udp/udp.c prov/net/udp/udp.h

libcore_la_LIBADD += libbackend.la -ldl
libcore_la_SOURCES += \
	prov/net/net.c \
	prov/net/shm/door.c prov/net/shm/door.h \
	prov/net/shm/reader.c \
	prov/net/shm/ring.c prov/net/shm/ring.h \
	prov/net/shm/shm.c prov/net/shm/shm.h \
	prov/net/shm/writer.c

# Modules lie beside the provider. libfabric takes only names that end in fi.so for providers.
backenddir = $(libdir)/libfabric
backend_LTLIBRARIES =
backend_ldflags = -module -avoid-version -shared -export-symbols-regex '^uet_module$$'

if HAVE_DPDK
backend_LTLIBRARIES += libuet-dpdk.la
libuet_dpdk_la_CFLAGS = $(AM_CFLAGS) $(DPDK_CFLAGS)
libuet_dpdk_la_LDFLAGS = $(backend_ldflags)
# Of DPDK's fifty libraries, those that we call. libtool would defeat --as-needed.
libuet_dpdk_la_LIBADD = libbackend.la libcommon.la $(DPDK_LIBDIRS) \
	-lrte_ethdev -lrte_mbuf -lrte_mempool -lrte_eal
libuet_dpdk_la_SOURCES = \
	prov/net/dpdk/choice.c prov/net/dpdk/choice.h \
	prov/net/dpdk/device.c prov/net/dpdk/device.h \
	prov/net/dpdk/discovery.c prov/net/dpdk/discovery.h \
	prov/net/dpdk/dpdk.c \
	prov/net/dpdk/eal.c prov/net/dpdk/eal.h \
	prov/net/dpdk/frame.c prov/net/dpdk/frame.h \
	prov/net/dpdk/neighbour.c prov/net/dpdk/neighbour.h \
	prov/net/dpdk/port.c prov/net/dpdk/port.h
endif

if HAVE_VERBS
backend_LTLIBRARIES += libuet-verbs.la
libuet_verbs_la_CFLAGS = $(AM_CFLAGS) $(VERBS_CFLAGS)
libuet_verbs_la_LDFLAGS = $(backend_ldflags)
libuet_verbs_la_LIBADD = libbackend.la libcommon.la $(VERBS_LIBS)
libuet_verbs_la_SOURCES = \
	prov/net/verbs/device.c prov/net/verbs/device.h \
	prov/net/verbs/greeting.c prov/net/verbs/greeting.h \
	prov/net/verbs/queues.c prov/net/verbs/queues.h \
	prov/net/verbs/receive.c \
	prov/net/verbs/send.c \
	prov/net/verbs/verbs.c
endif
