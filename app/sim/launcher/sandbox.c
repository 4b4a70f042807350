/* SPDX-License-Identifier: BSD-3-Clause */

#include "sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>

#include "util.h"

#define OPEN_DIRECTORIES 16
#define CAPABILITY_BITS 64

static char directory[PATH_MAX / 4];
static char library[PATH_MAX];
static pid_t directory_owner;

static bool
write_setting(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool written = fd >= 0 && write(fd, text, strlen(text)) >= 0;

	if (fd >= 0)
		close(fd);
	return written;
}

static void
enter_user_namespace(void)
{
	char uid_map[32];
	char gid_map[32];

	snprintf(uid_map, sizeof(uid_map), "0 %u 1", geteuid());
	snprintf(gid_map, sizeof(gid_map), "0 %u 1", getegid());
	if (unshare(CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWNS) < 0 ||
	    !write_setting("/proc/self/setgroups", "deny") ||
	    !write_setting("/proc/self/uid_map", uid_map) ||
	    !write_setting("/proc/self/gid_map", gid_map))
		fail(EXIT_SETUP,
		     "cannot create a network namespace: %s.\n"
		     "Run as root, or allow unprivileged user namespaces; a container needs "
		     "--cap-add SYS_ADMIN --cap-add NET_ADMIN.",
		     strerror(errno));
}

/* Only a fresh sysfs shows this namespace's interfaces. The model itself can do without it. */
static void
remount_sysfs(void)
{
	unsigned long flags = MS_NOSUID | MS_NODEV | MS_NOEXEC;

	if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
	    mount("sysfs", "/sys", "sysfs", flags, NULL) < 0)
		mount("sysfs", "/sys", "sysfs", flags | MS_RDONLY, NULL);
}

void
sandbox_enter(void)
{
	snprintf(library, sizeof(library), "%s/" SIM_LIBRARY, find_own_directory(SIM_LIBRARY));
	if (unshare(CLONE_NEWNET | CLONE_NEWNS) < 0)
		enter_user_namespace();
	remount_sysfs();
	/* Keeps new interfaces silent. A kernel without IPv6 has no such setting. */
	write_setting("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
}

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	remove(path);
	return 0;
}

void
remove_tree(const char *path)
{
	nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static void
remove_directory(void)
{
	if (getpid() == directory_owner)
		remove_tree(directory);
}

const char *
sandbox_directory(void)
{
	const char *parent = getenv("TMPDIR");

	if (directory[0] != '\0')
		return directory;
	/* Its path goes into LD_PRELOAD, and into the short names of DPDK's sockets. */
	if (parent == NULL || parent[0] != '/' || strlen(parent) > 32 ||
	    strpbrk(parent, " :") != NULL)
		parent = "/tmp";
	snprintf(directory, sizeof(directory), "%s/rdmapmd-sim.XXXXXX", parent);
	if (mkdtemp(directory) == NULL)
		fail(EXIT_SETUP, "cannot create a directory in %s: %s. Set TMPDIR.", parent,
		     strerror(errno));
	directory_owner = getpid();
	atexit(remove_directory);
	/* A command that gives up root must still be able to read the modelled sysfs. */
	chmod(directory, 0755);
	return directory;
}

/* Returns a path to the library that is fit for LD_PRELOAD, which cannot quote a space. */
static const char *
link_library(void)
{
	static char link[PATH_MAX];

	snprintf(link, sizeof(link), "%s/" SIM_LIBRARY, directory);
	if (symlink(library, link) < 0)
		fail(EXIT_SETUP, "cannot create %s: %s", link, strerror(errno));
	return link;
}

static void
set_environment(const struct options *options, const char *socket_name)
{
	const char *preloaded = getenv("LD_PRELOAD");
	char text[2 * PATH_MAX];

	/* AddressSanitizer refuses to start unless its runtime comes first. */
	snprintf(text, sizeof(text), "%s %s %s", SIM_SANITIZER_RUNTIME, preloaded ? preloaded : "",
		 link_library());
	setenv("LD_PRELOAD", text + strspn(text, " "), 1);
	setenv(ENV_SOCKET, socket_name, 1);
	setenv("SYSFS_PATH", shared->config.sysfs, 1);
	snprintf(text, sizeof(text), "%s/bus/pci/devices", shared->config.sysfs);
	setenv("SYSFS_PCI_DEVICES", text, 1);

	/* DPDK takes root of a user namespace for the real one, and would write to /var/run. */
	snprintf(text, sizeof(text), "%s/run", directory);
	mkdir(text, 0700);
	setenv("RUNTIME_DIRECTORY", text, 0);

	unsetenv(ENV_MEMLOCK);
	if (options->has_memlock) {
		snprintf(text, sizeof(text), "%" PRIu64, options->memlock);
		setenv(ENV_MEMLOCK, text, 1);
	}
}

/* Root regains at exec whatever is in the bounding set or the inheritable one. */
static void
drop_capabilities(uint64_t dropped)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	for (int i = 0; i < CAPABILITY_BITS; i++)
		if ((dropped >> i & 1) && prctl(PR_CAPBSET_READ, i) == 1 &&
		    prctl(PR_CAPBSET_DROP, i) < 0)
			fail(EXIT_SETUP, "cannot drop capability %d: %s", i, strerror(errno));
	syscall(SYS_capget, &header, sets);
	sets[0].inheritable &= ~dropped;
	sets[1].inheritable &= ~dropped >> 32;
	syscall(SYS_capset, &header, sets);
}

pid_t
sandbox_spawn(const struct options *options, const char *socket_name, const sigset_t *mask)
{
	set_environment(options, socket_name);

	pid_t child = fork();

	if (child < 0)
		fail(EXIT_SETUP, "cannot start %s: %s", options->command[0], strerror(errno));
	if (child > 0)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	drop_capabilities(options->dropped_capabilities);
	execvp(options->command[0], options->command);
	fprintf(stderr, "rdmapmd-sim: cannot run %s: %s\n", options->command[0], strerror(errno));
	_exit(EXIT_CANNOT_RUN);
}
