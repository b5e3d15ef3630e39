libcore_la_SOURCES += \
	prov/cc/balance.c prov/cc/balance.h \
	prov/cc/cc.c prov/cc/cc.h \
	prov/cc/falcon.c prov/cc/falcon.h \
	prov/cc/link.h \
	prov/cc/nscc.c prov/cc/nscc.h \
	prov/cc/paths.c prov/cc/paths.h \
	prov/cc/rival.c prov/cc/rival.h \
	prov/cc/rtt.c prov/cc/rtt.h \
	prov/cc/way_back.c prov/cc/way_back.h
libcore_la_LIBADD += -lm
