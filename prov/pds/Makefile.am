libcore_la_SOURCES += \
	prov/pds/ack.c \
	prov/pds/credit.c prov/pds/credit.h \
	prov/pds/egress.c prov/pds/egress.h \
	prov/pds/flow.c prov/pds/flow.h \
	prov/pds/ids.c prov/pds/ids.h \
	prov/pds/initiator.c prov/pds/initiator.h \
	prov/pds/loss.c \
	prov/pds/message.h \
	prov/pds/pds.c prov/pds/pds.h \
	prov/pds/receipt.c \
	prov/pds/send.c \
	prov/pds/session.c prov/pds/session.h \
	prov/pds/share.c prov/pds/share.h \
	prov/pds/sizing.c prov/pds/sizing.h \
	prov/pds/target.c prov/pds/target.h \
	prov/pds/tombstone.c prov/pds/tombstone.h
