/* SPDX-License-Identifier: BSD-2-Clause */
/* The plugin's life in a process: one context for each communicator, and the ports they share. */
#pragma once

#include "nccl-plugin/abi.h"
#include "nccl-plugin/port.h"

struct uet_nccl_context {
	int traffic_class;
};

/* Each success counts as a user of the ports, until its uet_nccl_stop(). */
enum nccl_result uet_nccl_start(nccl_logger logger);
/* Closes what @context has left open, and after the last user the ports too. */
void uet_nccl_stop(const struct uet_nccl_context *context);

/* Finds the port of the device at @index, or opens it. */
enum nccl_result uet_nccl_port_for(int index, int traffic_class, struct uet_nccl_port **port);
