/* SPDX-License-Identifier: BSD-3-Clause */

#include "sysfs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/pci_regs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx4-abi.h>
#include <rdma/mlx5-abi.h>

#include "common/topology.h"
#include "sandbox.h"
#include "util.h"

#define FUNCTION_DIRECTORY "devices/pci0000:ae/" PCI_ADDRESS_FORMAT
#define PARENT_FUNCTION "devices/pci0000:ae/0000:ae:00.0"
#define SUB_FUNCTION "mlx5_core.sf.%u"
#define FIRST_SUB_FUNCTION 2
#define BOND_DIRECTORY "devices/virtual/net/" BOND_NAME
#define EXPRESS_CAPABILITY 0x60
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

static bool
is_sub_function(void)
{
	return shared->config.host == HOST_SF;
}

/* The PCI function that a port's interface hangs from. */
static struct path
function_of(unsigned int number)
{
	const struct port *port = &shared->ports[number];

	return below(FUNCTION_DIRECTORY, port->representor > 0 ? port->device : number);
}

/* What the `device` links of its interface and its verbs device point to. */
static struct path
parent_of(unsigned int number)
{
	return is_sub_function() ? below(FUNCTION_DIRECTORY "/" SUB_FUNCTION, number,
					 number + FIRST_SUB_FUNCTION)
				 : function_of(number);
}

static struct path
within(const struct path *directory, const char *name, const char *last)
{
	struct path path = *directory;
	size_t used = strlen(path.text);

	snprintf(path.text + used, sizeof(path.text) - used, "/%s/%s", name, last);
	return path;
}

static void
put_config_space(const struct path *function, unsigned int id)
{
	struct path path = prepare(function, "config");
	uint8_t space[PCI_CFG_SPACE_SIZE] = {
		[PCI_VENDOR_ID] = VENDOR_MELLANOX & 0xff,
		[PCI_VENDOR_ID + 1] = VENDOR_MELLANOX >> 8,
		[PCI_DEVICE_ID] = id,
		[PCI_DEVICE_ID + 1] = id >> 8,
		[PCI_STATUS] = PCI_STATUS_CAP_LIST,
		[PCI_CAPABILITY_LIST] = EXPRESS_CAPABILITY,
		[EXPRESS_CAPABILITY] = PCI_CAP_ID_EXP,
		[EXPRESS_CAPABILITY + PCI_EXP_DEVCTL + 1] = PCI_EXP_DEVCTL_READRQ_4096B >> 8,
	};
	FILE *file = fopen(path.text, "we");

	if (file == NULL || fwrite(space, sizeof(space), 1, file) != 1 || fclose(file) != 0)
		fail(EXIT_SETUP, "cannot write %s: %s", path.text, strerror(errno));
}

static void
put_pci_link(const struct path *function, bool virtual)
{
	const char *speed =
		shared->config.profile == PROFILE_CX6 ? "16.0 GT/s PCIe" : "8.0 GT/s PCIe";

	put(function, "max_link_speed", "%s", speed);
	put(function, "max_link_width", "16");
	/* A virtual function has no link of its own. */
	put(function, "current_link_speed", "%s", virtual ? "Unknown" : speed);
	put(function, "current_link_width", virtual ? "0" : "16");
}

static void
add_function(unsigned int number, const struct path *function)
{
	const struct port *port = &shared->ports[number];
	bool virtual = shared->config.function != PHYSICAL_FUNCTION;
	unsigned int id = port->kind == PORT_FOREIGN ? DEVICE_CONNECTX3_PRO : nic_device_id();
	unsigned int class =
		port->kind == PORT_INFINIBAND ? PCI_CLASS_INFINIBAND : PCI_CLASS_ETHERNET;
	struct path driver = below("bus/pci/drivers/%s_core", device_family(number));
	struct path bus = below("bus/pci/devices");
	struct path subsystem = below("bus/pci");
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
	    device_family(number), class, VENDOR_MELLANOX, id, number);
	prepare(&driver, "");
	put_link(function, "driver", &driver);
	put_link(function, "subsystem", &subsystem);
	put_config_space(function, id);
	put_pci_link(function, virtual);
	/* A guest does not see the physical function. */
	if (virtual && shared->config.host == HOST_PF) {
		struct path parent = below(PARENT_FUNCTION);

		put(&parent, "vendor", "0x%04x", VENDOR_MELLANOX);
		put_link(function, "physfn", &parent);
	}
	put_link(&bus, strrchr(function->text, '/') + 1, function);
}

static void
add_sub_function(unsigned int number)
{
	struct path device = parent_of(number);
	struct path bus = below("bus/auxiliary");
	struct path devices = below("bus/auxiliary/devices");

	put(&device, "sfnum", "%u", number);
	put(&device, "uevent", "DRIVER=mlx5_core.sf\nMODALIAS=auxiliary:mlx5_core.sf");
	put_link(&device, "subsystem", &bus);
	put_link(&devices, strrchr(device.text, '/') + 1, &device);
}

static void
add_interface(unsigned int number, const char *name)
{
	const struct port *port = &shared->ports[number];
	struct path parent = parent_of(number);
	struct path interface = within(&parent, "net", name);
	struct path class = below("class/net");

	put(&interface, "dev_port", "0");
	put(&interface, "dev_id", "0x0");
	put(&interface, "ifindex", "%d", port->interface.index);
	if (port->representor > 0)
		put(&interface, "phys_port_name", "pf%uvf%u", port->device, port->representor - 1);
	else if (shared->config.function == PHYSICAL_FUNCTION && !is_sub_function())
		put(&interface, "phys_port_name", "p%u", number);
	if (shared->config.host == HOST_SWITCHDEV)
		put(&interface, "phys_switch_id", "00af00feff000002");
	put_link(&interface, "device", &parent);
	put_link(&class, name, &interface);
	if (is_bonded(number)) {
		struct path bond = below(BOND_DIRECTORY);
		char lower[sizeof("lower_") + IF_NAMESIZE];

		snprintf(lower, sizeof(lower), "lower_%s", name);
		put_link(&bond, lower, &interface);
		put_link(&interface, "master", &bond);
	}
}

static void
remove_interface(unsigned int number, const char *name)
{
	struct path parent = parent_of(number);

	unlink(below(BOND_DIRECTORY "/lower_%s", name).text);
	unlink(below("class/net/%s", name).text);
	remove_tree(within(&parent, "net", name).text);
}

static void
add_verbs_port(unsigned int number, const struct path *device, unsigned int verbs_port)
{
	const struct port *port = &shared->ports[number];
	struct name name;

	snprintf(name.text, sizeof(name.text), "%u", verbs_port);

	struct path directory = within(device, "ports", name.text);

	put(&directory, "link_layer", port->kind == PORT_INFINIBAND ? "InfiniBand" : "Ethernet");
	put(&directory, "gids/0", "fe80:0000:0000:0000:0000:00ff:fe00:af%02x", number);
	put(&directory, "gid_attrs/types/0", "IB/RoCE v1");
	put(&directory, "pkeys/0", "0xffff");
	/* In switchdev mode the counters are the device's, and not any port's. */
	if (shared->config.hw_counters)
		put(shared->config.host == HOST_SWITCHDEV ? device : &directory,
		    "hw_counters/out_of_buffer", "%" PRIu64,
		    verbs_port == 1 ? port->counters.rx_out_of_buffer : 0);
}

static void
add_verbs_device(unsigned int number)
{
	const uint16_t *firmware = nic_profile()->firmware;
	struct name name = device_name(number);
	struct name node_name = interface_name("uverbs", number);
	struct path parent = parent_of(number);
	struct path device = within(&parent, "infiniband", name.text);
	struct path node = within(&parent, "infiniband_verbs", node_name.text);
	struct path class = below("class/infiniband");
	struct path node_class = below("class/infiniband_verbs");

	put(&device, "node_type", "1: CA");
	put(&device, "node_guid", "0200:00ff:fe00:af%02x", number);
	put(&device, "board_id", "%s", nic_profile()->board);
	put(&device, "fw_ver", "%u.%u.%04u", firmware[0], firmware[1], firmware[2]);
	for (unsigned int i = device_port_count(number); i > 0; i--)
		add_verbs_port(number, &device, i);
	put_link(&device, "device", &parent);
	put_link(&class, name.text, &device);

	put(&node, "ibdev", "%s", name.text);
	put(&node, "dev", "%u:%u", UVERBS_MAJOR, UVERBS_FIRST_MINOR + number);
	put(&node, "abi_version", "%d",
	    shared->ports[number].kind == PORT_FOREIGN ? MLX4_IB_UVERBS_ABI_VERSION
						       : MLX5_IB_UVERBS_ABI_VERSION);
	put_link(&node, "device", &parent);
	put_link(&node_class, node_name.text, &node);
}

static void
add_bond(void)
{
	struct path bond = below(BOND_DIRECTORY);
	struct path class = below("class/net");

	put(&bond, "bonding/mode", "802.3ad 4");
	put(&bond, "bonding/slaves", "sim0 sim1");
	put_link(&class, BOND_NAME, &bond);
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
	if (shared->config.host == HOST_BOND)
		add_bond();
}

void
sysfs_add_port(unsigned int number)
{
	struct path function = function_of(number);

	if (shared->ports[number].representor == 0)
		add_function(number, &function);
	if (is_sub_function())
		add_sub_function(number);
	add_interface(number, shared->ports[number].interface.name);
	if (is_device(number))
		add_verbs_device(number);
}

void
sysfs_remove_port(unsigned int number)
{
	remove_interface(number, shared->ports[number].interface.name);
	unlink(below("class/infiniband_verbs/uverbs%u", number).text);
	if (is_device(number))
		unlink(below("class/infiniband/%s", device_name(number).text).text);
	unlink(below("bus/auxiliary/devices/" SUB_FUNCTION, number + FIRST_SUB_FUNCTION).text);
	unlink(below("bus/pci/devices/" PCI_ADDRESS_FORMAT, number).text);
	remove_tree(below(FUNCTION_DIRECTORY, number).text);
}

void
sysfs_rename_interface(unsigned int number, const char *from, const char *to)
{
	remove_interface(number, from);
	add_interface(number, to);
}
