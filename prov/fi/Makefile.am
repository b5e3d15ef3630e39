rdmaincludedir = $(includedir)/rdma
rdmainclude_HEADERS = include/rdma/fi_ext_uet.h

providerdir = $(libdir)/libfabric
provider_LTLIBRARIES = libuet-fi.la
libuet_fi_la_LDFLAGS = -module -avoid-version -shared
libuet_fi_la_LIBADD = libcore.la $(FABRIC_LIBS)
libuet_fi_la_SOURCES = \
	prov/fi/atomic.c \
	prov/fi/av.c prov/fi/av.h \
	prov/fi/bell.c prov/fi/bell.h \
	prov/fi/bind.c prov/fi/bind.h \
	prov/fi/calls.h \
	prov/fi/cntr.c prov/fi/cntr.h \
	prov/fi/control.c prov/fi/control.h \
	prov/fi/cq.c prov/fi/cq.h \
	prov/fi/domain.c prov/fi/domain.h \
	prov/fi/ep.c prov/fi/ep.h \
	prov/fi/eq.c prov/fi/eq.h \
	prov/fi/fabric.c prov/fi/fabric.h \
	prov/fi/failure.c prov/fi/failure.h \
	prov/fi/info.c prov/fi/info.h \
	prov/fi/job.h \
	prov/fi/mr.c prov/fi/mr.h \
	prov/fi/msg.c \
	prov/fi/name.c prov/fi/name.h \
	prov/fi/nic.c prov/fi/nic.h \
	prov/fi/object.c prov/fi/object.h \
	prov/fi/offer.c prov/fi/offer.h \
	prov/fi/path.c prov/fi/path.h \
	prov/fi/pollset.c prov/fi/pollset.h \
	prov/fi/post.c prov/fi/post.h \
	prov/fi/provider.c prov/fi/provider.h \
	prov/fi/rma.c \
	prov/fi/stats.c prov/fi/stats.h \
	prov/fi/tagged.c \
	prov/fi/unsupported.c prov/fi/unsupported.h \
	prov/fi/waitable.c prov/fi/waitable.h \
	prov/fi/waitset.c prov/fi/waitset.h
