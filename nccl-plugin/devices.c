/* SPDX-License-Identifier: BSD-2-Clause */
#include "nccl-plugin/devices.h"

#include "nccl-plugin/log.h"
#include "nccl-plugin/provider.h"
#include "nccl-plugin/rails.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static struct fi_info *infos;
static struct uet_nccl_device *devices;
static _Atomic int device_count; /* set last */

static char *pci_path_of(const struct fid_nic *nic)
{
	const struct fi_pci_attr *pci = &nic->bus_attr->attr.pci;
	char link[64];

	if (nic->bus_attr->bus_type != FI_BUS_PCI)
		return nullptr;
	(void)snprintf(link, sizeof(link), "/sys/bus/pci/devices/%04x:%02x:%02x.%x", pci->domain_id,
		       pci->bus_id, pci->device_id, pci->function_id);
	return realpath(link, nullptr);
}

static bool is_listed(const char *name, const struct uet_iface *ifaces, int count)
{
	for (int i = 0; i < count; i++)
		if (!strcmp(ifaces[i].name, name))
			return true;
	return false;
}

/* Takes the first address of each interface. Returns how many there are. */
static int survey(struct uet_iface *ifaces)
{
	struct uet_addr addr;
	int count = 0;

	for (struct fi_info *info = infos; info; info = info->next) {
		if (is_listed(info->domain_attr->name, ifaces, count) ||
		    !uet_addr_from_sockaddr(&addr, info->src_addr, info->src_addrlen) ||
		    uet_iface_find(&addr.ip, &ifaces[count]))
			continue;
		/* A bridge over a NIC leads to other hosts, unlike one for containers. */
		if (info->nic->bus_attr->bus_type == FI_BUS_PCI)
			ifaces[count].kind = MAX(ifaces[count].kind, UET_IFACE_VETH);
		devices[count++].info = info;
	}
	return count;
}

static bool user_chose(void)
{
	const char *choice = getenv("FI_UET_IFACE");

	return choice && choice[strspn(choice, ", \t\r\n")];
}

/* NCCL takes equal numbers for one rail. Default routes and interface indices vary by host. */
static int compare_devices(const void *left, const void *right)
{
	const struct uet_nccl_device *a = left, *b = right;

	return strcmp(a->pci_path ?: "", b->pci_path ?: "")
		       ?: strverscmp(a->iface.name, b->iface.name);
}

static void introduce(int index, const struct uet_iface *iface)
{
	uet_nccl_info("%s: device %d is %s, %s, %" PRIu64 " Mbit/s, MTU %u", PACKAGE_STRING, index,
		      iface->name, uet_addr_format(&(struct uet_addr){ .ip = iface->ip }).text,
		      iface->bits_per_s / 1000000, iface->mtu);
}

/* Moves the rails to the front of the devices, and returns how many there are. */
static int choose(const struct uet_iface *ifaces, int count)
{
	int chosen = 0;

	for (int i = 0; i < count; i++) {
		const struct uet_iface *iface = &ifaces[i];
		const char *objection =
			user_chose() ? nullptr : uet_nccl_rail_objection(iface, ifaces, count);
		struct fi_info *info = devices[i].info;

		if (objection) {
			uet_nccl_info("%s is not used: %s (FI_UET_IFACE overrides this)",
				      iface->name, objection);
			continue;
		}
		devices[chosen++] =
			(struct uet_nccl_device){ info, *iface, pci_path_of(info->nic) };
	}
	if (!user_chose())
		qsort(devices, chosen, sizeof(*devices), compare_devices);
	for (int i = 0; i < chosen; i++)
		introduce(i, &devices[i].iface);
	return chosen;
}

bool uet_nccl_devices_find(void)
{
	struct uet_iface *ifaces;
	size_t room = 1;

	if (device_count)
		return true;
	if (!infos && uet_nccl_provider_list(&infos))
		return false;
	for (const struct fi_info *info = infos->next; info; info = info->next)
		room++;
	ifaces = calloc(room, sizeof(*ifaces));
	devices = calloc(room, sizeof(*devices));
	if (ifaces && devices)
		device_count = choose(ifaces, survey(ifaces));
	free(ifaces);
	if (device_count)
		return true;
	uet_nccl_warn("cannot list the interfaces: %m");
	free(devices);
	return false;
}

void uet_nccl_devices_stand_in(void)
{
	static struct uet_nccl_device stand_in = { .iface.name = "unusable" };

	devices = &stand_in;
	device_count = 1;
}

int uet_nccl_device_count(void)
{
	return device_count;
}

const struct uet_nccl_device *uet_nccl_device(int index)
{
	if (index >= 0 && index < device_count)
		return &devices[index];
	uet_nccl_warn("there is no device %d, only %d", index, uet_nccl_device_count());
	return nullptr;
}

/*
 * NCCL may pair any two devices. From another rail's address, packets would leave by the rail that
 * has the route, and strict rp_filter would drop them at the peer.
 */
int uet_nccl_device_toward(int index, const struct in6_addr *ip)
{
	if (index < 0 || index >= device_count || uet_iface_on_link(&devices[index].iface, ip))
		return index;
	for (int i = 0; i < device_count; i++)
		if (uet_iface_on_link(&devices[i].iface, ip))
			return i;
	return index;
}
