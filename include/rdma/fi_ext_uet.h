/* SPDX-License-Identifier: BSD-2-Clause */
/* What the uet provider offers beyond libfabric's standard calls; see fi_uet(7). */
#ifndef FI_EXT_UET_H
#define FI_EXT_UET_H

#include <rdma/fabric.h>

/*
 * Asks for RUDI, which keeps no state at the target. Give it both to fi_mr_reg() and, as a flag,
 * to fi_writemsg() or fi_readmsg(). A late duplicate of such a write can overwrite newer data.
 */
#define FI_UET_IDEMPOTENT (1ULL << 61)

/*
 * For a receive whose buffer is read before it completes. Each line, counted from the buffer's
 * start, has its last 8 bytes stored after the others. The buffer must be one piece, 8-byte
 * aligned.
 */
#define FI_UET_LINE_ORDER (1ULL << 62)
#define FI_UET_LINE_BYTES 128

/* For fi_open_ops() on an endpoint; yields a struct fi_uet_control_ops. */
#define FI_UET_CONTROL_OPS "uet_control_ops"
#define FI_UET_NEVER_HEARD UINT64_MAX

struct fi_uet_control_ops {
	size_t size;
	/*
	 * Ends the send or receive that has @context, at whatever stage, with FI_ECANCELED. On
	 * return its completion is queued, and its buffer is not touched again.
	 */
	int (*abort)(struct fid_ep *ep, void *context);
	/* Gives the time since the last packet from @peer, or FI_UET_NEVER_HEARD. */
	int (*silence)(struct fid_ep *ep, fi_addr_t peer, uint64_t *silence_ns);
};

/* For fi_open_ops() on an endpoint; yields a struct fi_uet_counter_ops. */
#define FI_UET_COUNTER_OPS "uet_counter_ops"

struct fi_uet_counter_ops {
	size_t size;
	/* Counters are numbered from 0, and both return NULL past the last. */
	const char *(*name)(size_t index);
	const char *(*meaning)(size_t index);
	/* Returns 0, or -FI_ENOENT if no counter has that name. */
	int (*read)(struct fid_ep *ep, const char *name, uint64_t *value);
	/* The back end in use, as FI_UET_BACKEND names it. */
	const char *(*backend)(struct fid_ep *ep);
};

/*
 * For fi_open_ops() on an enabled FI_EP_DGRAM endpoint; yields a struct fi_uet_path_ops. A path is
 * a UDP source port, which switches hash onto one route. Calls return 0 or a negative FI_E*.
 */
#define FI_UET_PATH_OPS "uet_path_ops"

struct fi_uet_path_limits {
	size_t paths;	       /* numbered from 0, which is the endpoint's own port */
	size_t datagram_bytes; /* the payload of a full packet to the peer */
	size_t receive_bytes;  /* how much can wait here to be read, from all peers together */
};

struct fi_uet_datagram {
	const void *data; /* valid until the tap returns */
	size_t len;
	uint64_t arrival_ns; /* CLOCK_MONOTONIC; the kernel's stamp where there is one */
	uint16_t source_port;
};

/* Runs in whichever thread makes progress, and must not call into the endpoint's domain. */
typedef void fi_uet_tap_fn(void *context, const struct fi_uet_datagram *datagram);

struct fi_uet_path_ops {
	size_t size;
	int (*limits)(struct fid_ep *ep, fi_addr_t dest, struct fi_uet_path_limits *limits);
	/* The source port; 0 if the kernel picks it, as it does unless FI_UET_PORTS is set. */
	uint16_t (*port)(struct fid_ep *ep, unsigned int path);
	/* Sends each of @datagrams, back to back, as fi_inject() would. */
	int (*send)(struct fid_ep *ep, fi_addr_t dest, unsigned int path,
		    const struct iovec *datagrams, size_t count);
	/* Gives every datagram that arrives to @tap rather than to a receive; NULL ends that. */
	int (*tap)(struct fid_ep *ep, fi_uet_tap_fn *tap, void *context);
};

#endif /* FI_EXT_UET_H */
