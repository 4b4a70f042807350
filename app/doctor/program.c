/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Would a program load the driver? This follows eal_plugins_init(), in DPDK's
 * eal_common_options.c. The program is only read, never run.
 */

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <rte_string_fns.h>
#include <rte_version.h>

#include "command.h"
#include "doctor.h"

#define CHECK "driver"
#define EAL_LIBRARY "librte_eal.so"
#define DRIVER_LIBRARY "librte_net_rdmapmd.so"
#define DRIVER_SYMBOL "rte_pmd_rdmapmd_register_mempool"

/* Strings that tell what is linked into a file, even a stripped one. */
#define EAL_MARK "Cannot init plugins"
#define PLUGIN_PATH_MARK "DPDK_PLUGIN_PATH="
#define DRIVER_MARK "pmd.net.rdmapmd.op"

/* What a file and its libraries hold. Each path is empty if there is no such file. */
struct linkage {
	bool dynamic; /* it asks for DPDK's shared libraries */
	char shared_eal[PATH_MAX];
	char static_eal[PATH_MAX]; /* the file that EAL is linked into */
	char shared_driver[PATH_MAX];
	char missing[NAME_MAX + 1]; /* a library that the loader does not find */
	char error[128];	    /* why the libraries could not be listed */
};

/* Is the mark in the file? Unless NULL, rest gets the remainder of its string. */
static bool
contains(const char *path, const char *mark, char rest[PATH_MAX])
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *bytes, *at;
	off_t size;

	if (fd < 0)
		return false;
	size = lseek(fd, 0, SEEK_END);
	bytes = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
	close(fd);
	if (bytes == MAP_FAILED)
		return false;
	at = memmem(bytes, size, mark, strlen(mark));
	if (at != NULL && rest != NULL) {
		at += strlen(mark);
		snprintf(rest, PATH_MAX, "%.*s", (int)RTE_MIN(bytes + size - at, PATH_MAX - 1), at);
	}
	munmap(bytes, size);
	return at != NULL;
}

static bool
is_called(const char *path, const char *library)
{
	return strncmp(basename(path), library, strlen(library)) == 0;
}

static void
note_file(struct linkage *linkage, const char *path)
{
	char real[PATH_MAX];

	if (realpath(path, real) == NULL)
		return;
	if (is_called(real, EAL_LIBRARY))
		rte_strscpy(linkage->shared_eal, real, PATH_MAX);
	else if (is_called(real, DRIVER_LIBRARY))
		rte_strscpy(linkage->shared_driver, real, PATH_MAX);
	else if (!linkage->dynamic && linkage->static_eal[0] == '\0' &&
		 contains(real, EAL_MARK, NULL))
		rte_strscpy(linkage->static_eal, real, PATH_MAX);
}

/* A line of ldd is "NAME => PATH (ADDRESS)", "PATH (ADDRESS)" or "NAME => not found". */
static void
note_line(struct linkage *linkage, char *line)
{
	char *arrow = strstr(line, " => "), *address = strrchr(line, '(');

	line += strspn(line, "\t");
	if (address != NULL && address > line) {
		address[-1] = '\0';
		note_file(linkage, arrow != NULL ? arrow + strlen(" => ") : line);
	} else if (arrow != NULL && linkage->missing[0] == '\0') {
		snprintf(linkage->missing, sizeof(linkage->missing), "%.*s", (int)(arrow - line),
			 line);
	}
}

/* The loader ignores LD_LIBRARY_PATH for a program that gains privileges. */
static bool
gains_privileges(const char *path)
{
	struct stat status;

	return getuid() != 0 && stat(path, &status) == 0 &&
	       ((status.st_mode & (S_ISUID | S_ISGID)) != 0 ||
		getxattr(path, "security.capability", NULL, 0) > 0);
}

static void
read_linkage(const char *path, struct linkage *linkage)
{
	const char *const plain[] = {"ldd", path, NULL};
	const char *const secure[] = {"env", "-u", "LD_LIBRARY_PATH", "ldd", path, NULL};
	char *output, *next;

	*linkage = (struct linkage){0};
	if (!command_output(gains_privileges(path) ? secure : plain, &output) &&
	    strstr(output, "not a dynamic executable") == NULL)
		snprintf(linkage->error, sizeof(linkage->error), "%.*s", (int)strcspn(output, "\n"),
			 output);
	linkage->dynamic = strstr(output, EAL_LIBRARY) != NULL;
	note_file(linkage, path);
	for (char *line = strtok_r(output, "\n", &next); line; line = strtok_r(NULL, "\n", &next))
		note_line(linkage, line);
	free(output);
}

/* As "23.0" from librte_eal.so.23.0. Each release of DPDK has a pair of numbers of its own. */
static const char *
abi_of(const char *library)
{
	const char *suffix = strstr(basename(library), ".so.");

	return suffix != NULL ? suffix + strlen(".so.") : "unknown";
}

static void
refuse_release(json_t *subject, const char *eal, const char *driver, const char *abi)
{
	static const struct remedy remedy = {
		"Build rdmapmd for that DPDK: set PKG_CONFIG_PATH to the folder of its libdpdk.pc"};

	found(subject, CHECK, STATUS_FAIL, &remedy,
	      "it uses another DPDK: %s has ABI %s, and %s is built for ABI %s", eal, abi_of(eal),
	      driver, abi);
}

/* Cuts the path down to a folder above it that anyone may write to. False if there is none. */
static bool
find_open_folder(char *path)
{
	struct stat status;

	for (char *slash; (slash = strrchr(path, '/')) != NULL && slash != path;) {
		*slash = '\0';
		if (stat(path, &status) == 0 && (status.st_mode & S_IWOTH))
			return true;
	}
	return false;
}

/* A plug-in names only the major number of the ABI that it needs. */
static void
check_plugin(json_t *subject, const char *eal, const char *plugin)
{
	static const struct remedy close_it = {"chmod o-w that folder, or install DPDK elsewhere"};
	char needed[PATH_MAX], folder[PATH_MAX];

	if (!contains(plugin, EAL_LIBRARY ".", needed))
		found(subject, CHECK, STATUS_FAIL, &(struct remedy){"Install rdmapmd again"},
		      "%s cannot be read, or is damaged", plugin);
	else if (strtol(needed, NULL, 10) != strtol(abi_of(eal), NULL, 10))
		refuse_release(subject, eal, plugin, needed);
	else if (realpath(plugin, folder) != NULL && find_open_folder(folder))
		found(subject, CHECK, STATUS_FAIL, &close_it,
		      "DPDK refuses to load %s, since anyone may write to %s", plugin, folder);
	else
		found(subject, CHECK, STATUS_OK, NULL, "it loads %s by itself", plugin);
}

/* A program that can load the driver, once it is told to, gets the status if_not_installed. */
static void
check_shared(json_t *subject, const struct linkage *linkage, enum status if_not_installed)
{
	char eal[PATH_MAX], driver[PATH_MAX], folder[PATH_MAX] = "", advice[2 * PATH_MAX + 64];
	char plugin[PATH_MAX + sizeof(DRIVER_LIBRARY)];

	library_of("rte_eal_init", eal);
	library_of(DRIVER_SYMBOL, driver);
	contains(linkage->shared_eal, PLUGIN_PATH_MARK, folder);
	snprintf(plugin, sizeof(plugin), "%s/" DRIVER_LIBRARY, folder);
	snprintf(advice, sizeof(advice), "Give EAL -d %s, or copy that file to %s", driver, folder);
	if (linkage->shared_driver[0] != '\0')
		found(subject, CHECK, STATUS_OK, NULL, "it is linked with %s",
		      linkage->shared_driver);
	else if (access(plugin, F_OK) == 0)
		check_plugin(subject, linkage->shared_eal, plugin);
	else if (strcmp(abi_of(linkage->shared_eal), abi_of(eal)) != 0)
		refuse_release(subject, linkage->shared_eal, "this driver", abi_of(eal));
	else
		found(subject, CHECK, if_not_installed, &(struct remedy){advice},
		      "its plug-in directory is %s, and the driver is not there", folder);
}

/* In a checkout, the plug-in for static programs lies beside the driver. */
static void
check_static(json_t *subject, const char *path)
{
	char driver[PATH_MAX], plugin[2 * PATH_MAX], advice[sizeof(plugin) + 256];

	library_of(DRIVER_SYMBOL, driver);
	snprintf(plugin, sizeof(plugin), "%.*s%s", (int)(basename(driver) - driver), driver,
		 basename(STATIC_PLUGIN));
	snprintf(
		advice, sizeof(advice),
		"Relink it with pkg-config --static --libs rdmapmd. If it has this driver's %s and "
		"exports DPDK's symbols, as DPDK's own programs do, you can instead give EAL -d %s",
		rte_version(), access(plugin, F_OK) == 0 ? plugin : STATIC_PLUGIN);
	if (contains(path, DRIVER_MARK, NULL))
		found(subject, CHECK, STATUS_OK, NULL, "it is linked into %s", path);
	else
		found(subject, CHECK, STATUS_FAIL, &(struct remedy){advice},
		      "a static DPDK is linked into %s, so it loads no plug-in by itself, ignores "
		      "RDMAPMD_PORTS, and crashes if given " DRIVER_LIBRARY,
		      path);
}

static void
check_linkage(json_t *subject, const char *path, enum status if_not_installed)
{
	static const struct remedy no_dpdk = {
		"If it loads DPDK later, as VPP does with dpdk_plugin.so, name that library"};
	static const struct remedy no_library = {"Install it, or set LD_LIBRARY_PATH"};
	struct linkage linkage;

	read_linkage(path, &linkage);
	if (linkage.missing[0] != '\0')
		found(subject, CHECK, STATUS_FAIL, &no_library,
		      "it cannot start: %s is not found, and this driver is for %s",
		      linkage.missing, rte_version());
	else if (linkage.shared_eal[0] != '\0')
		check_shared(subject, &linkage, if_not_installed);
	else if (linkage.static_eal[0] != '\0')
		check_static(subject, linkage.static_eal);
	else if (linkage.error[0] != '\0')
		found(subject, CHECK, STATUS_FAIL, &(struct remedy){"Check that ldd works on it"},
		      "cannot list its libraries: %s", linkage.error);
	else
		found(subject, CHECK, STATUS_FAIL, &no_dpdk, "it does not use DPDK");
}

static void
check_file(json_t *programs, const char *path, enum status if_not_installed)
{
	static const struct remedy no_file = {"Give the path of the program's executable file"};
	json_t *subject = json_pack("{so? s[]}", "path", json_text(path), "checks");
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char magic[SELFMAG] = "", real[PATH_MAX];

	if (fd < 0 || read(fd, magic, sizeof(magic)) < 0 || realpath(path, real) == NULL)
		found(subject, CHECK, STATUS_FAIL, &no_file, "cannot read it: %s", strerror(errno));
	else if (memcmp(magic, "#!", 2) == 0)
		found(subject, CHECK, STATUS_FAIL,
		      &(struct remedy){"Name the executable file that it starts"},
		      "it is a script");
	else if (memcmp(magic, ELFMAG, SELFMAG) != 0)
		found(subject, CHECK, STATUS_FAIL, &no_file, "it is not a program");
	else
		check_linkage(subject, real, if_not_installed);
	close(fd);
	json_object_set_new(subject, "ready", json_boolean(!has_failure(subject)));
	json_array_append_new(programs, subject);
}

static bool
find_on_path(const char *name, char path[PATH_MAX])
{
	char *folders = strdupa(getenv("PATH") ?: "");

	for (char *folder; (folder = strsep(&folders, ":")) != NULL;) {
		snprintf(path, PATH_MAX, "%s/%s", folder[0] != '\0' ? folder : ".", name);
		if (access(path, X_OK) == 0)
			return true;
	}
	return false;
}

void
check_program(json_t *programs, const char *name)
{
	char path[PATH_MAX];

	check_file(programs, strchr(name, '/') == NULL && find_on_path(name, path) ? path : name,
		   STATUS_FAIL);
}

/* The testpmd that a user would type, and the one that came with the DPDK of our build. */
void
check_stock_programs(json_t *programs)
{
	static const char own[] = DPDK_BINDIR "/dpdk-testpmd";
	char path[PATH_MAX], typed[PATH_MAX] = "", real[PATH_MAX];

	if (find_on_path(basename(own), path) && realpath(path, typed) != NULL)
		check_file(programs, path, STATUS_WARN);
	if (realpath(own, real) != NULL && strcmp(real, typed) != 0)
		check_file(programs, own, STATUS_WARN);
}
