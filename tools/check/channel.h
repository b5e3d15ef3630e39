/* SPDX-License-Identifier: BSD-2-Clause */
/* Lines of JSON over a stream socket, between the leader and a host's agent. */
#pragma once

#include "tools/json.h"

struct uet_channel {
	int fd; /* -1 once closed */
	char *buffer;
	size_t len;
};

/* Takes over @fd. The channel breaks if the far host takes nothing for @timeout_ns. */
struct uet_channel uet_channel_open(int fd, uint64_t timeout_ns);
void uet_channel_close(struct uet_channel *channel);

/* Takes the reference to @message. A failure shows at the next read. */
void uet_channel_send(const struct uet_channel *channel, json_t *message);

/* Takes in what has arrived, without blocking. Closes the channel at its end or at nonsense. */
void uet_channel_read(struct uet_channel *channel);

/* The next whole message that has been read, or NULL. */
json_t *uet_channel_next(struct uet_channel *channel);
