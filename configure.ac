AC_PREREQ([2.69])
AC_INIT([uet], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_DEFINE([UET_VERSION_MAJOR], m4_bpatsubst(AC_PACKAGE_VERSION, [\..*]), [For fi_info.])
AC_DEFINE([UET_VERSION_MINOR], m4_bpatsubst(AC_PACKAGE_VERSION, [^[0-9]+\.\([0-9]+\).*], [\1]),
	[For fi_info.])

given_cflags=${CFLAGS+yes}
AC_PROG_CC
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if __GNUC__ < 16 && __clang_major__ < 22
#error
#endif]])], [], [AC_MSG_ERROR([uet is written in C23, and needs GCC 16 or Clang 22; name one with CC=])])
# Unlike Clang, GCC leaves old stack in the rest of a union that an initialiser names one member of.
AC_CHECK_DECL([__clang__], [], [AC_SUBST([PADDING_CFLAGS], [-fzero-init-padding-bits=all])])
# A message passes through some eighty small functions; inlining across files saves a fifth of its
# time. The test is for GCC, whose archives need no special tools.
AS_IF([test -z "$given_cflags"], [
	CFLAGS="-Werror -flto=auto -fuse-linker-plugin"
	AC_LINK_IFELSE([AC_LANG_PROGRAM], [CFLAGS="-g -O3 -flto=auto -fno-plt"], [CFLAGS="-g -O3"])])
AM_PROG_AR
LT_INIT([disable-static])

PKG_CHECK_MODULES([FABRIC], [libfabric >= 1.17])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11])
PKG_CHECK_MODULES([CRYPTO], [libcrypto >= 3.0 libisal])

AC_ARG_ENABLE([assertions],
	[AS_HELP_STRING([--enable-assertions], [abort on an internal error; for test builds only])])
AS_IF([test "$enable_assertions" != yes], [AC_DEFINE([NDEBUG], [1], [Compile assertions out.])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR_CFLAGS], [-Werror])])

# A tarball has the manual page ready made.
AC_CHECK_PROG([LOWDOWN], [lowdown], [lowdown])
AM_CONDITIONAL([HAVE_MANUAL], [test -n "$LOWDOWN" || test -f "$srcdir/docs/fi_uet.7"])

AC_ARG_WITH([dpdk],
	[AS_HELP_STRING([--without-dpdk], [leave out the dpdk back end (default: build it if found)])])
AS_IF([test "$with_dpdk" != no], [PKG_CHECK_MODULES([DPDK], [libdpdk >= 22.11], [with_dpdk=yes],
	[AS_IF([test "$with_dpdk" = yes], [AC_MSG_ERROR([$DPDK_PKG_ERRORS])])])])
# Our warnings are not for DPDK's headers.
DPDK_CFLAGS=$(echo " $DPDK_CFLAGS" | sed 's/ -I/ -isystem /g')
AC_SUBST([DPDK_LIBDIRS], [$($PKG_CONFIG --silence-errors --libs-only-L libdpdk)])
AM_CONDITIONAL([HAVE_DPDK], [test "$with_dpdk" = yes])

PKG_CHECK_MODULES([PMIX], [pmix >= 3], [AC_DEFINE([HAVE_PMIX], [1], [uet check can use a launcher.])],
	[AC_MSG_WARN([without PMIx, uet check will need --rendezvous])])
PMIX_CFLAGS=$(echo " $PMIX_CFLAGS" | sed 's/ -I/ -isystem /g')

AC_ARG_WITH([verbs],
	[AS_HELP_STRING([--without-verbs], [leave out the verbs back end (default: build it if found)])])
AS_IF([test "$with_verbs" != no], [PKG_CHECK_MODULES([VERBS], [libibverbs >= 1.11], [with_verbs=yes],
	[AS_IF([test "$with_verbs" = yes], [AC_MSG_ERROR([$VERBS_PKG_ERRORS])])])])
AM_CONDITIONAL([HAVE_VERBS], [test "$with_verbs" = yes])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])
PKG_CHECK_MODULES([PCAP], [libpcap],
	[AC_DEFINE([HAVE_PCAP], [1], [Tests can read captures.])], [:])

PKG_CHECK_MODULES([MPI], [ompi-c], [have_mpi=yes], [have_mpi=no])
AM_CONDITIONAL([HAVE_MPI], [test "$have_mpi" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
