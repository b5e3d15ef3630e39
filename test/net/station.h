/* SPDX-License-Identifier: BSD-2-Clause */
/* One back end under test, sending and checking packets whose bytes follow from their number. */
#pragma once

#include "prov/net/net.h"
#include "test/unit/unit.h"

#define PACKET_MIN 4 /* a packet starts with its number */

struct station {
	const char *netns; /* a path, or NULL for the current one */
	struct uet_settings settings;
	struct uet_net *net;
	struct uet_route route;
	uint32_t sent; /* the number of the next packet */
};

struct arrival {
	uint32_t number;
	uint32_t len;
	struct uet_rx_train train;
};

/* Sockets belong to the namespace that they are opened in, so most calls below do this first. */
void enter_netns(const char *netns);

/* Reads the FI_UET_* variables, with @backend for FI_UET_BACKEND; "shm" is udp with rings. */
void station_init(struct station *station, const char *backend, const char *netns);
/* Returns what uet_net_open() does. */
int station_open(struct station *station, const char *ip, uint16_t port);
void station_close(struct station *station);

void station_aim(struct station *station, const struct uet_addr *to);

/* Sends one burst, and returns how many packets were lost. Sets their piece counts itself. */
size_t station_send(struct station *station, const struct uet_tx_packet *packets, size_t count,
		    uint8_t tos);

/* Polls once, checks what came, and returns how many packets it put in @arrivals. */
size_t station_poll(struct station *station, struct arrival *arrivals, size_t room);

/* Waits for exactly @count packets, polling @sender too so that it can hear its neighbours. */
void station_expect(struct station *station, struct station *sender, struct arrival *arrivals,
		    size_t count);

/* Sends one packet across, and returns how it arrived. */
struct arrival station_pass(struct station *from, struct station *to, struct uet_tx_packet packet,
			    uint8_t tos);

/* Passes packets of @len until @from writes the ring that suits them. */
void station_open_ring(struct station *from, struct station *to, uint16_t len);

struct sleeper {
	struct uet_sleep sleep;
	struct pollfd fds[UET_SLEEP_FDS];
};

void station_prepare_sleep(struct station *station, struct sleeper *sleeper);
/* Whether packets end the sleep within @wait_ms. */
bool sleeper_wakes(const struct sleeper *sleeper, int wait_ms);
