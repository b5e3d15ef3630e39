/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/udp/senders.h"

#include "common/fd.h"
#include "prov/net/socket.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>

/* Spraying is never worth making the application's next open() fail. */
#define SPARE_DESCRIPTORS 32

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the list and the user counts */
static struct uet_list all_senders = { &all_senders, &all_senders };

void uet_udp_prepare_sender(int fd, const struct in6_addr *ip)
{
	/* The kernel cuts the size down to its limit. */
	uet_socket_set(fd, SOL_SOCKET, SO_SNDBUF, INT_MAX / 2);
	if (uet_ip_is_v4(ip)) {
		uet_socket_set(fd, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO);
		uet_socket_set(fd, IPPROTO_IP, IP_TOS, UET_UDP_SOCKET_TOS);
	} else {
		uet_socket_set(fd, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_DO);
		uet_socket_set(fd, IPPROTO_IPV6, IPV6_TCLASS, UET_UDP_SOCKET_TOS);
	}
}

static bool leaves_spare_descriptors(int fd)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)fd + SPARE_DESCRIPTORS < limit.rlim_cur;
}

static int open_sender(const struct uet_udp_senders *senders, unsigned int index)
{
	uint16_t port =
		senders->last_port ? uet_entropy_port_in_range(senders->last_port, index) : 0;
	int fd = uet_socket_open(&senders->ip);

	if (fd < 0)
		return UET_UDP_SENDER_NONE;
	/* Nobody reads these ports, so processes can share them. Endpoints never allow that. */
	uet_socket_set(fd, SOL_SOCKET, SO_REUSEADDR, port != 0);
	uet_socket_set(fd, SOL_SOCKET, SO_RCVBUF, 0);
	uet_udp_prepare_sender(fd, &senders->ip);
	if (leaves_spare_descriptors(fd) && !uet_socket_bind(fd, &senders->ip, port))
		return fd;
	uet_fd_close(fd);
	return UET_UDP_SENDER_NONE;
}

int uet_udp_senders_open(struct uet_udp_senders *senders, unsigned int index)
{
	int earlier = UET_UDP_SENDER_UNOPENED;
	int fd = open_sender(senders, index);

	if (atomic_compare_exchange_strong(&senders->fds[index], &earlier, fd))
		return fd;
	uet_fd_close(fd);
	return earlier;
}

static struct uet_udp_senders *find_or_create(const struct in6_addr *ip, uint16_t last_port,
					      unsigned int count)
{
	struct uet_udp_senders *created;

	uet_list_for_each (senders, &all_senders, struct uet_udp_senders, link)
		if (senders->fork_generation == uet_fork_generation() &&
		    uet_ip_equal(&senders->ip, ip) && senders->last_port == last_port &&
		    senders->count == count)
			return senders;

	created = malloc(sizeof(*created));
	if (!created)
		return nullptr;
	*created = (struct uet_udp_senders){ .fork_generation = uet_fork_generation(),
					     .ip = *ip,
					     .last_port = last_port,
					     .count = count };
	for (unsigned int i = 0; i < count; i++)
		atomic_init(&created->fds[i], i ? UET_UDP_SENDER_UNOPENED : UET_UDP_SENDER_NONE);
	uet_list_append(&all_senders, &created->link);
	return created;
}

struct uet_udp_senders *uet_udp_senders_get(const struct uet_settings *settings,
					    const struct in6_addr *ip)
{
	struct uet_udp_senders *senders;

	pthread_mutex_lock(&lock);
	senders = find_or_create(ip, settings->last_port, uet_entropy_port_count(settings) + 1);
	if (senders)
		senders->users++;
	pthread_mutex_unlock(&lock);
	return senders;
}

void uet_udp_senders_put(struct uet_udp_senders *senders)
{
	pthread_mutex_lock(&lock);
	if (!--senders->users) {
		uet_list_remove(&senders->link);
		for (unsigned int i = 0; i < senders->count; i++)
			uet_fd_close(senders->fds[i]);
		free(senders);
	}
	pthread_mutex_unlock(&lock);
}
