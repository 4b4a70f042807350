/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks that hold for the whole process, whichever port it uses. */

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <rte_version.h>

#include "doctor.h"
#include "os/privilege.h"

/* Below this, the pools and rings of even a small application do not fit. */
#define SMALLEST_USEFUL_LIMIT (UINT64_C(64) << 20)

const struct remedy net_raw_remedy = {
	"Run as root, or grant it: setcap cap_net_raw,cap_ipc_lock+ep PROGRAM",
	"--cap-add NET_RAW, without rootless mode or user-namespace remapping",
	"Add NET_RAW to securityContext.capabilities.add, and do not set hostUsers: false",
};

const struct remedy memlock_remedy = {
	"Raise the limit (ulimit -l unlimited; LimitMEMLOCK= for systemd) or grant CAP_IPC_LOCK",
	"--ulimit memlock=-1 or --cap-add IPC_LOCK",
	"Add IPC_LOCK to securityContext.capabilities.add",
};

void
library_of(const char *symbol, char path[PATH_MAX])
{
	Dl_info library;

	if (dladdr(dlsym(RTLD_NEXT, symbol), &library) == 0 ||
	    realpath(library.dli_fname, path) == NULL)
		path[0] = '\0';
}

/* libmlx5's version is two numbers of its own and then rdma-core's, as in 1.24.44.0. */
static const char *
rdma_core_in(const char *version)
{
	for (int i = 0; i < 2 && strchr(version, '.') != NULL; i++)
		version = strchr(version, '.') + 1;
	return version;
}

/* These grew struct mlx5dv_flow_action_attr from 16 to 24 bytes (rdma-core commit fdd5dbfb7). */
static bool
has_wide_actions(const char *version)
{
	static const char *const versions[] = {"60.0", "60.1", "61.0", "62.0"};

	for (size_t i = 0; i < RTE_DIM(versions); i++)
		if (strcmp(version, versions[i]) == 0)
			return true;
	return false;
}

static void
check_rdma_core(json_t *host)
{
	static const struct remedy remedy = {"Rebuild rdmapmd, or install a later point release of "
					     "rdma-core and build with that"};
	const char *built = rdma_core_in(LIBMLX5_VERSION), *running = "unknown";
	char path[PATH_MAX], *suffix;

	library_of("mlx5dv_create_flow", path);
	suffix = strstr(basename(path), ".so.1.");
	if (suffix != NULL)
		running = rdma_core_in(suffix + strlen(".so."));
	json_object_set_new(host, "rdma_core", json_text(running));
	if (has_wide_actions(built) == has_wide_actions(running))
		found(host, "rdma-core", STATUS_OK, NULL, "%s; the driver was built with %s",
		      running, built);
	else
		found(host, "rdma-core", STATUS_FAIL, &remedy,
		      "%s, but the driver was built with %s. The flow action structure has another "
		      "size in rdma-core 60.0, 60.1, 61.0 and 62.0 than in all other versions",
		      running, built);
}

/* Point releases keep the ABI. The releases of one year share a library name, but not that. */
static void
check_dpdk(json_t *host)
{
	static const struct remedy remedy = {"Rebuild rdmapmd for this DPDK"};

	if (rte_version_year() != RTE_VER_YEAR || rte_version_month() != RTE_VER_MONTH)
		found(host, "DPDK", STATUS_FAIL, &remedy,
		      "%s, but the driver was built for another DPDK, %d.%02d", rte_version(),
		      RTE_VER_YEAR, RTE_VER_MONTH);
}

json_t *
describe_host(void)
{
	struct utsname system = {0};
	json_t *host;

	uname(&system);
	host = json_pack("{ss ss so s[]}", "rdmapmd", RDMAPMD_VERSION, "dpdk", rte_version(),
			 "kernel", json_sprintf("Linux %s %s", system.release, system.machine),
			 "checks");
	check_dpdk(host);
	check_rdma_core(host);
	return host;
}

static void
check_memlock(json_t *host, bool will_register)
{
	const char *name = "locked memory";
	struct rlimit limit = {0};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY)
		found(host, name, STATUS_OK, NULL, "unlimited");
	else if (rdmapmd_has_capability(CAP_IPC_LOCK))
		found(host, name, STATUS_OK, NULL, "CAP_IPC_LOCK lifts the limit");
	else if (limit.rlim_cur >= SMALLEST_USEFUL_LIMIT || will_register)
		found(host, name, STATUS_WARN, &memlock_remedy,
		      "the limit is %s, and all pools and rings must fit in it",
		      size_text(limit.rlim_cur).text);
	else
		found(host, name, STATUS_FAIL, &memlock_remedy,
		      "the limit is %s, too little for a typical mbuf pool",
		      size_text(limit.rlim_cur).text);
}

static void
check_hugepages(json_t *host)
{
	static const struct remedy remedy = {
		"Reserve some (dpdk-hugepages.py --setup 1G), or give the program --no-huge",
		"Reserve them on the host, then -v /dev/hugepages:/dev/hugepages",
		"Request hugepages-2Mi, and mount an emptyDir with medium: HugePages",
	};
	uint64_t bytes = 0;
	glob_t sizes = {0};
	long long pages;

	glob("/sys/kernel/mm/hugepages/hugepages-*kB", 0, NULL, &sizes);
	for (size_t i = 0; i < sizes.gl_pathc; i++) {
		uint64_t kib = strtoull(strrchr(sizes.gl_pathv[i], '-') + 1, NULL, 10);

		if (rdmapmd_sysfs_read(&pages, "%s/free_hugepages", sizes.gl_pathv[i]) == 0)
			bytes += pages * kib * 1024;
	}
	globfree(&sizes);
	if (bytes != 0)
		found(host, "hugepages", STATUS_OK, NULL, "%s free", size_text(bytes).text);
	else
		found(host, "hugepages", STATUS_WARN, &remedy,
		      "none are free; --no-huge works, but is slower and has no secondary "
		      "processes");
}

void
check_host(json_t *host, bool will_register)
{
	if (rdmapmd_has_capability(CAP_NET_RAW))
		found(host, "CAP_NET_RAW", STATUS_OK, NULL, "held");
	else
		found(host, "CAP_NET_RAW", STATUS_FAIL, &net_raw_remedy,
		      "not held; raw packet queues and steering rules need it");
	check_memlock(host, will_register);
	check_hugepages(host);
}
