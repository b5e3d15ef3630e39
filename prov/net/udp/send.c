/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns a burst into as few and as plain system calls as will carry it. */
#include "prov/net/udp/udp.h"

#include <errno.h>
#include <netinet/udp.h>

/* How many other sockets are tried when one has no room. */
#define DETOURS_MAX 3

/* Packets that leave as one message: all of one length, but that the last may be shorter. */
struct run {
	size_t packets;
	size_t packet_len;
	/* The packet length, the TOS and the interface. */
	alignas(struct cmsghdr) char control[2 * CMSG_SPACE(sizeof(int)) +
					     CMSG_SPACE(sizeof(struct in6_pktinfo))];
};

struct sending {
	struct uet_udp *udp;
	const struct uet_burst *burst;
	size_t next_packet;
	struct iovec *next_piece;
	union uet_sockaddr to;
	socklen_t to_len;
	struct run runs[UET_BURST_PACKETS];
	struct mmsghdr messages[UET_BURST_PACKETS]; /* one for each run */
};

static void add_control(struct msghdr *message, int level, int type, const void *value, size_t len)
{
	struct cmsghdr *control = (void *)((char *)message->msg_control + message->msg_controllen);

	memset(control, 0, CMSG_SPACE(len));
	control->cmsg_len = CMSG_LEN(len);
	control->cmsg_level = level;
	control->cmsg_type = type;
	memcpy(CMSG_DATA(control), value, len);
	message->msg_controllen += CMSG_SPACE(len);
}

static void add_steering(struct msghdr *message, const struct uet_iface *iface)
{
	struct in_pktinfo v4 = { .ipi_ifindex = (int)iface->index,
				 .ipi_spec_dst.s_addr = iface->ip.s6_addr32[3] };
	struct in6_pktinfo v6 = { .ipi6_ifindex = iface->index, .ipi6_addr = iface->ip };

	if (uet_ip_is_v4(&iface->ip))
		add_control(message, IPPROTO_IP, IP_PKTINFO, &v4, sizeof(v4));
	else
		add_control(message, IPPROTO_IPV6, IPV6_PKTINFO, &v6, sizeof(v6));
}

/* The packet length comes last, so that a run can be sent without it. */
static void add_controls(const struct sending *sending, const struct run *run,
			 struct msghdr *message)
{
	const struct uet_iface *steered = uet_udp_steered_iface(sending->burst->route);
	bool v4 = sending->to.any.sa_family == AF_INET;
	uint16_t packet_len = run->packet_len;
	int tos = sending->burst->tos;

	if (tos != UET_UDP_SOCKET_TOS)
		add_control(message, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_TOS : IPV6_TCLASS,
			    &tos, sizeof(tos));
	if (uet_unlikely(steered))
		add_steering(message, steered);
	if (run->packets > 1)
		add_control(message, SOL_UDP, UDP_SEGMENT, &packet_len, sizeof(packet_len));
}

/* Compacts the pieces in place, since the kernel pays for each one. */
static size_t merge_adjacent(struct iovec *pieces, size_t count)
{
	struct iovec *last = pieces;

	for (size_t i = 1; i < count; i++) {
		if ((char *)last->iov_base + last->iov_len == pieces[i].iov_base)
			last->iov_len += pieces[i].iov_len;
		else
			*++last = pieces[i];
	}
	return count ? last - pieces + 1 : 0;
}

static void take_run(struct sending *sending, struct run *run, struct msghdr *message)
{
	const struct uet_tx_packet *first = &sending->burst->packets[sending->next_packet];
	size_t limit = sending->udp->can_segment ? sending->burst->count - sending->next_packet : 1;
	size_t pieces = first->piece_count;
	size_t bytes = first->len;
	size_t count = 1;

	while (count < limit && first[count - 1].len == first->len &&
	       first[count].len <= first->len && first[count].entropy == first->entropy &&
	       bytes + first[count].len <= UET_UDP_TRAIN_BYTES) {
		pieces += first[count].piece_count;
		bytes += first[count++].len;
	}
	run->packets = count;
	run->packet_len = first->len;
	*message = (struct msghdr){ .msg_iov = sending->next_piece,
				    .msg_iovlen = merge_adjacent(sending->next_piece, pieces),
				    .msg_control = run->control };
	add_controls(sending, run, message);
	sending->next_packet += count;
	sending->next_piece += pieces;
}

/* Returns how many messages left; if none, errno says why the first did not. */
static size_t transmit(int fd, struct mmsghdr *messages, size_t count)
{
	const struct msghdr *first = &messages->msg_hdr;

	if (count > 1) {
		int sent = sendmmsg(fd, messages, count, 0);

		return MAX(sent, 0);
	}
	if (first->msg_iovlen != 1 || first->msg_controllen)
		return sendmsg(fd, first, 0) >= 0;
	return sendto(fd, first->msg_iov->iov_base, first->msg_iov->iov_len, 0,
		      (const struct sockaddr *)first->msg_name, first->msg_namelen) >= 0;
}

/* Moves up to @len bytes from the front of @message to @to, and returns how many there were. */
static size_t consume(struct msghdr *message, uint8_t *to, size_t len)
{
	size_t done = 0;

	while (done < len && message->msg_iovlen) {
		struct iovec *piece = message->msg_iov;
		size_t taken = MIN(piece->iov_len, len - done);

		if (taken)
			memcpy(to + done, piece->iov_base, taken);
		done += taken;
		piece->iov_base = (char *)piece->iov_base + taken;
		piece->iov_len -= taken;
		if (!piece->iov_len) {
			message->msg_iov++;
			message->msg_iovlen--;
		}
	}
	return done;
}

/*
 * The errors that refuse the offload can also mean a packet too long for its route. Sending the
 * packets singly tells which it was. Returns how many were lost.
 */
static size_t send_singly(struct uet_udp *udp, int fd, const struct run *run, struct msghdr *whole)
{
	uint8_t packet[UET_PACKET_MAX];
	struct iovec piece = { .iov_base = packet };
	struct msghdr single = *whole;
	size_t lost = 0;

	single.msg_iov = &piece;
	single.msg_iovlen = 1;
	single.msg_controllen -= CMSG_SPACE(sizeof(uint16_t));
	for (size_t i = 0; i < run->packets; i++) {
		piece.iov_len = consume(whole, packet, MIN(run->packet_len, sizeof(packet)));
		if (sendmsg(fd, &single, 0) < 0) {
			udp->net.last_send_errno = errno;
			lost++;
		} else if (!i) {
			udp->can_segment = false;
		}
	}
	return lost;
}

/* Deals with a run that @fd refused with @error, and returns how many of its packets were lost. */
[[gnu::cold]] static size_t salvage(struct uet_udp *udp, int fd, int error, const struct run *run,
				    struct msghdr *message)
{
	if (run->packets > 1 && (error == EINVAL || error == EIO || error == ENOPROTOOPT))
		return send_singly(udp, fd, run, message);
	udp->net.last_send_errno = error;
	return run->packets;
}

/* Returns the socket for @entropy, having addressed @count messages as it needs. */
static int address(struct sending *sending, unsigned int entropy, struct mmsghdr *messages,
		   size_t count)
{
	const struct uet_route *route = sending->burst->route;
	struct uet_udp *udp = sending->udp;
	int fd = uet_udp_senders_fd(udp->senders, entropy, udp->net.wait_fd);
	/* The endpoint's own socket must stay unconnected, or it would hear only one peer. */
	bool connected = fd != udp->net.wait_fd && entropy < udp->senders->count &&
			 !uet_udp_steered_iface(route) &&
			 uet_udp_shortcut_take(&udp->shortcuts, &route->to, entropy, fd);

	for (size_t i = 0; i < count; i++) {
		messages[i].msg_hdr.msg_name = connected ? nullptr : &sending->to;
		messages[i].msg_hdr.msg_namelen = connected ? 0 : sending->to_len;
	}
	return fd;
}

static size_t send_runs(struct sending *sending, unsigned int entropy, size_t count)
{
	struct uet_udp *udp = sending->udp;
	unsigned int detours = 0;
	bool retried = false;
	size_t lost = 0;

	for (size_t done = 0; done < count;) {
		int fd =
			address(sending, entropy + detours, &sending->messages[done], count - done);
		size_t sent = transmit(fd, &sending->messages[done], count - done);

		if (sent) {
			done += sent;
		} else if (errno == EAGAIN && detours < MIN(DETOURS_MAX, udp->senders->count - 1)) {
			detours++;
		} else if (errno != EAGAIN && !retried) {
			/* It may have been an ICMP error from the socket's connected peer. */
			retried = true;
		} else {
			lost += salvage(udp, fd, errno, &sending->runs[done],
					&sending->messages[done].msg_hdr);
			done++;
		}
	}
	return lost;
}

size_t uet_udp_send(struct uet_net *net, struct uet_burst *burst)
{
	const struct uet_addr *to = &burst->route->to;
	struct sending sending; /* mostly arrays, too large to clear */
	size_t lost = 0;

	sending.udp = uet_udp_of(net);
	sending.burst = burst;
	sending.next_packet = 0;
	sending.next_piece = burst->pieces;
	sending.to_len = uet_ip_to_sockaddr(&to->ip, to->port, &sending.to);

	while (sending.next_packet < burst->count) {
		unsigned int entropy = burst->packets[sending.next_packet].entropy;
		size_t count = 0;

		do {
			take_run(&sending, &sending.runs[count], &sending.messages[count].msg_hdr);
			count++;
		} while (sending.next_packet < burst->count &&
			 burst->packets[sending.next_packet].entropy == entropy);
		lost += send_runs(&sending, entropy, count);
	}
	return lost;
}
