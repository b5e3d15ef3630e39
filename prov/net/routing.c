/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/routing.h"

#include "common/fd.h"
#include "prov/net/socket.h"

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#define DISCARD_PORT 9

struct route_message {
	struct nlmsghdr header;
	union {
		struct rtmsg route;
		struct ndmsg neighbour;
	};
	char attributes[2048];
};

static_assert(sizeof(struct rtmsg) == sizeof(struct ndmsg), "the attributes follow either");

static void add_attribute(struct route_message *message, int type, const void *value, size_t len)
{
	struct rtattr *attribute = (void *)((char *)message + message->header.nlmsg_len);

	*attribute = (struct rtattr){ .rta_len = RTA_LENGTH(len), .rta_type = type };
	memcpy(RTA_DATA(attribute), value, len);
	message->header.nlmsg_len += RTA_SPACE(len);
}

static int open_netlink(void)
{
	return uet_fd_adopt(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
}

/* The kernel has queued its answer by the time that send() returns. */
static bool ask(int fd, struct route_message *message, int answer_type)
{
	return send(fd, message, message->header.nlmsg_len, 0) > 0 &&
	       recv(fd, message, sizeof(*message), MSG_DONTWAIT) > 0 &&
	       message->header.nlmsg_len <= sizeof(*message) &&
	       message->header.nlmsg_type == answer_type;
}

static bool get_route(int fd, const struct in6_addr *from, const struct in6_addr *to,
		      unsigned int ifindex, unsigned int flags, struct route_message *message)
{
	bool v4 = uet_ip_is_v4(to);
	size_t len = v4 ? sizeof(struct in_addr) : sizeof(*to);

	message->header = (struct nlmsghdr){ .nlmsg_len = NLMSG_LENGTH(sizeof(message->route)),
					     .nlmsg_type = RTM_GETROUTE,
					     .nlmsg_flags = NLM_F_REQUEST };
	message->route = (struct rtmsg){ .rtm_family = v4 ? AF_INET : AF_INET6,
					 .rtm_dst_len = len * 8,
					 .rtm_src_len = len * 8,
					 .rtm_flags = flags };
	add_attribute(message, RTA_SRC, &from->s6_addr[sizeof(*from) - len], len);
	add_attribute(message, RTA_DST, &to->s6_addr[sizeof(*to) - len], len);
	add_attribute(message, RTA_OIF, &ifindex, sizeof(ifindex));
	return ask(fd, message, RTM_NEWROUTE);
}

static void read_hop(struct route_message *message, struct uet_hop *hop)
{
	int left = (int)RTM_PAYLOAD(&message->header);

	hop->local = message->route.rtm_type == RTN_LOCAL;
	for (struct rtattr *attribute = (void *)message->attributes; RTA_OK(attribute, left);
	     attribute = RTA_NEXT(attribute, left)) {
		size_t len = MIN(RTA_PAYLOAD(attribute), sizeof(hop->next));

		if (attribute->rta_type == RTA_OIF)
			memcpy(&hop->ifindex, RTA_DATA(attribute), sizeof(hop->ifindex));
		else if (attribute->rta_type == RTA_GATEWAY)
			memcpy(&hop->next.s6_addr[sizeof(hop->next) - len], RTA_DATA(attribute),
			       len);
	}
}

bool uet_routing_hop(const struct in6_addr *from, const struct in6_addr *to, unsigned int ifindex,
		     struct uet_hop *hop)
{
	int fd = open_netlink();
	struct route_message message;
	/* Given a device, a plain lookup takes any address to be on its link; a match does not. */
	bool found = fd >= 0 &&
		     (!ifindex || get_route(fd, from, to, ifindex, RTM_F_FIB_MATCH, &message)) &&
		     get_route(fd, from, to, ifindex, 0, &message);

	uet_fd_close(fd);
	*hop = (struct uet_hop){ .next = *to };
	if (found)
		read_hop(&message, hop);
	return found;
}

bool uet_routing_neighbour(const struct in6_addr *ip, unsigned int ifindex, struct ether_addr *mac)
{
	size_t len = uet_ip_is_v4(ip) ? sizeof(struct in_addr) : sizeof(*ip);
	struct route_message message = {
		.header = { .nlmsg_len = NLMSG_LENGTH(sizeof(message.neighbour)),
			    .nlmsg_type = RTM_GETNEIGH,
			    .nlmsg_flags = NLM_F_REQUEST },
		.neighbour = { .ndm_family = uet_ip_is_v4(ip) ? AF_INET : AF_INET6,
			       .ndm_ifindex = (int)ifindex },
	};
	int fd = open_netlink(), left;

	add_attribute(&message, NDA_DST, &ip->s6_addr[sizeof(*ip) - len], len);
	left = ask(fd, &message, RTM_NEWNEIGH) ? (int)RTM_PAYLOAD(&message.header) : 0;
	uet_fd_close(fd);
	for (struct rtattr *attribute = (void *)message.attributes; RTA_OK(attribute, left);
	     attribute = RTA_NEXT(attribute, left)) {
		if (attribute->rta_type == NDA_LLADDR && RTA_PAYLOAD(attribute) == sizeof(*mac)) {
			memcpy(mac, RTA_DATA(attribute), sizeof(*mac));
			return true;
		}
	}
	return false;
}

/* Returns a socket to the discard port of @to, or -1. Connecting sends nothing. */
static int connect_to(const struct in6_addr *from, const struct in6_addr *to, unsigned int ifindex)
{
	int fd = uet_socket_open(from);
	union uet_sockaddr name;
	socklen_t name_len = uet_ip_to_sockaddr(to, DISCARD_PORT, &name);

	if (fd < 0)
		return -1;
	if (ifindex)
		uet_socket_set(fd, SOL_SOCKET, SO_BINDTOIFINDEX, (int)ifindex);
	if (!uet_socket_bind(fd, from, 0) && !connect(fd, &name.any, name_len))
		return fd;
	uet_fd_close(fd);
	return -1;
}

void uet_routing_rouse_neighbour(const struct in6_addr *from, const struct in6_addr *ip,
				 unsigned int ifindex)
{
	int fd = connect_to(from, ip, ifindex);

	if (fd >= 0)
		send(fd, "", 0, 0);
	uet_fd_close(fd);
}

unsigned int uet_routing_mtu(const struct in6_addr *from, const struct in6_addr *to,
			     unsigned int ifindex)
{
	bool v4 = uet_ip_is_v4(to);
	int fd = connect_to(from, to, ifindex);
	unsigned int mtu = 0;
	socklen_t mtu_len = sizeof(mtu);

	if (fd >= 0)
		getsockopt(fd, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_MTU : IPV6_MTU, &mtu,
			   &mtu_len);
	uet_fd_close(fd);
	return mtu;
}

static bool ask_link(unsigned int ifindex, unsigned long question, struct ifreq *request)
{
	int fd = open_netlink();
	bool answered = if_indextoname(ifindex, request->ifr_name) && !ioctl(fd, question, request);

	uet_fd_close(fd);
	return answered;
}

bool uet_routing_link_runs(unsigned int ifindex)
{
	struct ifreq request = {};

	return ask_link(ifindex, SIOCGIFFLAGS, &request) && request.ifr_flags & IFF_RUNNING;
}

unsigned int uet_routing_receive_queues(unsigned int ifindex)
{
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };

	ask_link(ifindex, SIOCETHTOOL, &(struct ifreq){ .ifr_data = (void *)&channels });
	return channels.rx_count + channels.combined_count;
}
