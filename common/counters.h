/* SPDX-License-Identifier: BSD-2-Clause */
/* What an endpoint counts. Reports and the manual take names and meanings from this one table. */
#pragma once

#include <stdint.h>

#define UET_COUNTERS(X)                                                                        \
	X(tx_bytes, "payload bytes sent, resent ones not counted")                             \
	X(rx_bytes, "payload bytes received, duplicates not counted")                          \
	X(tx_packets, "packets of any kind sent")                                              \
	X(rx_packets, "packets of any kind received")                                          \
	X(rx_shm_packets, "packets received through shared memory")                            \
	X(tx_bursts, "bursts handed to the back end")                                          \
	X(tx_rud_packets, "reliable unordered requests sent")                                  \
	X(tx_rod_packets, "reliable ordered requests sent")                                    \
	X(tx_rudi_packets, "reliable idempotent requests sent")                                \
	X(tx_uud_packets, "unreliable datagrams sent")                                         \
	X(tx_writes, "RMA writes started")                                                     \
	X(tx_reads, "RMA reads started")                                                       \
	X(tx_atomics, "atomic operations started")                                             \
	X(tx_acks, "acknowledgements sent")                                                    \
	X(tx_probes, "probes sent because an acknowledgement was late")                        \
	X(tx_errors, "packets that the back end could not send, and so were lost")             \
	X(tx_sliced, "packets sent in slices because they seemed too long for the path")       \
	X(retransmits, "requests sent again")                                                  \
	X(needless_retransmits, "requests that the peer reported receiving twice")             \
	X(rx_duplicates, "requests received again and dropped")                                \
	X(rx_ecn_marks, "requests that arrived marked by a congested switch")                  \
	X(rx_trimmed, "packets that arrived cut short by a congested switch")                  \
	X(rx_held, "requests that arrived before their turn and were kept")                    \
	X(rx_no_room, "requests dropped for want of memory, to be sent again")                 \
	X(rx_malformed, "packets dropped because they could not be decoded")                   \
	X(rx_unauthentic, "packets dropped because they failed authentication")                \
	X(rx_bad_crc, "packets dropped because their CRC was wrong")                           \
	X(rx_foreign, "packets dropped because they were meant for another endpoint or job")   \
	X(rx_stale, "packets dropped because their delivery context or operation was gone")    \
	X(rx_unexpected, "messages that arrived before their receive was posted")              \
	X(rx_deferred, "unexpected messages whose payload was left with the sender")           \
	X(window_decreases, "times that congestion shrank a window")                           \
	X(window_penalties, "acknowledgements in which a busy receiver asked us to slow down") \
	X(pdcs_opened, "delivery contexts opened, in either direction")                        \
	X(pdcs_closed, "delivery contexts closed")                                             \
	X(peers_failed, "times that a peer was given up as dead or closed")

struct uet_counters {
#define UET_COUNTER_FIELD(name, meaning) uint64_t name;
	UET_COUNTERS(UET_COUNTER_FIELD)
#undef UET_COUNTER_FIELD
};
