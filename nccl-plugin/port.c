/* SPDX-License-Identifier: BSD-2-Clause */
#include "nccl-plugin/port.h"

#include "nccl-plugin/log.h"

#include <rdma/fi_cm.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int open_objects(struct uet_nccl_port *port)
{
	struct fi_info info = *port->device->info;
	struct fi_tx_attr tx_attr = *info.tx_attr;
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_TAGGED };
	int ret = uet_nccl_provider_open(&info, &port->fabric);

	info.tx_attr = &tx_attr;
	if (port->dscp != NCCL_UNDEFINED)
		tx_attr.tclass = fi_tc_dscp_set(port->dscp);
	if (!ret)
		ret = fi_domain(port->fabric, &info, &port->domain, nullptr);
	if (!ret)
		ret = fi_av_open(port->domain, &(struct fi_av_attr){}, &port->av, nullptr);
	if (!ret)
		ret = fi_cq_open(port->domain, &cq_attr, &port->cq, nullptr);
	if (!ret)
		ret = fi_endpoint(port->domain, &info, &port->ep, nullptr);
	return ret;
}

static int start(struct uet_nccl_port *port)
{
	size_t len = sizeof(port->card.name);
	int ret = fi_ep_bind(port->ep, &port->av->fid, 0);

	if (!ret)
		ret = fi_ep_bind(port->ep, &port->cq->fid, FI_TRANSMIT | FI_RECV);
	if (!ret)
		ret = fi_enable(port->ep);
	if (!ret)
		ret = fi_getname(&port->ep->fid, &port->card.name, &len);
	if (!ret)
		ret = fi_open_ops(&port->ep->fid, FI_UET_CONTROL_OPS, 0, (void **)&port->control,
				  nullptr);
	return ret ? ret : uet_nccl_port_await_notice(port);
}

static int set_up(struct uet_nccl_port *port)
{
	int ret = open_objects(port);
	char host[HOST_NAME_MAX + 1] = "";

	(void)gethostname(host, sizeof(host) - 1);
	(void)snprintf(port->card.process, sizeof(port->card.process), "%.44s:%d", host, getpid());
	return ret ? ret : start(port);
}

struct uet_nccl_port *uet_nccl_port_open(const struct uet_nccl_device *device, int dscp)
{
	struct uet_nccl_port *port = malloc(sizeof(*port));
	int ret = -FI_ENOMEM;

	if (port) {
		*port = (struct uet_nccl_port){ .lock = PTHREAD_MUTEX_INITIALIZER,
						.device = device,
						.dscp = dscp };
		uet_hash_init(&port->connections);
		ret = set_up(port);
	}
	if (!ret) {
		uet_nccl_info("%s has an endpoint at %s", device->iface.name,
			      uet_nccl_card_address(&port->card).text);
		return port;
	}
	uet_nccl_warn("cannot open an endpoint on %s: %s. A line that starts with \"uet:\" on "
		      "standard error may say more",
		      device->iface.name, uet_nccl_strerror(-ret));
	if (port)
		uet_nccl_port_close(port);
	return nullptr;
}

void uet_nccl_port_close(struct uet_nccl_port *port)
{
	/* Each of libfabric's objects starts with its fid. */
	void *objects[] = { port->ep, port->cq, port->av, port->domain, port->fabric };

	for (size_t i = 0; i < UET_ARRAY_SIZE(objects); i++)
		if (objects[i])
			fi_close(objects[i]);
	uet_hash_fini(&port->connections);
	pthread_mutex_destroy(&port->lock);
	free(port);
}

int uet_nccl_port_await_notice(struct uet_nccl_port *port)
{
	return (int)fi_recv(port->ep, &port->inbox, sizeof(port->inbox), nullptr, FI_ADDR_UNSPEC,
			    &port->inbox);
}

struct uet_addr_text uet_nccl_card_address(const struct uet_nccl_card *card)
{
	struct uet_addr addr;

	if (!uet_addr_from_sockaddr(&addr, &card->name, sizeof(card->name)))
		return (struct uet_addr_text){ "no address" };
	return uet_addr_format(&addr);
}
