libcore_la_SOURCES += \
	prov/wire/codes.h \
	prov/wire/decode.c \
	prov/wire/encode.c \
	prov/wire/layout.h \
	prov/wire/sealed.c prov/wire/sealed.h \
	prov/wire/wire.h
