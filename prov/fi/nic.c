/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/nic.h"

#include "common/parse.h"
#include "prov/fi/unsupported.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define TEXT_MAX 64

/* One allocation, so that a copy needs only its pointers mended. Unknown text is empty. */
struct nic {
	struct fid_nic fid;
	struct fi_device_attr device;
	struct fi_bus_attr bus;
	struct fi_link_attr link;
	char name[IF_NAMESIZE];
	char device_id[TEXT_MAX], vendor_id[TEXT_MAX], driver[TEXT_MAX];
	char address[TEXT_MAX], network_type[TEXT_MAX];
	char unknown[1];
};

static struct fid_nic *copy_of(const struct nic *original)
{
	struct nic *nic = malloc(sizeof(*nic));

	if (!nic)
		return nullptr;
	*nic = *original;
	nic->fid.device_attr = &nic->device;
	nic->fid.bus_attr = &nic->bus;
	nic->fid.link_attr = &nic->link;
	nic->device = (struct fi_device_attr){ .name = nic->name,
					       .device_id = nic->device_id,
					       .device_version = nic->unknown,
					       .vendor_id = nic->vendor_id,
					       .driver = nic->driver,
					       .firmware = nic->unknown };
	nic->link.address = nic->address;
	nic->link.network_type = nic->network_type;
	return &nic->fid;
}

static int nic_close(struct fid *fid)
{
	free(fid);
	return 0;
}

static int nic_control(struct fid *fid, int command, void *arg)
{
	struct fid_nic **copy = arg;

	if (command != FI_DUP)
		return -FI_ENOSYS;
	*copy = copy_of(uet_container_of(fid, struct nic, fid.fid));
	return *copy ? 0 : -FI_ENOMEM;
}

/* Appends, as fi_tostr() expects. */
static int nic_tostr(const struct fid *fid, char *text, size_t size)
{
	const struct nic *nic = uet_container_of(fid, const struct nic, fid.fid);
	const struct fi_pci_attr *pci = &nic->bus.attr.pci;
	size_t used = strnlen(text, size);
	char slot[TEXT_MAX] = "";

	if (nic->bus.bus_type == FI_BUS_PCI)
		(void)snprintf(slot, sizeof(slot), "%04x:%02x:%02x.%x", pci->domain_id, pci->bus_id,
			       pci->device_id, pci->function_id);
	(void)snprintf(text + used, size - used,
		       "    nic:\n        name: %s\n        driver: %s\n        pci: %s\n"
		       "        address: %s\n        mtu: %zu\n        speed: %zu\n",
		       nic->name, nic->driver, slot, nic->address, nic->link.mtu, nic->link.speed);
	return 0;
}

static struct fi_ops nic_ops = {
	.size = sizeof(struct fi_ops),
	.close = nic_close,
	.bind = uet_no_bind,
	.control = nic_control,
	.ops_open = uet_no_ops_open,
	.tostr = nic_tostr,
};

struct sysfs_path {
	char text[sizeof("/sys/class/net//") + IF_NAMESIZE + TEXT_MAX];
};

static struct sysfs_path sysfs_path(const struct nic *nic, const char *leaf)
{
	struct sysfs_path path;

	(void)snprintf(path.text, sizeof(path.text), "/sys/class/net/%s/%s", nic->name, leaf);
	return path;
}

static void read_attribute(const struct nic *nic, const char *leaf, char text[TEXT_MAX])
{
	FILE *file = fopen(sysfs_path(nic, leaf).text, "re");

	if (!file)
		return;
	if (fgets(text, TEXT_MAX, file))
		text[strcspn(text, "\n")] = '\0';
	(void)fclose(file);
}

/* Reads "0000:3b:00.1". */
static bool parse_slot(const char *text, struct fi_pci_attr *pci)
{
	static const char separators[] = "::.";
	unsigned long fields[sizeof(separators)];
	char *end;

	for (size_t i = 0; i < sizeof(separators); i++, text = end + 1) {
		fields[i] = strtoul(text, &end, 16);
		if (end == text || *end != separators[i])
			return false;
	}
	*pci = (struct fi_pci_attr){ .domain_id = (uint16_t)fields[0],
				     .bus_id = (uint8_t)fields[1],
				     .device_id = (uint8_t)fields[2],
				     .function_id = (uint8_t)fields[3] };
	return true;
}

/* A VLAN or a bond has no device of its own, so it takes the first that it stands on. */
static bool find_device(const struct nic *nic, char path[PATH_MAX])
{
	static const char *const leaves[] = { "device", "lower_*/device",
					      "lower_*/lower_*/device" };
	bool found = false;
	glob_t matches;

	for (size_t i = 0; i < UET_ARRAY_SIZE(leaves) && !found; i++) {
		found = !glob(sysfs_path(nic, leaves[i]).text, 0, nullptr, &matches) &&
			realpath(matches.gl_pathv[0], path);
		globfree(&matches);
	}
	return found;
}

static void read_device(struct nic *nic)
{
	char path[PATH_MAX], *rest = path;

	if (realpath(sysfs_path(nic, "device/driver").text, path))
		(void)snprintf(nic->driver, sizeof(nic->driver), "%s", basename(path));
	if (!find_device(nic, path))
		return;
	/* The last slot in the path: bridges come before it, and a virtio device after it. */
	for (const char *step; (step = strsep(&rest, "/"));)
		if (parse_slot(step, &nic->bus.attr.pci))
			nic->bus.bus_type = FI_BUS_PCI;
	read_attribute(nic, "device/vendor", nic->vendor_id);
	read_attribute(nic, "device/device", nic->device_id);
}

/* /sys may show another network namespace, whose interface has the same name. */
static bool sysfs_shows(const struct nic *nic, const struct uet_iface *iface)
{
	char text[TEXT_MAX] = "";
	uint64_t index;

	read_attribute(nic, "ifindex", text);
	return uet_parse_count(text, &index) && index == iface->index;
}

struct fid_nic *uet_nic_describe(const struct uet_iface *iface)
{
	struct nic nic = {
		.fid.fid = { .fclass = FI_CLASS_NIC, .ops = &nic_ops },
		.link = { .mtu = iface->mtu, .speed = iface->bits_per_s, .state = FI_LINK_UP },
		.network_type = "Ethernet",
	};

	memcpy(nic.name, iface->name, sizeof(nic.name));
	if (sysfs_shows(&nic, iface)) {
		read_attribute(&nic, "address", nic.address);
		read_device(&nic);
	}
	return copy_of(&nic);
}
