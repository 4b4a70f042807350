/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Who uses a port, as far as /proc shows it to this user. An rdmapmd port keeps its folder in
 * sysfs open, DEVICE/ports/N, for a lock. Any user of verbs keeps the device's node open.
 */

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "doctor.h"

/* The name comes first: a look at any other file could hang on its file system. */
static void
note_descriptor(json_t *user, const char *descriptor)
{
	char target[PATH_MAX] = "";
	struct stat status;

	if (readlink(descriptor, target, sizeof(target) - 1) < 0)
		return;
	if (strstr(target, "/infiniband/") != NULL && strstr(target, "/ports/") != NULL)
		json_array_append_new(json_object_get(user, "folders"), json_text(target));
	else if (strstr(target, "uverbs") != NULL && stat(descriptor, &status) == 0 &&
		 S_ISCHR(status.st_mode))
		json_array_append_new(json_object_get(user, "nodes"),
				      json_integer((json_int_t)status.st_rdev));
}

static void
note_process(json_t *users, const char *process)
{
	json_t *user = json_pack("{s[] s[]}", "folders", "nodes");
	glob_t descriptors;
	char command[32];

	rdmapmd_sysfs_find(&descriptors, "%s/fd/*", process);
	for (size_t i = 0; i < descriptors.gl_pathc; i++)
		note_descriptor(user, descriptors.gl_pathv[i]);
	globfree(&descriptors);
	if (json_array_size(json_object_get(user, "folders")) != 0 ||
	    json_array_size(json_object_get(user, "nodes")) != 0) {
		rdmapmd_sysfs_line(command, sizeof(command), "%s/comm", process);
		json_object_set_new(user, "pid", json_integer(strtol(basename(process), NULL, 10)));
		json_object_set_new(user, "command", json_text(command) ?: json_null());
		json_array_append(users, user);
	}
	json_decref(user);
}

json_t *
list_verbs_users(void)
{
	json_t *users = json_array();
	glob_t processes;

	rdmapmd_sysfs_find(&processes, "/proc/[0-9]*");
	for (size_t i = 0; i < processes.gl_pathc; i++)
		note_process(users, processes.gl_pathv[i]);
	globfree(&processes);
	return users;
}

/* A process that has only other ports of the device, through rdmapmd, does not hold this one. */
static void
add_if_holder(json_t *holders, const json_t *user, const char *folder, dev_t node)
{
	const json_t *folders = json_object_get(user, "folders");
	const json_t *nodes = json_object_get(user, "nodes");
	bool this_port = false, some_port = false, device = false;

	for (size_t i = 0; i < json_array_size(folders); i++) {
		const char *held = json_string_value(json_array_get(folders, i));

		this_port |= strcmp(held, folder) == 0;
		some_port |= strncmp(held, folder, basename(folder) - folder) == 0;
	}
	for (size_t i = 0; i < json_array_size(nodes); i++)
		device |= (dev_t)json_integer_value(json_array_get(nodes, i)) == node;
	if (this_port || (device && !some_port))
		json_array_append_new(holders,
				      json_pack("{sO sO sb}", "pid", json_object_get(user, "pid"),
						"command", json_object_get(user, "command"),
						"rdmapmd", this_port));
}

json_t *
list_holders(const json_t *users, const struct rdmapmd_location *port)
{
	json_t *holders = json_array();
	char path[PATH_MAX], folder[PATH_MAX];
	struct stat node = {0};

	snprintf(path, sizeof(path), "%s/ports/%u", port->sysfs, port->port);
	if (realpath(path, folder) == NULL)
		return holders;
	stat(port->node, &node);
	for (size_t i = 0; i < json_array_size(users); i++)
		add_if_holder(holders, json_array_get(users, i), folder, node.st_rdev);
	return holders;
}
