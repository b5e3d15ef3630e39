/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/verbs/device.h"

#include "common/report.h"

#include <netinet/ip.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A label up to this becomes the low bits of the source port. 0 would ask for a random one. */
#define FLOW_LABEL_MAX 0x3fff

struct path {
	struct uet_hash_node node;
	struct in6_addr host;
	uint16_t entropy;
	uint8_t tos;
	bool borrowed; /* the handle is another path's */
	struct ibv_ah *handle;
};

/* A RoCEv2 GID is an IP address, with IPv4 in its mapped form. */
static bool find_gid(struct uet_roce *roce, const struct in6_addr *ip, struct ibv_port_attr *port)
{
	struct ibv_gid_entry entry;

	for (roce->port = 1; !ibv_query_port(roce->context, roce->port, port); roce->port++) {
		for (int index = 0; index < MIN(port->gid_tbl_len, UINT8_MAX + 1); index++) {
			roce->gid_index = index;
			if (!ibv_query_gid_ex(roce->context, roce->port, index, &entry, 0) &&
			    entry.gid_type == IBV_GID_TYPE_ROCE_V2 &&
			    !memcmp(&entry.gid, ip, sizeof(*ip)))
				return true;
		}
	}
	return false;
}

static int find_port(struct uet_roce *roce, const struct in6_addr *ip, struct ibv_port_attr *port,
		     struct uet_net_failure *failure)
{
	bool refused = false;
	int count = 0;
	struct ibv_device **devices = ibv_get_device_list(&count);

	for (int i = 0; i < count && !roce->context; i++) {
		roce->context = ibv_open_device(devices[i]);
		if (!roce->context) {
			refused = true;
		} else if (!find_gid(roce, ip, port)) {
			ibv_close_device(roce->context);
			roce->context = nullptr;
		}
	}
	if (devices)
		ibv_free_device_list(devices);
	if (roce->context)
		return 0;
	/* libibverbs leaves the errno of a later guess at the device's path. */
	if (refused)
		return uet_net_fail(failure, -EACCES,
				    "cannot open an RDMA device; get permission to read and write "
				    "/dev/infiniband/uverbs*");
	if (!count)
		return uet_net_fail(
			failure, -ENODEV,
			"this host has no RDMA device; load the NIC's RDMA driver and "
			"install ibverbs-providers, and give a container /dev/infiniband");
	return uet_net_fail(failure, -EADDRNOTAVAIL,
			    "no RoCEv2 port has the address %s; set FI_UET_IFACE to an interface "
			    "that \"rdma link\" shows",
			    uet_addr_format(&(struct uet_addr){ .ip = *ip }).text);
}

int uet_roce_open(struct uet_roce *roce, const struct uet_addr *local,
		  struct uet_net_failure *failure)
{
	struct ibv_port_attr port = {};
	const char *name;
	int error;

	*roce = (struct uet_roce){ .label_seed = local->port };
	uet_hash_init(&roce->paths);
	error = find_port(roce, &local->ip, &port, failure);
	if (error)
		return error;
	assert(roce->context);
	name = ibv_get_device_name(roce->context->device);
	roce->mtu = MIN(128 << port.active_mtu, UET_ROCE_MTU_MAX);
	if (port.state != IBV_PORT_ACTIVE)
		return uet_net_fail(failure, -ENETDOWN,
				    "the link of %s is down; check its cable and its switch port",
				    name);
	if (roce->mtu <= UET_PAYLOAD_MIN)
		return uet_net_fail(
			failure, -EMSGSIZE,
			"the RoCE MTU of %s is %u, too small for a packet; raise the "
			"MTU of its interface and the switches to 4200, or at least 2200",
			name, roce->mtu);
	roce->pd = ibv_alloc_pd(roce->context);
	return roce->pd ? 0 : uet_net_fail(failure, -errno, "cannot use %s (%m)", name);
}

void uet_roce_close(struct uet_roce *roce)
{
	for (size_t bucket = 0; bucket <= roce->paths.mask; bucket++) {
		uet_hash_for_each_match (path, &roce->paths, bucket, struct path, node) {
			if (!path->borrowed)
				ibv_destroy_ah(path->handle);
			free(path);
		}
	}
	uet_hash_fini(&roce->paths);
	if (roce->pd)
		ibv_dealloc_pd(roce->pd);
	if (roce->context)
		ibv_close_device(roce->context);
}

static uint64_t hash_of(const struct path *path)
{
	return uet_addr_hash(&(struct uet_addr){ .ip = path->host, .port = path->entropy });
}

static struct ibv_ah *find_path(struct uet_roce *roce, const struct path *wanted)
{
	uint64_t hash = hash_of(wanted);

	uet_hash_for_each_match (path, &roce->paths, hash, struct path, node)
		if (path->entropy == wanted->entropy && path->tos == wanted->tos &&
		    uet_ip_equal(&path->host, &wanted->host))
			return path->handle;
	return nullptr;
}

/* All processes share a NIC's handles. Every host that we send to has the one of our probes. */
static struct ibv_ah *borrow_handle(struct uet_roce *roce, const struct in6_addr *host)
{
	static atomic_bool reported;
	struct ibv_ah *handle = find_path(roce, &(struct path){ .host = *host });

	if (handle && !atomic_exchange(&reported, true))
		uet_report("warning: %s gives no more address handles (%m), so some packets go "
			   "without ECN and DSCP, on fewer paths; lower FI_UET_PATHS",
			   ibv_get_device_name(roce->context->device));
	return handle;
}

[[gnu::cold]] static struct ibv_ah *add_path(struct uet_roce *roce, struct path wanted)
{
	struct ibv_ah_attr attr = {
		.grh = { .flow_label = 1 + (roce->label_seed + wanted.entropy) % FLOW_LABEL_MAX,
			 .sgid_index = roce->gid_index,
			 .hop_limit = IPDEFTTL,
			 .traffic_class = wanted.tos },
		.is_global = true,
		.port_num = roce->port,
	};
	struct path *path = malloc(sizeof(*path));

	if (!path)
		return nullptr;
	memcpy(&attr.grh.dgid, &wanted.host, sizeof(wanted.host));
	wanted.handle = ibv_create_ah(roce->pd, &attr);
	wanted.borrowed = !wanted.handle;
	wanted.handle = wanted.handle ?: borrow_handle(roce, &wanted.host);
	if (!wanted.handle) {
		free(path);
		return nullptr;
	}
	*path = wanted;
	uet_hash_insert(&roce->paths, &path->node, hash_of(path));
	return path->handle;
}

struct ibv_ah *uet_roce_path(struct uet_roce *roce, const struct in6_addr *host, uint16_t entropy,
			     uint8_t tos)
{
	struct path wanted = { .host = *host, .entropy = entropy, .tos = tos };

	return find_path(roce, &wanted) ?: add_path(roce, wanted);
}
