/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/net/dpdk/device.h"

#include "common/rank.h"
#include "prov/net/dpdk/choice.h"
#include "prov/net/dpdk/eal.h"
#include "prov/net/routing.h"

#include <rte_devargs.h>
#include <stdio.h>
#include <unistd.h>

#define DEVARGS_MAX 512
#define MTU_MAX (UET_PACKET_MAX + sizeof(struct rte_ipv6_hdr) + sizeof(struct rte_udp_hdr))
#define RING_SLOTS 1024
/* For the inboxes of the endpoints and frames that wait for a neighbour; drivers hold more. */
#define OWN_BUFFERS 2048
#define AF_XDP_FILL_BUFFERS 4096
/* A buffer, with all that DPDK puts in front of it, must fit a page. */
#define AF_XDP_MTU_MAX 3400
/* The Ethernet header, and what af_packet or XDP puts in front of it. */
#define FRAME_OVERHEAD_BYTES 288
#define AF_PACKET_OVERHEAD_BYTES 80
#define AF_PACKET_DEFAULT_FRAME_BYTES 2048
#define AF_PACKET_DEFAULT_FRAMES 512
#define AF_PACKET_FRAMES 448
#define MEMIF_DEFAULT_RING_BITS 10
#define LINK_WAIT_NS (10 * UET_SECOND)
/* It leaves the link alone, but the kernel reports a new carrier up to a second late. */
#define AF_PACKET_LINK_WAIT_NS (2 * UET_SECOND)
#define LINK_POLL_US 10000

static bool is_kind(const char *name, const char *driver)
{
	return !strncmp(name, driver, strlen(driver));
}

/* NICs count their buffers in KiB. XDP, which has no jumbo frames, must fit each in a page. */
static unsigned int frame_room(unsigned int mtu)
{
	unsigned int bytes = MAX(mtu + FRAME_OVERHEAD_BYTES, RTE_MBUF_DEFAULT_DATAROOM);

	return roundup(bytes, bytes > 4096 ? 1024 : 64);
}

/* Gives the drivers whose buffers are small by default ones that fit @mtu. */
static void add_default_arguments(char *devargs, unsigned int mtu)
{
	unsigned int frame_bytes = roundup(frame_room(mtu), 1024);
	/* Whole pages with no gap after the last frame, and for jumbo frames just under 2^n. */
	unsigned int block_bytes = frame_bytes * (getpagesize() / 1024 * 7);
	size_t len = strlen(devargs);

	if (is_kind(devargs, "net_af_packet") && !strstr(devargs, ",frame") &&
	    !strstr(devargs, ",blocksz"))
		(void)snprintf(devargs + len, DEVARGS_MAX - len,
			       ",framesz=%u,blocksz=%u,framecnt=%u", frame_bytes, block_bytes,
			       AF_PACKET_FRAMES);
	else if (is_kind(devargs, "net_memif") && !strstr(devargs, ",bsize"))
		(void)snprintf(devargs + len, DEVARGS_MAX - len, ",bsize=%u", frame_bytes);
}

/* Returns what follows @key in the device's arguments, or NULL. */
static const char *find_argument(const struct rte_eth_dev_info *info, const char *key)
{
	const struct rte_devargs *devargs = rte_dev_devargs(info->device);
	const char *found = devargs && devargs->args ? strstr(devargs->args, key) : nullptr;

	return found ? found + strlen(key) : nullptr;
}

static unsigned int argument_of(const struct rte_eth_dev_info *info, const char *key,
				unsigned int if_absent)
{
	const char *value = find_argument(info, key);

	return value ? strtoul(value, nullptr, 0) : if_absent;
}

/* A tap device is on the link of the interface that it is told to share, if any. */
static unsigned int ifindex_of(const struct rte_eth_dev_info *info)
{
	const char *remote = find_argument(info, "remote=") ?: "";
	char name[IF_NAMESIZE];

	if (!is_kind(info->driver_name, "net_tap"))
		return info->if_index;
	(void)snprintf(name, sizeof(name), "%.*s", (int)strcspn(remote, ","), remote);
	return if_nametoindex(name);
}

static unsigned int buffers_held_by(const struct rte_eth_dev_info *info)
{
	if (is_kind(info->driver_name, "net_af_packet") || is_kind(info->driver_name, "net_memif"))
		return 0;
	return 2 * RING_SLOTS +
	       (is_kind(info->driver_name, "net_af_xdp") ? AF_XDP_FILL_BUFFERS : 0);
}

static bool find_port(const char *name, uint16_t *id)
{
	struct rte_dev_iterator iterator;

	if (rte_eth_iterator_init(&iterator, name))
		return false;
	*id = rte_eth_iterator_next(&iterator);
	if (*id != RTE_MAX_ETHPORTS)
		rte_eth_iterator_cleanup(&iterator);
	return *id != RTE_MAX_ETHPORTS;
}

/* Settles the MTU and the receive ring, and returns the room that a buffer needs. */
static unsigned int fit_driver(struct uet_device *device, const struct rte_eth_dev_info *info,
			       struct rte_eth_conf *conf)
{
	/* af_packet and memif claim 1500 bytes, yet carry more as long as nobody asks them to. */
	if (is_kind(info->driver_name, "net_af_packet")) {
		unsigned int frame_bytes =
			argument_of(info, "framesz=", AF_PACKET_DEFAULT_FRAME_BYTES);

		device->rx_slots = argument_of(info, "framecnt=", AF_PACKET_DEFAULT_FRAMES);
		device->mtu =
			MIN(device->mtu, uet_sub_or_zero(frame_bytes, AF_PACKET_OVERHEAD_BYTES));
		return MAX(frame_bytes, frame_room(device->mtu));
	}
	if (is_kind(info->driver_name, "net_memif")) {
		device->rx_slots = 1U << argument_of(info, "rsize=", MEMIF_DEFAULT_RING_BITS);
	} else {
		unsigned int framing = RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN;

		device->mtu = MIN(device->mtu, MIN(info->max_mtu, info->max_rx_pktlen - framing));
		conf->rxmode.mtu = device->mtu;
	}
	return frame_room(device->mtu);
}

static int create_pool(struct uet_device *device, unsigned int count, unsigned int room)
{
	/* Callers' threads have no mempool cache. A stack at least hands out the warmest buffer. */
	device->pool = rte_pktmbuf_pool_create_by_ops(
		"uet", count, 0, 0, RTE_PKTMBUF_HEADROOM + room, SOCKET_ID_ANY, "stack");
	return device->pool ? 0 : -rte_errno;
}

static int start_port(struct uet_device *device, const struct uet_iface *iface)
{
	uint16_t id = device->id, rx_slots = RING_SLOTS, tx_slots = RING_SLOTS;
	unsigned int node = rte_eth_dev_socket_id(id);
	struct rte_eth_conf conf = {};
	struct rte_eth_dev_info info;
	unsigned int room;
	int error = rte_eth_dev_info_get(id, &info);

	if (error)
		return error;
	conf.rxmode.offloads = info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_UDP_CKSUM;
	conf.txmode.offloads = info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
	device->sums_udp = conf.txmode.offloads;
	device->ifindex = ifindex_of(&info);
	room = fit_driver(device, &info, &conf);

	error = rte_eth_dev_configure(id, 1, 1, &conf);
	error = error ?: rte_eth_dev_adjust_nb_rx_tx_desc(id, &rx_slots, &tx_slots);
	error = error ?: create_pool(device, OWN_BUFFERS + buffers_held_by(&info), room);
	error = error ?: rte_eth_rx_queue_setup(id, 0, rx_slots, node, nullptr, device->pool);
	error = error ?: rte_eth_tx_queue_setup(id, 0, tx_slots, node, nullptr);
	/* tap only pretends before it has queues, and mlx5 refuses once started. */
	if (!error && device->ifindex && iface->index)
		device->isolated = !rte_flow_isolate(id, true, nullptr);
	error = error ?: rte_eth_dev_start(id);
	error = error ?: rte_eth_macaddr_get(id, &device->mac);
	device->rx_slots = device->rx_slots ?: rx_slots;
	/* Neighbour solicitations are multicast. A driver that lacks the call filters nothing. */
	if (!error && !device->isolated)
		rte_eth_allmulticast_enable(id);
	return error;
}

static struct rte_eth_link read_link(const struct uet_device *device)
{
	struct rte_eth_link link = {};

	return rte_eth_link_get_nowait(device->id, &link) ? (struct rte_eth_link){} : link;
}

bool uet_device_link_up(const struct uet_device *device)
{
	return read_link(device).link_status == RTE_ETH_LINK_UP;
}

/* A NIC takes seconds to train its link. memif's comes up only when its peer starts. */
static int await_link(struct uet_device *device, const char *name)
{
	uint64_t limit_ns =
		uet_monotonic_ns() +
		(is_kind(name, "net_af_packet") ? AF_PACKET_LINK_WAIT_NS : LINK_WAIT_NS);
	uint32_t mbits_per_s;

	if (is_kind(name, "net_memif"))
		return 0;
	/* A driver that works through the kernel always claims a link. */
	while (!uet_device_link_up(device) ||
	       (device->ifindex && !uet_routing_link_runs(device->ifindex))) {
		if (uet_monotonic_ns() > limit_ns)
			return -ENETDOWN;
		usleep(LINK_POLL_US);
	}
	mbits_per_s = read_link(device).link_speed;
	if (mbits_per_s != RTE_ETH_SPEED_NUM_UNKNOWN)
		device->bits_per_s = mbits_per_s * UINT64_C(1000000);
	return 0;
}

static const char *cure_for(int error)
{
	switch (-error) {
	case ENETDOWN:
		return "check its cable and its switch port";
	case ENOMEM:
		return "give DPDK more memory (hugepages, or -m in FI_UET_DPDK_ARGS) and raise "
		       "ulimit -l";
	case EBUSY:
		return "the application uses it, so name another in FI_UET_DPDK_DEVICES";
	default:
		return "check its arguments in FI_UET_DPDK_DEVICES, its MTU and your privileges";
	}
}

/* Where the link's MTU is unknown, peers may still send jumbo frames. */
static unsigned int mtu_wanted(const struct uet_settings *settings, const struct uet_iface *iface,
			       const char *name)
{
	unsigned int most = is_kind(name, "net_af_xdp") ? AF_XDP_MTU_MAX : MTU_MAX;

	return settings->payload_bytes || !iface->index ? most : MIN(iface->mtu, most);
}

/* af_xdp reads one queue. Whoever names that queue has also steered our packets to it. */
static int check_queues(struct uet_device *device, struct uet_net_failure *failure)
{
	struct rte_eth_dev_info info;
	char name[IF_NAMESIZE];

	if (rte_eth_dev_info_get(device->id, &info) || !is_kind(info.driver_name, "net_af_xdp") ||
	    find_argument(&info, "start_queue=") ||
	    uet_routing_receive_queues(info.if_index) <= 1 || !if_indextoname(info.if_index, name))
		return 0;
	rte_eth_dev_close(device->id);
	return uet_net_fail(failure, -EINVAL,
			    "%s has several receive queues, and af_xdp would see only one; run "
			    "\"ethtool -L %s combined 1\"",
			    name, name);
}

static int find_device(struct uet_device *device, const struct uet_settings *settings,
		       const char *name, const char *devargs, struct uet_net_failure *failure)
{
	int error;

	if (if_nametoindex(name) && !is_kind(name, "net_"))
		return uet_net_fail(
			failure, -ENODEV,
			"%s is a kernel interface; set FI_UET_DPDK_DEVICES to its PCI address, "
			"or to net_af_packet0,iface=%s",
			name, name);
	error = uet_eal_start(settings->dpdk_args, devargs, failure);
	if (error)
		return error;
	if (!find_port(name, &device->id) &&
	    (rte_dev_probe(devargs) || !find_port(name, &device->id)))
		return uet_net_fail(
			failure, -ENODEV,
			"DPDK cannot open %s; check FI_UET_DPDK_DEVICES, that the driver "
			"is installed, that no other rank has the device, and that you may use it "
			"(CAP_NET_RAW for af_packet; root for af_xdp; vfio-pci, /dev/vfio and a "
			"high ulimit -l for a PCI device)",
			devargs);
	return check_queues(device, failure);
}

int uet_device_open(struct uet_device *device, const struct uet_settings *settings,
		    const struct uet_iface *iface, struct uet_net_failure *failure)
{
	char devargs[DEVARGS_MAX], name[DEVARGS_MAX];
	int error;

	if (!uet_choose_device(settings->dpdk_devices ?: "", uet_local_rank(), devargs,
			       sizeof(devargs)))
		return uet_net_fail(
			failure, -ENODEV,
			"it has no device; set FI_UET_DPDK_DEVICES to a PCI address, or "
			"to a virtual device such as net_af_packet0,iface=%s",
			iface->index ? iface->name : "eth0");
	(void)snprintf(name, sizeof(name), "%.*s", (int)strcspn(devargs, ","), devargs);
	*device = (struct uet_device){ .mtu = mtu_wanted(settings, iface, name) };
	add_default_arguments(devargs, device->mtu);

	error = find_device(device, settings, name, devargs, failure);
	if (error)
		return error;
	error = start_port(device, iface) ?: await_link(device, name);
	if (!error)
		return 0;
	if (error != -EBUSY)
		uet_device_close(device);
	rte_mempool_free(device->pool);
	return uet_net_fail(failure, error, "%s did not start (%s); %s", name, strerror(-error),
			    cure_for(error));
}

struct rte_flow *uet_device_steer(const struct uet_device *device, const struct uet_addr *addr)
{
	struct rte_flow_item_ipv4 v4 = { .hdr.dst_addr = addr->ip.s6_addr32[3] };
	struct rte_flow_item_ipv4 v4_mask = { .hdr.dst_addr = UINT32_MAX };
	struct rte_flow_item_ipv6 v6 = {}, v6_mask = {};
	struct rte_flow_item_udp udp = { .hdr.dst_port = htons(addr->port) };
	struct rte_flow_item_udp udp_mask = { .hdr.dst_port = UINT16_MAX };
	const struct rte_flow_item pattern[] = {
		{ .type = RTE_FLOW_ITEM_TYPE_ETH },
		uet_ip_is_v4(&addr->ip)
			? (struct rte_flow_item){ RTE_FLOW_ITEM_TYPE_IPV4, &v4, nullptr, &v4_mask }
			: (struct rte_flow_item){ RTE_FLOW_ITEM_TYPE_IPV6, &v6, nullptr, &v6_mask },
		{ RTE_FLOW_ITEM_TYPE_UDP, &udp, nullptr, &udp_mask },
		{ .type = RTE_FLOW_ITEM_TYPE_END },
	};
	const struct rte_flow_action actions[] = {
		{ RTE_FLOW_ACTION_TYPE_QUEUE, &(struct rte_flow_action_queue){ .index = 0 } },
		{ .type = RTE_FLOW_ACTION_TYPE_END },
	};
	struct rte_flow_error error;

	memcpy(&v6.hdr.dst_addr, &addr->ip, sizeof(addr->ip));
	memset(&v6_mask.hdr.dst_addr, UINT8_MAX, sizeof(addr->ip));
	return rte_flow_create(device->id, &(struct rte_flow_attr){ .ingress = true }, pattern,
			       actions, &error);
}

void uet_device_close(struct uet_device *device)
{
	/* An application that has ended EAL has closed the port with it. */
	if (!rte_eth_dev_is_valid_port(device->id))
		return;
	rte_eth_dev_stop(device->id);
	rte_eth_dev_close(device->id);
}
