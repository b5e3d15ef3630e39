libcommon_la_SOURCES = \
	common/addr.c common/addr.h \
	common/base.h \
	common/counters.h \
	common/fd.c common/fd.h \
	common/hash.c common/hash.h \
	common/iface.c common/iface.h \
	common/iov.h \
	common/list.h \
	common/live.h \
	common/parse.c common/parse.h \
	common/pool.c common/pool.h \
	common/random.h \
	common/rank.c common/rank.h \
	common/report.c common/report.h \
	common/settings.c common/settings.h \
	common/timer.c common/timer.h
