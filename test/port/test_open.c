/* SPDX-License-Identifier: BSD-3-Clause */

/* Opening a device: how its doorbells are mapped, and that a refusal keeps its errno. */

#include <dlfcn.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include <infiniband/verbs.h>
#include <linux/netlink.h>
#include <rte_dev.h>

#include "harness.h"

#define SETTING "MLX5_SHUT_UP_BF"

/* libmlx5 reads the setting while it opens a device. */
static char setting_at_open[8];

struct ibv_context *
ibv_open_device(struct ibv_device *device)
{
	__typeof__(ibv_open_device) *next = dlvsym(RTLD_NEXT, "ibv_open_device", "IBVERBS_1.1");

	snprintf(setting_at_open, sizeof(setting_at_open), "%s", getenv(SETTING) ?: "unset");
	return next(device);
}

/* Stands in for a security module, or for a shortage at just one step. */
static struct {
	const char *what;
	int error;
} refusal;

static bool
is_refused(const char *what)
{
	if (refusal.what == NULL || strstr(what, refusal.what) == NULL)
		return false;
	errno = refusal.error;
	return true;
}

FILE *
fopen(const char *path, const char *mode)
{
	__typeof__(fopen) *next = dlsym(RTLD_NEXT, "fopen");

	return is_refused(path) ? NULL : next(path, mode);
}

unsigned int
if_nametoindex(const char *name)
{
	__typeof__(if_nametoindex) *next = dlsym(RTLD_NEXT, "if_nametoindex");

	return is_refused("<name>") ? 0 : next(name);
}

int
socket(int domain, int type, int protocol)
{
	__typeof__(socket) *next = dlsym(RTLD_NEXT, "socket");

	if (domain == AF_NETLINK && is_refused(protocol == NETLINK_RDMA ? "<rdma>" : "<route>"))
		return -1;
	return next(domain, type, protocol);
}

static void
assert_opens_with(const char *devargs, const char *setting)
{
	struct port *port = port_open(&(struct port_config){.devargs = devargs});

	assert_string_equal(setting_at_open, setting);
	assert_traffic_flows(port);
	port_close(port);
}

static void
doorbells_are_mapped_as_sq_db_nc_says(void **state __rte_unused)
{
#ifdef RTE_ARCH_ARM64
	assert_opens_with(NULL, "0");
#else
	assert_opens_with(NULL, "1");
#endif
	assert_opens_with("sq_db_nc=0", "0");
	assert_opens_with("sq_db_nc=1", "1");
	assert_opens_with("sq_db_nc=2", "0");
	assert_null(getenv(SETTING));
}

static void
the_application_s_own_setting_is_neither_used_nor_lost(void **state __rte_unused)
{
	setenv(SETTING, "0", 1);
	assert_opens_with("sq_db_nc=1", "1");
	assert_string_equal(getenv(SETTING), "0");
	unsetenv(SETTING);
}

static void
a_second_port_is_told_that_the_first_chose_the_mapping(void **state __rte_unused)
{
	log_echo(false);
	port_probe(&(struct port_config){.devargs = "sq_db_nc=2"});
	port_probe(&(struct port_config){.devargs = "mac=02:09:00:00:00:01"});
	assert_int_equal(log_count("sq_db_nc"), 0);
	port_probe(&(struct port_config){.devargs = "mac=02:09:00:00:00:02,sq_db_nc=1"});
	assert_logged("sq_db_nc stays 2");
}

static void
a_refusal_is_not_reported_as_an_absence(void **state __rte_unused)
{
	static const struct {
		const char *what;
		int error;
		const char *remedy;
	} cases[] = {
		{"/ibdev", EACCES, "read /sys"}, {"/numa_node", EMFILE, "ulimit -n"},
		{"/device", ENOMEM, "memory"},	 {"<name>", EACCES, "interface sim0"},
		{"<rdma>", EMFILE, "ulimit -n"}, {"<route>", EPERM, "netlink"},
	};

	log_echo(false);
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		int result;

		log_clear();
		refusal = (__typeof__(refusal)){cases[i].what, cases[i].error};
		result = rte_eal_hotplug_add("vdev", "net_rdmapmd0", "iface=sim0");
		refusal.what = NULL;
		assert_int_equal(result, -cases[i].error);
		assert_logged(strerror(cases[i].error));
		assert_logged(cases[i].remedy);
	}
}

HARNESS_MAIN(TEST(doorbells_are_mapped_as_sq_db_nc_says),
	     TEST(the_application_s_own_setting_is_neither_used_nor_lost),
	     TEST(a_second_port_is_told_that_the_first_chose_the_mapping),
	     TEST(a_refusal_is_not_reported_as_an_absence))
