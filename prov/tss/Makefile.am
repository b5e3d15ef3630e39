libcore_la_LIBADD += $(CRYPTO_LIBS)
libcore_la_SOURCES += \
	prov/tss/crc.c prov/tss/crc.h \
	prov/tss/gcm.c prov/tss/gcm.h \
	prov/tss/kdf.c prov/tss/kdf.h \
	prov/tss/keys.c prov/tss/keys.h \
	prov/tss/tss.c prov/tss/tss.h
