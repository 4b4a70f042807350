/* SPDX-License-Identifier: BSD-3-Clause */

/* Loads other builds of the driver beside the one that this program is linked with. */

#include <dlfcn.h>
#include <stdlib.h>

#include <bus_vdev_driver.h>

#include "bench.h"

static struct build {
	const char *path;
	char name[16];
} builds[MAX_SUBJECTS], *loading;

/* Stands in for the bus's function, since each build would register under the same name. */
void
rte_vdev_register(struct rte_vdev_driver *driver)
{
	void (*real)(struct rte_vdev_driver *) = dlsym(RTLD_NEXT, "rte_vdev_register");

	if (loading != NULL)
		driver->driver.name = loading->name;
	real(driver);
}

const char *
build_load(const char *path)
{
	for (unsigned int i = 0; i < RTE_DIM(builds); i++) {
		if (builds[i].path == NULL) {
			loading = &builds[i];
			snprintf(loading->name, sizeof(loading->name), "net_build%u_", i);
			if (dlopen(path, RTLD_NOW) == NULL)
				rte_exit(EXIT_FAILURE, "%s\n", dlerror());
			loading->path = path;
			loading = NULL;
		}
		if (strcmp(builds[i].path, path) == 0)
			return builds[i].name;
	}
	rte_exit(EXIT_FAILURE, "too many builds of the driver\n");
}
