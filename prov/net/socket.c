/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/socket.h"

#include "common/fd.h"

#include <errno.h>

int uet_socket_open(const struct in6_addr *ip)
{
	return uet_fd_adopt(socket(uet_ip_is_v4(ip) ? AF_INET : AF_INET6,
				   SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_UDP));
}

int uet_socket_bind(int fd, const struct in6_addr *ip, uint16_t port)
{
	union uet_sockaddr name;
	socklen_t len = uet_ip_to_sockaddr(ip, port, &name);

	return bind(fd, &name.any, len) ? -errno : 0;
}

static int bind_first_free(int fd, struct uet_addr *local, uint16_t first, uint16_t last)
{
	union uet_sockaddr name;
	socklen_t len = sizeof(name);
	struct uet_addr bound;
	int error = -EADDRINUSE;

	for (unsigned int port = first; port <= last && error == -EADDRINUSE; port++)
		error = uet_socket_bind(fd, &local->ip, port);
	if (error)
		return error;
	if (getsockname(fd, &name.any, &len) || !uet_addr_from_sockaddr(&bound, &name, len))
		return -EINVAL;
	local->port = bound.port;
	return 0;
}

static const char *cure_for(int error, bool port_chosen)
{
	switch (-error) {
	case EADDRINUSE:
		return port_chosen ? "stop the program that holds the port, or choose another"
				   : "no port is free, so give FI_UET_PORTS a wider range";
	case EACCES:
		return "choose ports above 1023";
	case EMFILE:
		return "raise the limit on open files (ulimit -n)";
	default:
		return "set FI_UET_IFACE to an interface that is up and has an address";
	}
}

int uet_socket_claim(const struct uet_settings *settings, struct uet_addr *local,
		     struct uet_net_failure *failure)
{
	int fd = uet_socket_open(&local->ip);
	int error = fd;

	if (fd >= 0)
		error = bind_first_free(fd, local, local->port ?: settings->first_port,
					local->port ?: settings->last_port);
	if (!error)
		return fd;
	uet_fd_close(fd);
	return uet_net_fail(failure, error, "cannot open a UDP port at %s (%s); %s",
			    uet_addr_format(local).text, strerror(-error),
			    cure_for(error, local->port));
}
