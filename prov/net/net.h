/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The burst interface: all that the engine knows of a back end. A back end moves UDP payloads and
 * says what it can do; it knows nothing of their contents. One instance serves one endpoint, whose
 * calls are serialised by the caller. No call blocks.
 */
#pragma once

#include "common/addr.h"
#include "common/settings.h"

#include <poll.h>
#include <sys/uio.h>

#define UET_BURST_PACKETS 64
/* No UDP payload is longer: the largest payload setting, with room for every header. */
#define UET_PACKET_MAX (UET_PAYLOAD_MAX + 256)

#define UET_DSCP_SHIFT 2
#define UET_ECN_MASK 0x03
#define UET_ECN_ECT0 0x02
#define UET_ECN_CE 0x03

/* The way to one peer. */
struct uet_route {
	struct uet_addr to;   /* set by the caller; the token is not for the back end */
	uint32_t max_packet;  /* the longest UDP payload that the route's MTU allows */
	uint32_t train_bytes; /* how much one send can carry on one entropy value; 0 if changing
				 the value with each packet costs nothing */
	uint64_t bits_per_s;  /* of the local link; a guess where it reports none */
	uint64_t jitter_ns;   /* delay that the two hosts commonly add, and no stamp reveals */
	void *state;	      /* the back end's own */
	/*
	 * Room that the peer keeps for us alone. Unless it is 0, the next burst goes through shared
	 * memory and never reaches a network. Any call but now_ns() may change it afterwards.
	 */
	uint32_t reserved_bytes;
	bool rate_is_true;	       /* bits_per_s is a NIC's, and no guess or virtual device's */
	bool fell_silent;	       /* set by the caller once the peer has long not answered */
	struct uet_shm_writer *writer; /* NULL unless the peer is on this host */
};

struct uet_tx_packet {
	uint16_t len;
	uint16_t piece_count;
	/*
	 * Picks the UDP source port, the same one each time. Below settings->paths. 0 is the
	 * endpoint's own port.
	 */
	uint16_t entropy;
};

static inline void uet_packet_gather(const struct uet_tx_packet *packet, const struct iovec *pieces,
				     void *to)
{
	for (size_t i = 0; i < packet->piece_count; i++)
		if (pieces[i].iov_len)
			to = mempcpy(to, pieces[i].iov_base, pieces[i].iov_len);
}

/* Packets for one peer. */
struct uet_burst {
	struct uet_route *route;
	uint8_t tos; /* DSCP and ECN */
	size_t count;
	struct uet_tx_packet packets[UET_BURST_PACKETS];
	struct iovec *pieces; /* those of each packet in turn; the back end may overwrite them */
};

/* Packets that arrived back to back from one source port, and lie back to back in memory. */
struct uet_rx_train {
	uint8_t *data;
	uint32_t len;
	uint32_t packet_len; /* of each packet but the last, which may be shorter; never 0 */
	struct in6_addr from;
	uint16_t from_port;
	uint8_t tos;
	bool in_memory;	     /* it came through shared memory */
	uint64_t arrival_ns; /* the earliest stamp, on the clock of now_ns(); or UET_NEVER */
};

#define UET_SLEEP_FDS 3

/* What a thread with nothing to do waits for. */
struct uet_sleep {
	struct pollfd *fds; /* has room for UET_SLEEP_FDS from each back end, wait_fd included */
	size_t fd_count;
	uint64_t until_ns;
};

static inline void uet_sleep_add_fd(struct uet_sleep *sleep, int fd)
{
	sleep->fds[sleep->fd_count++] = (struct pollfd){ .fd = fd, .events = POLLIN };
}

struct uet_net;

struct uet_net_ops {
	uint64_t (*now_ns)(struct uet_net *net);
	/*
	 * Fills in @route from route->to. Fails only with -ENOMEM: a peer that cannot be reached
	 * now gets the interface's values, since it may be reachable later.
	 */
	int (*open_route)(struct uet_net *net, struct uet_route *route);
	void (*close_route)(struct uet_net *net, struct uet_route *route);
	/* Is done with the memory on return. Returns how many packets were lost on the spot. */
	size_t (*send)(struct uet_net *net, struct uet_burst *burst);
	/* Returns how many trains it put in *@trains. They stay valid until the next call. */
	size_t (*receive)(struct uet_net *net, const struct uet_rx_train **trains);
	/*
	 * May be NULL. Adds to @sleep what it takes to wake for packets that wait_fd does not show.
	 * Only one thread may sleep on that. Ends the life of the trains, as receive() does.
	 */
	void (*prepare_sleep)(struct uet_net *net, struct uet_sleep *sleep);
	void (*close)(struct uet_net *net);
};

struct uet_net {
	const struct uet_net_ops *ops;
	struct uet_shm *shm;	 /* NULL without shared memory */
	const char *name;	 /* of the back end, as users write it */
	struct uet_addr local;	 /* with the port that was bound */
	int wait_fd;		 /* readable while packets wait; -1 if only polling finds them */
	int last_send_errno;	 /* of the latest failed send, as a hint for the user; or 0 */
	size_t rx_capacity;	 /* bytes of full packets that can wait, from all peers; may vary */
	size_t rx_backlog;	 /* bytes left waiting by the last receive(); an estimate */
	uint64_t wall_offset_ns; /* from now_ns() to real time, as of opening */
	uint64_t rx_discarded;	 /* arrivals dropped so far as empty, oversized or corrupt */
};

/*
 * Opens the first back end of @settings that works, at @local. Port 0 takes any that the settings
 * allow. @settings must outlive the back end. Reports the cause of a failure, and returns it as a
 * negative errno.
 */
[[nodiscard]] int uet_net_open(const struct uet_settings *settings, const struct uet_addr *local,
			       struct uet_net **net);
