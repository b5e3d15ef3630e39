/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/shm/door.h"

#include "common/fd.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Part of a door's name, so that endpoints whose rings or offers differ use the network. */
#define LAYOUT_VERSION 1
/* So that a flood of visitors or bells cannot keep a call from returning. */
#define CALLERS_AT_ONCE SOMAXCONN

struct name {
	union {
		struct sockaddr any;
		struct sockaddr_un un;
	};
	socklen_t len;
};

/* The sender's address, with a ring's descriptor. */
struct offer {
	struct uet_addr from;
	struct iovec piece;
	struct msghdr message;
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

/* Each type of socket has names of its own, so the listener and the bell share this one. */
static struct name name_of(const struct uet_addr *addr)
{
	struct name name = { .un.sun_family = AF_UNIX };
	int len = snprintf(name.un.sun_path + 1, sizeof(name.un.sun_path) - 1, "uet%d/%u/%s",
			   LAYOUT_VERSION, geteuid(), uet_addr_format(addr).text);

	name.len = offsetof(struct sockaddr_un, sun_path) + 1 + len;
	return name;
}

static int open_socket(int type)
{
	return socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool watch(const struct uet_door *door, int fd, uint32_t events)
{
	return !epoll_ctl(door->wait_fd, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = events });
}

bool uet_door_open(struct uet_door *door, const struct uet_addr *self)
{
	struct name name;

	*door = (struct uet_door){ .self = *self,
				   .listener = uet_fd_adopt(open_socket(SOCK_SEQPACKET)),
				   .bell = uet_fd_adopt(open_socket(SOCK_DGRAM)),
				   .wait_fd = uet_fd_adopt(epoll_create1(EPOLL_CLOEXEC)) };
	name = name_of(self);
	/* A visitor for whom we have no descriptor must wake us only once. */
	if (!bind(door->listener, &name.any, name.len) && !listen(door->listener, SOMAXCONN) &&
	    !bind(door->bell, &name.any, name.len) &&
	    watch(door, door->listener, EPOLLIN | EPOLLET) && watch(door, door->bell, EPOLLIN))
		return true;
	uet_door_close(door);
	return false;
}

static void dismiss(struct uet_door *door, size_t visitor)
{
	uet_fd_close(door->visitors[visitor]);
	door->visitors[visitor] = door->visitors[--door->visitor_count];
}

void uet_door_close(struct uet_door *door)
{
	while (door->visitor_count)
		dismiss(door, 0);
	uet_fd_close(door->wait_fd);
	uet_fd_close(door->bell);
	uet_fd_close(door->listener);
}

/* Returns a socket for the caller to close, or -1. */
static int call(const struct uet_addr *peer, int type)
{
	struct name name = name_of(peer);
	int fd = open_socket(type);

	if (fd < 0 || !connect(fd, &name.any, name.len))
		return fd;
	close(fd);
	return -1;
}

bool uet_door_exists(const struct uet_addr *peer)
{
	int fd = call(peer, SOCK_DGRAM);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

/* Unheard bells count against the socket that sent them, so each gets a fresh one. */
void uet_door_ring_bell(const struct uet_addr *peer)
{
	int fd = call(peer, SOCK_DGRAM);

	if (fd < 0)
		return;
	send(fd, "", 1, MSG_NOSIGNAL);
	close(fd);
}

void uet_door_silence_bell(const struct uet_door *door)
{
	for (int i = 0; i < CALLERS_AT_ONCE && recv(door->bell, nullptr, 0, 0) >= 0; i++)
		;
}

/* Anyone can take any abstract name, and connect to any. */
static bool is_our_user(int fd)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) && peer.uid == geteuid();
}

static void offer_init(struct offer *offer)
{
	*offer = (struct offer){ .piece = { &offer->from, sizeof(offer->from) },
				 .message = { .msg_iov = &offer->piece,
					      .msg_iovlen = 1,
					      .msg_control = offer->control,
					      .msg_controllen = CMSG_LEN(sizeof(int)) } };
}

static bool send_offer(const struct uet_door *door, int fd, int ring_fd)
{
	struct offer offer;
	struct cmsghdr *control = (struct cmsghdr *)offer.control;

	offer_init(&offer);
	offer.from = door->self;
	control->cmsg_len = CMSG_LEN(sizeof(ring_fd));
	control->cmsg_level = SOL_SOCKET;
	control->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(control), &ring_fd, sizeof(ring_fd));
	return sendmsg(fd, &offer.message, MSG_NOSIGNAL) > 0;
}

void uet_door_offer(const struct uet_door *door, const struct uet_addr *peer, uint32_t size,
		    struct uet_ring *ring)
{
	int ring_fd = uet_ring_create(ring, size);
	int fd;

	if (ring_fd < 0)
		return;
	fd = call(peer, SOCK_SEQPACKET);
	if (fd < 0 || !is_our_user(fd) || !send_offer(door, fd, ring_fd))
		uet_ring_close(ring);
	if (fd >= 0)
		close(fd);
	close(ring_fd);
}

bool uet_door_needs_answer(const struct uet_door *door)
{
	struct epoll_event event;

	return epoll_wait(door->wait_fd, &event, 1, 0) > 0;
}

static bool let_visitor_in(struct uet_door *door)
{
	int fd = uet_fd_adopt(
		accept4(door->listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));

	if (fd < 0)
		return false;
	if (!is_our_user(fd) || !watch(door, fd, EPOLLIN)) {
		uet_fd_close(fd);
		return true;
	}
	if (door->visitor_count == UET_DOOR_VISITORS)
		dismiss(door, 0);
	door->visitors[door->visitor_count++] = fd;
	return true;
}

/* Dismisses the visitor unless it has yet to speak. */
static bool hear_visitor(struct uet_door *door, size_t visitor, struct uet_ring *ring,
			 struct uet_addr *peer)
{
	const struct cmsghdr *control;
	struct offer offer;
	bool accepted;
	ssize_t len;
	int ring_fd;

	offer_init(&offer);
	len = recvmsg(door->visitors[visitor], &offer.message, MSG_CMSG_CLOEXEC);
	if (len < 0 && errno == EAGAIN)
		return false;
	dismiss(door, visitor);
	control = len < 0 ? nullptr : CMSG_FIRSTHDR(&offer.message);
	if (!control || control->cmsg_type != SCM_RIGHTS)
		return false;
	memcpy(&ring_fd, CMSG_DATA(control), sizeof(ring_fd));
	accepted = len == sizeof(offer.from) && uet_ring_accept(ring, ring_fd);
	close(ring_fd);
	*peer = offer.from;
	return accepted;
}

bool uet_door_admit(struct uet_door *door, struct uet_ring *ring, struct uet_addr *peer)
{
	int callers = 0;

	do {
		for (size_t visitor = door->visitor_count; visitor--;)
			if (hear_visitor(door, visitor, ring, peer))
				return true;
	} while (callers++ < CALLERS_AT_ONCE && let_visitor_in(door));
	return false;
}
