libcore_la_SOURCES += \
	prov/engine/crowd.c prov/engine/crowd.h \
	prov/engine/engine.c prov/engine/engine.h \
	prov/engine/failure.c \
	prov/engine/guard.c prov/engine/guard.h \
	prov/engine/observe.c prov/engine/observe.h \
	prov/engine/outbox.c prov/engine/outbox.h \
	prov/engine/peers.c \
	prov/engine/progress.c prov/engine/progress.h \
	prov/engine/receive.c \
	prov/engine/slices.c prov/engine/slices.h \
	prov/engine/state.h \
	prov/engine/survey.c \
	prov/engine/transmit.c \
	prov/engine/watch.c prov/engine/watch.h
