manuals = docs/fi_uet.7 docs/uet.1
if HAVE_MANUAL
dist_man_MANS = $(manuals)
MAINTAINERCLEANFILES = $(manuals)
endif

make_manual = $(AM_V_GEN)$(MKDIR_P) docs && \
	$(LOWDOWN) -s -Tman --out-no-smarty -M source="$(PACKAGE_STRING)" -o $@
docs/fi_uet.7: docs/fi_uet.7.md
	$(make_manual) -M title=FI_UET -M section=7 $(srcdir)/docs/fi_uet.7.md
docs/uet.1: docs/uet.1.md
	$(make_manual) -M title=UET -M section=1 $(srcdir)/docs/uet.1.md
