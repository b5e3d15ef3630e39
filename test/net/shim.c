/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes the kernel look less generous than it is. Load test/net/.libs/libshim.so with LD_PRELOAD,
 * and set UET_TEST_SHIM to any of these words, separated by commas:
 *
 *   small-buffers  socket buffers are limited as by Linux's default sysctls, to 212992 bytes
 *   no-gro         the UDP_GRO option is unknown
 *   no-gso         the UDP_SEGMENT option is unknown
 *   gso-eio        UDP_SEGMENT is known, but a send that uses it fails with EIO, as on a device
 *                  without checksum offload
 *   one-handle     an RDMA device has room for one address handle
 */
#include <dlfcn.h>
#include <errno.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define EXPORT [[gnu::visibility("default")]]

static const int default_buffer_limit = 212992;

static bool small_buffers, no_gro, no_gso, gso_eio, one_handle;
/* NOLINTBEGIN(readability-redundant-parentheses): typeof needs them */
static typeof(setsockopt) *real_setsockopt;
static typeof(sendmsg) *real_sendmsg;
static typeof(sendmmsg) *real_sendmmsg;
/* NOLINTEND(readability-redundant-parentheses) */

[[gnu::constructor]] static void start(void)
{
	const char *words = getenv("UET_TEST_SHIM") ?: "";

	small_buffers = strstr(words, "small-buffers");
	no_gro = strstr(words, "no-gro");
	no_gso = strstr(words, "no-gso");
	gso_eio = strstr(words, "gso-eio");
	one_handle = strstr(words, "one-handle");
	real_setsockopt = dlsym(RTLD_NEXT, "setsockopt");
	real_sendmsg = dlsym(RTLD_NEXT, "sendmsg");
	real_sendmmsg = dlsym(RTLD_NEXT, "sendmmsg");
}

static int fail(int error)
{
	errno = error;
	return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
EXPORT int setsockopt(int fd, int level, int option, const void *value, socklen_t len)
{
	if (level == SOL_UDP &&
	    ((no_gro && option == UDP_GRO) || (no_gso && option == UDP_SEGMENT)))
		return fail(ENOPROTOOPT);
	if (small_buffers && level == SOL_SOCKET && (option == SO_RCVBUF || option == SO_SNDBUF) &&
	    len == sizeof(int) && *(const unsigned int *)value > (unsigned int)default_buffer_limit)
		value = &default_buffer_limit;
	return real_setsockopt(fd, level, option, value, len);
}

static bool refused(struct msghdr message)
{
	if (!gso_eio && !no_gso)
		return false;
	for (struct cmsghdr *control = CMSG_FIRSTHDR(&message); control;
	     control = CMSG_NXTHDR(&message, control))
		if (control->cmsg_level == SOL_UDP && control->cmsg_type == UDP_SEGMENT)
			return true;
	return false;
}

/* Under no-gso the error is one that nothing recovers from, so that ignoring the option shows. */
static int refuse(void)
{
	return fail(gso_eio ? EIO : EMSGSIZE);
}

EXPORT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	return refused(*message) ? refuse() : real_sendmsg(fd, message, flags);
}

EXPORT int sendmmsg(int fd, struct mmsghdr *messages, unsigned int count, int flags)
{
	unsigned int allowed = 0;

	while (allowed < count && !refused(messages[allowed].msg_hdr))
		allowed++;
	return count && !allowed ? refuse() : real_sendmmsg(fd, messages, allowed, flags);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* Declared here, so that the shim builds without libibverbs. */
EXPORT void *ibv_create_ah(void *pd, void *attr);

void *ibv_create_ah(void *pd, void *attr)
{
	static int asked;
	void *(*real)(void *, void *) =
		dlsym(dlopen("libibverbs.so.1", RTLD_NOW | RTLD_NOLOAD), "ibv_create_ah");

	if (!one_handle || !asked++)
		return real(pd, attr);
	errno = ENOMEM;
	return nullptr;
}
