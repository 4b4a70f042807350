/* SPDX-License-Identifier: BSD-3-Clause */

#include "sysfs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rdma/ib_user_verbs.h>
#include <rdma/mlx4-abi.h>
#include <rdma/mlx5-abi.h>

#include "sandbox.h"
#include "util.h"

#define FUNCTION_DIRECTORY "devices/pci0000:ae/" PCI_ADDRESS_FORMAT
#define PARENT_FUNCTION "devices/pci0000:ae/0000:ae:00.0"
#define PCI_CLASS_ETHERNET 0x020000
#define PCI_CLASS_INFINIBAND 0x020700

struct path {
	char text[PATH_MAX];
};

static int ports_numa_node;

/* A path below the tree's root. */
static struct path PRINTF(1, 2) below(const char *format, ...)
{
	struct path path;
	int used = snprintf(path.text, sizeof(path.text), "%s/", shared->config.sysfs);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path.text + used, sizeof(path.text) - used, format, arguments);
	va_end(arguments);
	return path;
}

/* Returns directory/name, having made the directories above it. */
static struct path
prepare(const struct path *directory, const char *name)
{
	struct path path = *directory;
	size_t used = strlen(path.text);

	snprintf(path.text + used, sizeof(path.text) - used, "/%s", name);
	for (char *slash = path.text + strlen(shared->config.sysfs); slash != NULL;
	     slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path.text, 0755);
		*slash = '/';
	}
	return path;
}

static void PRINTF(3, 4)
	put(const struct path *directory, const char *name, const char *format, ...)
{
	struct path path = prepare(directory, name);
	FILE *file = fopen(path.text, "we");
	va_list arguments;

	if (file == NULL)
		fail(EXIT_SETUP, "cannot create %s: %s", path.text, strerror(errno));
	va_start(arguments, format);
	vfprintf(file, format, arguments);
	va_end(arguments);
	fputc('\n', file);
	if (fclose(file) != 0)
		fail(EXIT_SETUP, "cannot write %s: %s", path.text, strerror(errno));
}

static void
put_link(const struct path *directory, const char *name, const struct path *target)
{
	struct path path = prepare(directory, name);

	if (symlink(target->text, path.text) < 0)
		fail(EXIT_SETUP, "cannot create %s: %s", path.text, strerror(errno));
}

static const char *
family_of(unsigned int number)
{
	return shared->ports[number].kind == PORT_FOREIGN ? "mlx4" : "mlx5";
}

static void
add_function(unsigned int number, const struct path *function)
{
	const struct port *port = &shared->ports[number];
	bool virtual = shared->config.function != PHYSICAL_FUNCTION;
	unsigned int id = port->kind == PORT_FOREIGN ? DEVICE_CONNECTX3_PRO
						     : nic_profile()->device_id + virtual;
	unsigned int class =
		port->kind == PORT_INFINIBAND ? PCI_CLASS_INFINIBAND : PCI_CLASS_ETHERNET;
	struct path driver = below("bus/pci/drivers/%s_core", family_of(number));
	struct path bus = below("bus/pci/devices");
	struct path interface = below(FUNCTION_DIRECTORY "/net/%s", number, port->interface.name);
	const char *empty_bar = "0x0000000000000000 0x0000000000000000 0x0000000000000000";

	put(function, "vendor", "0x%04x", VENDOR_MELLANOX);
	put(function, "device", "0x%04x", id);
	put(function, "subsystem_vendor", "0x%04x", VENDOR_MELLANOX);
	put(function, "subsystem_device", "0x0001");
	put(function, "class", "0x%06x", class);
	put(function, "numa_node", "%d", ports_numa_node);
	put(function, "resource", "%s\n%s\n%s\n%s\n%s\n%s", empty_bar, empty_bar, empty_bar,
	    empty_bar, empty_bar, empty_bar);
	put(function, "modalias", "pci:v%08Xd%08Xsv%08Xsd00000001bc02sc%02Xi00", VENDOR_MELLANOX,
	    id, VENDOR_MELLANOX, class >> 8 & 0xff);
	put(function, "uevent",
	    "DRIVER=%s_core\nPCI_CLASS=%X\nPCI_ID=%04X:%04X\nPCI_SLOT_NAME=" PCI_ADDRESS_FORMAT,
	    family_of(number), class, VENDOR_MELLANOX, id, number);
	prepare(&driver, "");
	put_link(function, "driver", &driver);
	if (virtual) {
		struct path parent = below(PARENT_FUNCTION);

		put(&parent, "vendor", "0x%04x", VENDOR_MELLANOX);
		put_link(function, "physfn", &parent);
	}
	put(&interface, "dev_port", "0");
	put(&interface, "dev_id", "0x0");
	put_link(&bus, strrchr(function->text, '/') + 1, function);
}

static void
add_verbs_device(unsigned int number, const struct path *function)
{
	const struct port *port = &shared->ports[number];
	const uint16_t *firmware = nic_profile()->firmware;
	struct path device =
		below(FUNCTION_DIRECTORY "/infiniband/%s_%u", number, family_of(number), number);
	struct path node = below("class/infiniband_verbs/uverbs%u", number);
	struct path class = below("class/infiniband");
	const char *name = strrchr(device.text, '/') + 1;

	put(&device, "node_type", "1: CA");
	put(&device, "node_guid", "0200:00ff:fe00:af%02x", number);
	put(&device, "board_id", "%s", nic_profile()->board);
	put(&device, "fw_ver", "%u.%u.%04u", firmware[0], firmware[1], firmware[2]);
	put(&device, "ports/1/link_layer",
	    port->kind == PORT_INFINIBAND ? "InfiniBand" : "Ethernet");
	put(&device, "ports/1/gids/0", "fe80:0000:0000:0000:0000:00ff:fe00:af%02x", number);
	put(&device, "ports/1/gid_attrs/types/0", "IB/RoCE v1");
	put(&device, "ports/1/pkeys/0", "0xffff");
	if (shared->config.hw_counters)
		put(&device, "ports/1/hw_counters/out_of_buffer", "%" PRIu64,
		    port->counters.rx_out_of_buffer);
	put_link(&device, "device", function);
	put_link(&class, name, &device);

	put(&node, "ibdev", "%s", name);
	put(&node, "dev", "%u:%u", UVERBS_MAJOR, UVERBS_FIRST_MINOR + number);
	put(&node, "abi_version", "%d",
	    port->kind == PORT_FOREIGN ? MLX4_IB_UVERBS_ABI_VERSION : MLX5_IB_UVERBS_ABI_VERSION);
	put_link(&node, "device", function);
}

void
sysfs_create(int numa_node)
{
	struct path class = below("class");
	struct path bus = below("bus");

	ports_numa_node = numa_node;
	put(&class, "infiniband_verbs/abi_version", "%d", IB_USER_VERBS_ABI_VERSION);
	prepare(&class, "infiniband/");
	prepare(&bus, "pci/devices/");
}

void
sysfs_add_port(unsigned int number)
{
	struct path function = below(FUNCTION_DIRECTORY, number);

	add_function(number, &function);
	add_verbs_device(number, &function);
}

void
sysfs_remove_port(unsigned int number)
{
	remove_tree(below("class/infiniband_verbs/uverbs%u", number).text);
	unlink(below("class/infiniband/%s_%u", family_of(number), number).text);
	unlink(below("bus/pci/devices/" PCI_ADDRESS_FORMAT, number).text);
	remove_tree(below(FUNCTION_DIRECTORY, number).text);
}

void
sysfs_rename_interface(unsigned int number, const char *from, const char *to)
{
	rename(below(FUNCTION_DIRECTORY "/net/%s", number, from).text,
	       below(FUNCTION_DIRECTORY "/net/%s", number, to).text);
}
