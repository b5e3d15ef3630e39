libcore_la_SOURCES += \
	prov/ses/arrive.c \
	prov/ses/atomic.c prov/ses/atomic.h \
	prov/ses/completion.c prov/ses/completion.h \
	prov/ses/describe.c \
	prov/ses/fragment.c prov/ses/fragment.h \
	prov/ses/match.c prov/ses/match.h \
	prov/ses/op.h \
	prov/ses/peer.c prov/ses/peer.h \
	prov/ses/place.h \
	prov/ses/post_recv.c \
	prov/ses/post_send.c \
	prov/ses/recv.c prov/ses/recv.h \
	prov/ses/region.h \
	prov/ses/rma.c prov/ses/rma.h \
	prov/ses/send.c prov/ses/send.h \
	prov/ses/ses.c prov/ses/ses.h \
	prov/ses/sink.c prov/ses/sink.h \
	prov/ses/stream.c prov/ses/stream.h \
	prov/ses/unexpected.c prov/ses/unexpected.h
