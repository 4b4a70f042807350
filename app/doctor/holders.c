/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Who uses a port, as far as /proc shows it to this user. An rdmapmd port keeps the port's folder
 * in sysfs open, for a lock. Any user of verbs keeps the device's node open.
 */

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "doctor.h"

enum hold {
	HOLD_NONE,
	HOLD_DEVICE,
	HOLD_OTHER_PORT, /* through rdmapmd, on the same device */
	HOLD_PORT
};

struct marks {
	char folder[PATH_MAX]; /* DEVICE/ports/N */
	dev_t node;
};

static enum hold
hold_by(const char *descriptor, const struct marks *marks)
{
	size_t device_length = basename(marks->folder) - marks->folder;
	char target[PATH_MAX] = "";
	struct stat status;

	if (readlink(descriptor, target, sizeof(target) - 1) < 0)
		return HOLD_NONE;
	if (strncmp(target, marks->folder, device_length) == 0)
		return strcmp(target, marks->folder) == 0 ? HOLD_PORT : HOLD_OTHER_PORT;
	/* The name comes first: a look at any other file could hang on its file system. */
	if (strstr(target, "uverbs") != NULL && stat(descriptor, &status) == 0 &&
	    S_ISCHR(status.st_mode) && status.st_rdev == marks->node)
		return HOLD_DEVICE;
	return HOLD_NONE;
}

static enum hold
hold_of(const char *process, const struct marks *marks)
{
	enum hold most = HOLD_NONE;
	glob_t descriptors;

	rdmapmd_sysfs_find(&descriptors, "%s/fd/*", process);
	for (size_t i = 0; i < descriptors.gl_pathc; i++)
		most = RTE_MAX(most, hold_by(descriptors.gl_pathv[i], marks));
	globfree(&descriptors);
	return most;
}

json_t *
list_holders(const struct rdmapmd_location *port)
{
	json_t *holders = json_array();
	struct marks marks = {0};
	char path[PATH_MAX];
	struct stat status;
	glob_t processes;

	snprintf(path, sizeof(path), "%s/ports/%u", port->sysfs, port->port);
	if (realpath(path, marks.folder) == NULL)
		return holders;
	if (stat(port->node, &status) == 0)
		marks.node = status.st_rdev;
	rdmapmd_sysfs_find(&processes, "/proc/[0-9]*");
	for (size_t i = 0; i < processes.gl_pathc; i++) {
		const char *process = processes.gl_pathv[i];
		json_int_t pid = strtol(basename(process), NULL, 10);
		enum hold hold = pid != getpid() ? hold_of(process, &marks) : HOLD_NONE;
		char command[32];

		if (hold != HOLD_PORT && hold != HOLD_DEVICE)
			continue;
		rdmapmd_sysfs_line(command, sizeof(command), "%s/comm", process);
		json_array_append_new(holders,
				      json_pack("{sI so? sb}", "pid", pid, "command",
						json_text(command), "rdmapmd", hold == HOLD_PORT));
	}
	globfree(&processes);
	return holders;
}
