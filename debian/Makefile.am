EXTRA_DIST += \
	debian/changelog \
	debian/control \
	debian/copyright \
	debian/rules \
	debian/source/format \
	debian/uet-dpdk.install \
	debian/uet-nccl.install \
	debian/uet-verbs.install \
	debian/uet.docs \
	debian/uet.install
