nccl_plugindir = $(libdir)
nccl_plugin_LTLIBRARIES = libnccl-net-uet.la
# NCCL unloads a plugin with its last communicator, but the provider's thread may live on. The
# run path is for finding the links below.
libnccl_net_uet_la_LDFLAGS = -module -avoid-version -shared -Wl,-z,nodelete \
	-Wl,--enable-new-dtags -Wl,-rpath,'$$ORIGIN'
libnccl_net_uet_la_LIBADD = libcommon.la
libnccl_net_uet_la_SOURCES = \
	nccl-plugin/abi.h \
	nccl-plugin/connection.c nccl-plugin/connection.h \
	nccl-plugin/devices.c nccl-plugin/devices.h \
	nccl-plugin/diagnosis.c \
	nccl-plugin/handshake.c \
	nccl-plugin/log.c nccl-plugin/log.h \
	nccl-plugin/plugin.c nccl-plugin/plugin.h \
	nccl-plugin/port.c nccl-plugin/port.h \
	nccl-plugin/progress.c \
	nccl-plugin/properties.c nccl-plugin/properties.h \
	nccl-plugin/provider.c nccl-plugin/provider.h \
	nccl-plugin/rails.c nccl-plugin/rails.h \
	nccl-plugin/transfer.c \
	nccl-plugin/versions.c

# The names without "uet" are for NCCL's reload; see plugin.c. Another plugin may own them.
nccl_plugin_links = librccl-net-uet.so libnccl-net.so librccl-net.so

install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(libdir)"
	cd "$(DESTDIR)$(libdir)" && for link in $(nccl_plugin_links); do \
		test -e $$link || test -h $$link || ln -s libnccl-net-uet.so $$link || exit; \
	done

uninstall-local:
	for link in $(nccl_plugin_links); do \
		test "$$(readlink "$(DESTDIR)$(libdir)/$$link")" != libnccl-net-uet.so || \
			rm "$(DESTDIR)$(libdir)/$$link" || exit; \
	done
