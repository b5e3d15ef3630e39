/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/check/channel.h"

#include "tools/command.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_BYTES (16 * UET_KIB)
#define MESSAGE_MAX UET_MIB

struct uet_channel uet_channel_open(int fd, uint64_t timeout_ns)
{
	struct timeval timeout = { .tv_sec = (time_t)howmany(timeout_ns, UET_SECOND) };

	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){ (int)(timeout_ns / UET_MS) },
		   sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return (struct uet_channel){ .fd = fd };
}

static void hang_up(struct uet_channel *channel)
{
	if (channel->fd >= 0)
		close(channel->fd);
	channel->fd = -1;
}

void uet_channel_close(struct uet_channel *channel)
{
	hang_up(channel);
	free(channel->buffer);
	*channel = (struct uet_channel){ .fd = -1 };
}

void uet_channel_send(const struct uet_channel *channel, json_t *message)
{
	char *line = uet_need(json_dumps(message, JSON_COMPACT));
	size_t len = strlen(line), done = 0;

	line[len++] = '\n';
	while (done < len) {
		ssize_t sent = send(channel->fd, line + done, len - done, MSG_NOSIGNAL);

		if (sent < 0 && errno != EINTR) {
			shutdown(channel->fd, SHUT_RDWR);
			break;
		}
		done += MAX(sent, 0);
	}
	free(line);
	json_decref(message);
}

void uet_channel_read(struct uet_channel *channel)
{
	ssize_t got;

	channel->buffer = uet_need(realloc(channel->buffer, channel->len + READ_BYTES));
	got = recv(channel->fd, channel->buffer + channel->len, READ_BYTES, MSG_DONTWAIT);
	if (got > 0)
		channel->len += got;
	if (!got || (got < 0 && errno != EAGAIN && errno != EINTR) || channel->len > MESSAGE_MAX)
		hang_up(channel);
}

json_t *uet_channel_next(struct uet_channel *channel)
{
	const char *end = channel->len ? memchr(channel->buffer, '\n', channel->len) : nullptr;
	json_t *message;

	if (!end)
		return nullptr;
	message = json_loadb(channel->buffer, end - channel->buffer, 0, nullptr);
	channel->len -= end + 1 - channel->buffer;
	memmove(channel->buffer, end + 1, channel->len);
	if (!message)
		uet_channel_close(channel);
	return message;
}
