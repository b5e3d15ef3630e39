/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/udp/shortcut.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Connecting can change the socket's IPv6 flow label, and so its path; it must be rare. */
#define STREAK_TO_CONNECT 1024

/*
 * Other endpoints may be sending on @fd, with addresses of their own, which the kernel allows.
 * ThreadSanitizer would take libc's connect() for the making of a new descriptor, and see a race.
 */
[[gnu::cold]] static bool connect_to(int fd, const struct uet_addr *to, struct uet_addr *connected)
{
	union uet_sockaddr name;
	socklen_t len = uet_ip_to_sockaddr(&to->ip, to->port, &name);

	*connected = syscall(SYS_connect, fd, &name.any, len) ? (struct uet_addr){} : *to;
	return connected->port;
}

bool uet_udp_shortcut_take(struct uet_udp_shortcuts *shortcuts, const struct uet_addr *to,
			   unsigned int index, int fd)
{
	struct uet_addr *connected = &shortcuts->connected[index];

	if (!uet_addr_same_port(&shortcuts->latest, to)) {
		shortcuts->latest = *to;
		shortcuts->streak = 0;
	}
	if (uet_addr_same_port(connected, to))
		return true;
	if (!shortcuts->allowed || ++shortcuts->streak < STREAK_TO_CONNECT)
		return false;
	if (connect_to(fd, to, connected))
		return true;
	shortcuts->streak = 0;
	return false;
}
