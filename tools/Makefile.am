bin_PROGRAMS = uet
uet_CPPFLAGS = $(AM_CPPFLAGS) $(JANSSON_CFLAGS) $(PMIX_CFLAGS) \
	-DUET_PROVIDER_FROM_BIN="\"$$(realpath -ms --relative-to='$(bindir)' '$(providerdir)')\""
uet_LDADD = libcommon.la $(FABRIC_LIBS) $(JANSSON_LIBS) $(PMIX_LIBS)
uet_SOURCES = \
	tools/advice.c tools/advice.h \
	tools/command.c tools/command.h \
	tools/info.c \
	tools/json.c tools/json.h \
	tools/keygen.c \
	tools/main.c \
	tools/nic.c tools/nic.h \
	tools/output.c tools/output.h \
	tools/provider.c tools/provider.h
uet_SOURCES += \
	tools/check/agent.c tools/check/agent.h \
	tools/check/baseline.c \
	tools/check/blame.c tools/check/blame.h \
	tools/check/blame_hosts.c \
	tools/check/blame_links.c \
	tools/check/channel.c tools/check/channel.h \
	tools/check/check.c \
	tools/check/hops.c \
	tools/check/launcher.c \
	tools/check/loss.c \
	tools/check/meeting.c tools/check/meeting.h \
	tools/check/probe.c tools/check/probe.h \
	tools/check/rate.c \
	tools/check/report.c tools/check/report.h \
	tools/check/responder.c \
	tools/check/roster.c tools/check/roster.h \
	tools/check/rounds.c tools/check/rounds.h \
	tools/check/session.c tools/check/session.h \
	tools/check/show.c
uet_SOURCES += \
	tools/live/pcap.c \
	tools/live/perfetto.c \
	tools/live/prometheus.c \
	tools/live/recording.c tools/live/recording.h \
	tools/live/snapshot.c tools/live/snapshot.h \
	tools/live/source.c tools/live/source.h \
	tools/live/stat.c \
	tools/live/tables.c \
	tools/live/top.c \
	tools/live/trace.c

EXTRA_DIST += tools/check/page.html
