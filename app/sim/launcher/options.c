/* SPDX-License-Identifier: BSD-3-Clause */

#include "options.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include <linux/capability.h>

#include "util.h"

#define MAX_DELAY 1000000
#define MAX_EMPTY_VPORTS 1024
#define MAX_RUN 65535
#define MAX_NUMA_NODE 1023

#define QUIRK_NAME(id, name, help) name,
#define QUIRK_HELP(id, name, help) printf("  %-23s %s\n", name, help);

static const char usage[] =
	"Usage: rdmapmd-sim [OPTION]... -- COMMAND [ARGUMENT]...\n"
	"       rdmapmd-sim --inject FAULT     (from within COMMAND)\n"
	"Run COMMAND against modelled mlx5 NICs, in a network namespace of its own.\n"
	"Port N is mlx5_N, 0000:af:00.N and simN; the far end of its cable is wireN.\n"
	"\n"
	"  --ports N               0 to 8 (default 2)\n"
	"  --nic cx4|cx5|cx6|cx7   the NIC (default cx5)\n"
	"                          cx4: 18 bytes inline; no eMPW, striding, pacing, tunnels or "
	"edits\n"
	"                          cx6: a 1 GHz clock, not 156.25 MHz. cx7: also timed sending\n"
	"  --cable A:B             join two ports, instead of giving them wires\n"
	"  --mtu N                 the ports' MTU at the start (default 1500)\n"
	"  --report FILE           write counters, violations and the formats used, as JSON\n"
	"  --uverbs ioctl|write    the kernel's interface (default $RDMAPMD_SIM_UVERBS, or ioctl)\n"
	"                          write: fixed doorbell pages, no counters, no matcher rules\n"
	"  --stepped               start with the NIC stepped by the program\n"
	"  --lossless              frames from wireN wait for receive buffers\n"
	"  --delay READ:COMPLETE   delay buffer reads and completions by up to so many steps\n"
	"  --compression MIN:MAX   the length of compressed runs (default 1:64)\n"
	"  --seed N                for delays and run lengths\n"
	"\n"
	"  --kernel VERSION        run under that Debian kernel (or default), in QEMU\n"
	"  --host KIND             pf (default), trusted-vf, untrusted-vf, switchdev, bond, sf,\n"
	"                          dual-port\n"
	"  --representors N        for each port in switchdev mode (default 2)\n"
	"  --empty-vports N        verbs ports of VFs that are not enabled, before the uplink\n"
	"  --quirk LIST            see below\n"
	"  --vf trusted|untrusted  the ports are virtual functions, on their host\n"
	"  --numa-node N           the ports' NUMA node, or -1 (default 0)\n"
	"  --no-hw-counters        leave hw_counters out of sysfs\n"
	"  --infiniband PORT       its link layer is InfiniBand\n"
	"  --foreign PORT          it is an RDMA device of another family, mlx4_N\n"
	"  --no-permission PORT    its device node may not be opened\n"
	"  --no-device-node PORT   its device node is missing\n"
	"  --drop-caps LIST        run without these: net_raw, ipc_lock, net_admin\n"
	"  --only-caps LIST        run with no capability but these (or none)\n"
	"  --memlock SIZE          the locked-memory limit: 0, 64k, 8M, 2G, unlimited\n"
	"\n"
	"  --fault FAULT           KIND[,port=N][,after=N][,at=MS][,syndrome=N][,errno=N]\n"
	"                          KIND: tx-error rx-error corrupt command link-down link-up\n"
	"                                stall resume fatal remove restore\n"
	"                          after: the good packets or commands that come first\n"
	"\n"
	"The exit status is COMMAND's, or 70 if the model saw a violation, 64 for bad\n"
	"usage and 71 if the model cannot be set up.\n";

enum option_id {
	PORTS = 256,
	NIC,
	CABLE,
	MTU,
	REPORT,
	UVERBS,
	STEPPED,
	LOSSLESS,
	DELAY,
	COMPRESSION,
	SEED,
	VF,
	HOST,
	REPRESENTORS,
	EMPTY_VPORTS,
	QUIRK,
	KERNEL,
	NUMA_NODE,
	NO_HW_COUNTERS,
	INFINIBAND,
	FOREIGN,
	NO_PERMISSION,
	NO_DEVICE_NODE,
	DROP_CAPS,
	ONLY_CAPS,
	MEMLOCK,
	FAULT,
	INJECT,
};

static const struct option long_options[] = {
	{"ports", required_argument, NULL, PORTS},
	{"nic", required_argument, NULL, NIC},
	{"cable", required_argument, NULL, CABLE},
	{"mtu", required_argument, NULL, MTU},
	{"report", required_argument, NULL, REPORT},
	{"uverbs", required_argument, NULL, UVERBS},
	{"stepped", no_argument, NULL, STEPPED},
	{"lossless", no_argument, NULL, LOSSLESS},
	{"delay", required_argument, NULL, DELAY},
	{"compression", required_argument, NULL, COMPRESSION},
	{"seed", required_argument, NULL, SEED},
	{"vf", required_argument, NULL, VF},
	{"host", required_argument, NULL, HOST},
	{"representors", required_argument, NULL, REPRESENTORS},
	{"empty-vports", required_argument, NULL, EMPTY_VPORTS},
	{"quirk", required_argument, NULL, QUIRK},
	{"kernel", required_argument, NULL, KERNEL},
	{"numa-node", required_argument, NULL, NUMA_NODE},
	{"no-hw-counters", no_argument, NULL, NO_HW_COUNTERS},
	{"infiniband", required_argument, NULL, INFINIBAND},
	{"foreign", required_argument, NULL, FOREIGN},
	{"no-permission", required_argument, NULL, NO_PERMISSION},
	{"no-device-node", required_argument, NULL, NO_DEVICE_NODE},
	{"drop-caps", required_argument, NULL, DROP_CAPS},
	{"only-caps", required_argument, NULL, ONLY_CAPS},
	{"memlock", required_argument, NULL, MEMLOCK},
	{"fault", required_argument, NULL, FAULT},
	{"inject", required_argument, NULL, INJECT},
	{"help", no_argument, NULL, 'h'},
	{"version", no_argument, NULL, 'V'},
	{0},
};

static void
print_help(void)
{
	fputs(usage, stdout);
	puts("\nQuirks in which real hosts differ:");
	HOST_QUIRKS(QUIRK_HELP)
	puts("\nQuirks that each break an assumption that no other program witnesses:");
	BREAKING_QUIRKS(QUIRK_HELP)
}

static void
parse_pair(const char *what, char *text, unsigned int max, unsigned int *first,
	   unsigned int *second)
{
	char *colon = strchr(text, ':');

	if (colon == NULL)
		fail(EXIT_USAGE, "%s takes two numbers and a colon, as in 0:1, not \"%s\"", what,
		     text);
	*colon = '\0';
	*first = parse_number(what, text, max);
	*second = parse_number(what, colon + 1, max);
	*colon = ':';
}

static void
parse_cable(struct options *options, char *text)
{
	unsigned int a;
	unsigned int b;

	parse_pair("--cable", text, MAX_PORTS - 1, &a, &b);
	if (options->ports[a].peer >= 0 || options->ports[b].peer >= 0)
		fail(EXIT_USAGE, "--cable %s: a port takes only one cable", text);
	options->ports[a].peer = (int)b;
	options->ports[b].peer = (int)a;
}

static uint64_t
parse_capabilities(char *list)
{
	static const char *const names[] = {"net_raw", "ipc_lock", "net_admin", "none", NULL};
	static const uint64_t bits[] = {1 << CAP_NET_RAW, 1 << CAP_IPC_LOCK, 1 << CAP_NET_ADMIN, 0};
	uint64_t set = 0;

	for (char *name; (name = strsep(&list, ",")) != NULL;) {
		if (strncasecmp(name, "cap_", 4) == 0)
			name += 4;
		set |= bits[parse_choice("a capability", name, names)];
	}
	return set;
}

static uint64_t
parse_size(char *text)
{
	static const char units[] = "kKmMgG";
	size_t length = strlen(text);
	const char *unit = length > 1 ? strchr(units, text[length - 1]) : NULL;
	unsigned int shift = unit ? 10 * ((unit - units) / 2 + 1) : 0;

	if (strcmp(text, "unlimited") == 0)
		return UINT64_MAX;
	if (unit != NULL)
		text[length - 1] = '\0';
	return parse_number("--memlock", text, UINT64_MAX >> shift) << shift;
}

static bool
parse_uverbs(const char *what, const char *text)
{
	return parse_choice(what, text, (const char *const[]){"write", "ioctl", NULL});
}

static unsigned int
parse_nic(const char *text)
{
	const char *names[PROFILE_COUNT + 1] = {NULL};

	for (unsigned int i = 0; i < PROFILE_COUNT; i++)
		names[i] = profiles[i].name;
	return parse_choice("--nic", text, names);
}

static unsigned int
parse_port(const char *text)
{
	return parse_number("a port", text, MAX_PORTS - 1);
}

static void
parse_host(struct config *config, const char *text)
{
	static const char *const names[] = {"pf",   "trusted-vf", "untrusted-vf", "switchdev",
					    "bond", "sf",	  "dual-port",	  NULL};

	config->host = parse_choice("--host", text, names);
	if (config->host == HOST_TRUSTED_VF || config->host == HOST_UNTRUSTED_VF)
		config->function = config->host == HOST_TRUSTED_VF ? TRUSTED_VF : UNTRUSTED_VF;
}

static uint64_t
parse_quirks(char *list)
{
	static const char *const names[] = {QUIRKS(QUIRK_NAME) NULL};
	uint64_t set = 0;

	for (char *name; (name = strsep(&list, ",")) != NULL;)
		set |= UINT64_C(1) << parse_choice("--quirk", name, names);
	return set;
}

static bool
apply_nic_option(struct config *config, int id, char *text)
{
	switch (id) {
	case PORTS:
		config->port_count = parse_number("--ports", text, MAX_PORTS);
		return true;
	case NIC:
		config->profile = parse_nic(text);
		return true;
	case UVERBS:
		config->ioctl_interface = parse_uverbs("--uverbs", text);
		return true;
	case STEPPED:
		config->stepped = true;
		return true;
	case LOSSLESS:
		config->lossless = true;
		return true;
	case DELAY:
		parse_pair("--delay", text, MAX_DELAY, &config->max_read_delay,
			   &config->max_completion_delay);
		return true;
	case COMPRESSION:
		parse_pair("--compression", text, MAX_RUN, &config->min_run, &config->max_run);
		return true;
	case SEED:
		config->seed = parse_number("--seed", text, UINT64_MAX);
		return true;
	case VF:
		config->function =
			TRUSTED_VF +
			parse_choice("--vf", text,
				     (const char *const[]){"trusted", "untrusted", NULL});
		return true;
	case HOST:
		parse_host(config, text);
		return true;
	case REPRESENTORS:
		config->representors = parse_number("--representors", text, MAX_PORTS - 1);
		return true;
	case EMPTY_VPORTS:
		config->empty_vports = parse_number("--empty-vports", text, MAX_EMPTY_VPORTS);
		return true;
	case QUIRK:
		config->quirks |= parse_quirks(text);
		return true;
	case NO_HW_COUNTERS:
		config->hw_counters = false;
		return true;
	default:
		return false;
	}
}

static bool
apply_port_option(struct options *options, int id, char *text)
{
	switch (id) {
	case CABLE:
		parse_cable(options, text);
		return true;
	case MTU:
		options->mtu = parse_number("--mtu", text, PORT_MAX_MTU);
		return true;
	case NUMA_NODE:
		options->numa_node =
			strcmp(text, "-1") == 0
				? -1
				: (int)parse_number("--numa-node", text, MAX_NUMA_NODE);
		return true;
	case INFINIBAND:
	case FOREIGN:
		options->ports[parse_port(text)].kind =
			id == FOREIGN ? PORT_FOREIGN : PORT_INFINIBAND;
		return true;
	case NO_PERMISSION:
	case NO_DEVICE_NODE:
		options->ports[parse_port(text)].node_error = id == NO_PERMISSION ? EACCES : ENOENT;
		return true;
	default:
		return false;
	}
}

static void
apply_run_option(struct options *options, int id, char *text)
{
	switch (id) {
	case KERNEL:
		options->kernel = text;
		break;
	case REPORT:
		options->report = text;
		break;
	case DROP_CAPS:
		options->dropped_capabilities |= parse_capabilities(text);
		break;
	case ONLY_CAPS:
		options->dropped_capabilities |= ~parse_capabilities(text);
		break;
	case MEMLOCK:
		options->has_memlock = true;
		options->memlock = parse_size(text);
		break;
	case FAULT:
	case INJECT:
		if (options->fault_count == MAX_FAULTS)
			fail(EXIT_USAGE, "at most %d faults can be given", MAX_FAULTS);
		options->inject |= id == INJECT;
		fault_parse(&options->faults[options->fault_count++], text);
		break;
	case 'h':
		print_help();
		exit(EXIT_SUCCESS);
	case 'V':
		puts("rdmapmd-sim " SIM_VERSION);
		exit(EXIT_SUCCESS);
	default:
		fail(EXIT_USAGE, "see rdmapmd-sim --help");
	}
}

/* Returns the number of ports, representors included. */
static unsigned int
check_host(const struct options *options)
{
	const struct config *config = &options->config;
	bool switchdev = config->host == HOST_SWITCHDEV;
	bool in_guest = config->host == HOST_TRUSTED_VF || config->host == HOST_UNTRUSTED_VF;
	unsigned int ports = config->port_count * (switchdev ? 1 + config->representors : 1);

	if ((config->host == HOST_BOND || config->host == HOST_DUAL_PORT) && ports < 2)
		fail(EXIT_USAGE, "--host bond and --host dual-port need two ports; raise --ports");
	if (ports > MAX_PORTS)
		fail(EXIT_USAGE,
		     "ports and representors are %u, and at most %d fit; lower --ports or "
		     "--representors",
		     ports, MAX_PORTS);
	if (config->function != PHYSICAL_FUNCTION && config->host != HOST_PF && !in_guest)
		fail(EXIT_USAGE, "a virtual function cannot be that kind of host; drop --vf");
	return ports;
}

static void
check(const struct options *options)
{
	const struct config *config = &options->config;
	unsigned int ports = check_host(options);

	if (options->command[0] == NULL)
		fail(EXIT_USAGE, "no command to run; try: rdmapmd-sim -- ibv_devinfo");
	if (options->mtu < ETH_MIN_MTU)
		fail(EXIT_USAGE, "--mtu must be at least %d", ETH_MIN_MTU);
	if (config->min_run < 1 || config->min_run > config->max_run)
		fail(EXIT_USAGE, "--compression MIN:MAX needs 1 <= MIN <= MAX");
	for (unsigned int i = config->port_count; i < MAX_PORTS; i++)
		if (options->ports[i].peer >= 0 || options->ports[i].kind != PORT_ETHERNET ||
		    options->ports[i].node_error != 0)
			fail(EXIT_USAGE, "there is no port %u; raise --ports", i);
	for (unsigned int i = 0; i < options->fault_count; i++)
		fault_check(&options->faults[i], ports);
}

void
options_parse(struct options *options, int argc, char **argv)
{
	const char *uverbs = getenv("RDMAPMD_SIM_UVERBS");

	*options = (struct options){
		.config = {.port_count = 2,
			   .profile = PROFILE_CX5,
			   .hw_counters = true,
			   .representors = 2,
			   .min_run = 1,
			   .max_run = 64},
		.mtu = ETH_DATA_LEN,
	};
	options->config.ioctl_interface =
		uverbs == NULL || uverbs[0] == '\0' || parse_uverbs("RDMAPMD_SIM_UVERBS", uverbs);
	for (unsigned int i = 0; i < MAX_PORTS; i++)
		options->ports[i].peer = -1;

	for (int id; (id = getopt_long(argc, argv, "+hV", long_options, NULL)) != -1;)
		if (!apply_nic_option(&options->config, id, optarg) &&
		    !apply_port_option(options, id, optarg))
			apply_run_option(options, id, optarg);
	options->command = &argv[optind];
	if (!options->inject)
		check(options);
	else if (options->command[0] != NULL)
		fail(EXIT_USAGE,
		     "--inject takes no command; to start one with a fault, use --fault");
}
