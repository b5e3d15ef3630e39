/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads trains of packets from the endpoint's socket, and gauges what is left in it. */
#include "prov/net/udp/udp.h"

#include <limits.h>
#include <linux/sock_diag.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SLOT_BYTES (64 * UET_KIB)
/* Keeps the starts of the slots, where short packets land, in different cache sets. */
#define SLOT_STRIDE (SLOT_BYTES + 256)
/* A batch should still be in the L2 cache when its payload is copied into place. */
#define BATCH_BYTES (256 * UET_KIB)
/* About the least that the kernel charges for a message beyond its length. */
#define MESSAGE_OVERHEAD_BYTES 768
/* A change this large between the two clocks means that real time was set. */
#define CLOCK_STEP_NS ((int64_t)UET_MS)

/* The kernel overwrites these two lengths in each message that it fills. */
static void rearm(struct uet_udp_rx *rx, size_t slot)
{
	rx->messages[slot].msg_hdr.msg_namelen = sizeof(rx->slots[slot].from);
	rx->messages[slot].msg_hdr.msg_controllen = sizeof(rx->slots[slot].control);
}

static int64_t ns_of(const struct timespec *time)
{
	return time->tv_sec * (int64_t)UET_SECOND + time->tv_nsec;
}

static void compare_clocks(struct uet_udp_rx *rx)
{
	int64_t earlier_offset_ns = rx->clock_offset_ns;
	struct timespec real;

	/* In this order, being preempted between the two never makes an arrival look older. */
	clock_gettime(CLOCK_REALTIME, &real);
	rx->compared_ns = ns_of(&real);
	rx->clock_offset_ns = rx->compared_ns - (int64_t)uet_monotonic_ns();
	rx->clock_stepped = llabs(rx->clock_offset_ns - earlier_offset_ns) >= CLOCK_STEP_NS;
}

/* The kernel stamps in real time. @stamp_ns is 0 if it did not. */
static uint64_t arrival_of(struct uet_udp_rx *rx, int64_t stamp_ns)
{
	if (stamp_ns && llabs(stamp_ns - rx->compared_ns) >= CLOCK_STEP_NS / 2)
		compare_clocks(rx);
	return stamp_ns && !rx->clock_stepped ? (uint64_t)(stamp_ns - rx->clock_offset_ns)
					      : uet_monotonic_ns();
}

bool uet_udp_rx_init(struct uet_udp *udp)
{
	struct uet_udp_rx *rx = &udp->rx;
	int fd = udp->net.wait_fd;
	int socket_bytes = 0;
	socklen_t len = sizeof(socket_bytes);

	/* The kernel cuts the size down to its limit. We work without any of the others. */
	uet_socket_set(fd, SOL_SOCKET, SO_RCVBUF, INT_MAX / 2);
	uet_socket_set(fd, SOL_SOCKET, SO_TIMESTAMPNS, 1);
	uet_socket_set(fd, SOL_UDP, UDP_GRO, 1);
	if (uet_ip_is_v4(&udp->net.local.ip))
		uet_socket_set(fd, IPPROTO_IP, IP_RECVTOS, 1);
	else
		uet_socket_set(fd, IPPROTO_IPV6, IPV6_RECVTCLASS, 1);
	getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &socket_bytes, &len);
	rx->socket_bytes = socket_bytes;
	uet_udp_charge_init(&rx->charge);
	udp->net.rx_capacity = uet_udp_charge_packet_bytes(&rx->charge, rx->socket_bytes);
	compare_clocks(rx);
	compare_clocks(rx); /* the first always looks like a step */

	/* Only the pages that packets reach become resident. */
	rx->buffers = aligned_alloc(UET_CACHE_LINE, UET_UDP_RX_SLOTS * SLOT_STRIDE);
	if (!rx->buffers)
		return false;
	for (size_t i = 0; i < UET_UDP_RX_SLOTS; i++) {
		struct uet_udp_rx_slot *slot = &rx->slots[i];

		slot->buffer = (struct iovec){ rx->buffers + i * SLOT_STRIDE, SLOT_BYTES };
		rx->messages[i].msg_hdr = (struct msghdr){ .msg_name = &slot->from,
							   .msg_iov = &slot->buffer,
							   .msg_iovlen = 1,
							   .msg_control = slot->control };
		rearm(rx, i);
	}
	rx->batch = 1;
	return true;
}

void uet_udp_rx_fini(struct uet_udp *udp)
{
	free(udp->rx.buffers);
}

static int int_in(const struct cmsghdr *control)
{
	int value;

	memcpy(&value, CMSG_DATA(control), sizeof(value));
	return value;
}

/* Returns the message's stamp in real time, or 0 if it has none. */
static int64_t read_controls(struct msghdr *message, struct uet_rx_train *train)
{
	struct timespec stamp = {};

	for (struct cmsghdr *control = CMSG_FIRSTHDR(message); control;
	     control = CMSG_NXTHDR(message, control)) {
		int level = control->cmsg_level;
		int type = control->cmsg_type;

		if (level == SOL_SOCKET && type == SCM_TIMESTAMPNS)
			memcpy(&stamp, CMSG_DATA(control), sizeof(stamp));
		else if (level == SOL_UDP && type == UDP_GRO)
			train->packet_len = int_in(control);
		else if (level == IPPROTO_IP && type == IP_TOS)
			train->tos = *CMSG_DATA(control);
		else if (level == IPPROTO_IPV6 && type == IPV6_TCLASS)
			train->tos = int_in(control);
	}
	return ns_of(&stamp);
}

/* Returns whether the slot holds whole packets of a length that we could have sent. */
static bool read_train(struct uet_udp_rx *rx, size_t slot, struct uet_rx_train *train)
{
	const union uet_sockaddr *from = &rx->slots[slot].from;
	struct mmsghdr *message = &rx->messages[slot];

	*train = (struct uet_rx_train){
		.data = rx->slots[slot].buffer.iov_base,
		.len = message->msg_len,
		.packet_len = message->msg_len,
		.from = from->any.sa_family == AF_INET ? uet_ip_from_v4(from->v4.sin_addr)
						       : from->v6.sin6_addr,
		.from_port = ntohs(from->v4.sin_port), /* at the same place in both families */
	};
	train->arrival_ns = arrival_of(rx, read_controls(&message->msg_hdr, train));
	return !(message->msg_hdr.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) && train->packet_len &&
	       train->packet_len <= UET_PACKET_MAX;
}

/*
 * Until a socket is empty, the kernel goes on counting what we have read from it, up to a quarter
 * of its size. Leaving that in would make a reader that keeps up look far behind.
 */
static size_t measure_backlog(struct uet_udp *udp)
{
	uint32_t memory[SK_MEMINFO_VARS] = {};
	socklen_t len = sizeof(memory);
	size_t already_read = MIN(udp->rx.drained_bytes, udp->rx.socket_bytes / 4);

	getsockopt(udp->net.wait_fd, SOL_SOCKET, SO_MEMINFO, memory, &len);
	uet_udp_charge_on_drops(&udp->rx.charge, memory[SK_MEMINFO_DROPS]);
	return uet_udp_charge_packet_bytes(
		&udp->rx.charge, uet_sub_or_zero(memory[SK_MEMINFO_RMEM_ALLOC], already_read));
}

/*
 * Until two come in a row, messages are read singly. That spares a lone one the kernel's look for
 * a second, and lets the application act on it, as by posting the receive for the next.
 */
static void note_empty(struct uet_udp *udp)
{
	udp->rx.drained_bytes = udp->rx.unmeasured_bytes = udp->net.rx_backlog = 0;
	udp->rx.batch = 1;
}

/* Then the reader has been away, and much may wait behind it. Short ones spare the clock. */
static bool waited_long(const struct uet_rx_train *train)
{
	return train->len > UET_PAYLOAD_MIN &&
	       uet_monotonic_ns() > train->arrival_ns + UET_HOST_JITTER_NS;
}

static size_t read_batch(struct uet_udp *udp, size_t filled)
{
	struct uet_udp_rx *rx = &udp->rx;
	bool first = !rx->drained_bytes;
	size_t count = 0;
	size_t bytes = 0;
	uint32_t longest = BATCH_BYTES / UET_UDP_RX_SLOTS;

	for (size_t i = 0; i < filled; i++) {
		if (read_train(rx, i, &rx->trains[count]))
			count++;
		else
			udp->net.rx_discarded++;
		bytes += rx->messages[i].msg_len + MESSAGE_OVERHEAD_BYTES;
		longest = MAX(longest, rx->messages[i].msg_len);
		uet_udp_charge_on_read(&rx->charge, rx->messages[i].msg_len);
		rearm(rx, i);
	}
	rx->drained_bytes += bytes;
	rx->unmeasured_bytes += bytes;
	if (filled < rx->batch) {
		note_empty(udp);
	} else if (rx->unmeasured_bytes >= MIN(BATCH_BYTES, rx->socket_bytes / 8) ||
		   (first && count && waited_long(rx->trains))) {
		udp->net.rx_backlog = measure_backlog(udp);
		rx->unmeasured_bytes = 0;
	}
	udp->net.rx_capacity = uet_udp_charge_packet_bytes(&rx->charge, rx->socket_bytes);
	if (!first)
		rx->batch = (uint32_t)BATCH_BYTES / longest;
	return count;
}

/* Not through libc, whose wrappers let a thread be cancelled while it holds the domain's lock. */
static long fill_slots(int fd, struct uet_udp_rx *rx)
{
	long len;

	if (rx->batch > 1)
		return syscall(SYS_recvmmsg, fd, rx->messages, rx->batch, 0, nullptr);
	len = syscall(SYS_recvmsg, fd, &rx->messages->msg_hdr, 0);
	rx->messages->msg_len = len;
	return len >= 0;
}

size_t uet_udp_receive(struct uet_net *net, const struct uet_rx_train **trains)
{
	struct uet_udp *udp = uet_udp_of(net);
	long filled = fill_slots(net->wait_fd, &udp->rx);

	*trains = udp->rx.trains;
	if (filled > 0)
		return read_batch(udp, filled);
	note_empty(udp);
	return 0;
}
