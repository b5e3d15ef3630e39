/* SPDX-License-Identifier: BSD-2-Clause */
/* Keys for simulated hosts, and a spy who has one too and so can read and write their packets. */
#pragma once

#include "prov/tss/tss.h"
#include "test/sim/sim.h"

#define SIM_KEY_A "a1b2c3d4e5f60718293a4b5c6d7e8f90f1e2d3c4b5a69788796a5b4c3d2e1f0a\n"
#define SIM_KEY_B "0badc0de1badc0de2badc0de3badc0de4badc0de5badc0de6badc0de7badc0de\n"

/* Gives a host a key file that holds @text, before it opens; or rewrites the one that it has. */
void sim_set_keys(struct sim_host *host, const char *text);

/* For uet_tss_destroy(). */
struct uet_tss *spy_create(const char *keys);

/* A packet's stamp, headers and payload. */
struct spy_text {
	size_t len;
	uint8_t bytes[UET_PACKET_MAX];
};

/* False if it was meant for another port, which the simulator does not look at. */
[[nodiscard]] bool spy_open(struct uet_tss *spy, const struct sim_packet *raw,
			    struct spy_text *text);
/* Puts @text on the wire, sealed as if by @from. */
void spy_send(struct uet_tss *spy, struct sim_host *from, struct sim_host *to,
	      const struct spy_text *text);
