/* SPDX-License-Identifier: BSD-3-Clause */

#include "machine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/mailbox.h"
#include "pci/config.h"
#include "sandbox.h"
#include "util.h"

#define MAX_ARGUMENTS 64
#define SHOWN_LOG_BYTES 6000
#define BUS_SHIFT 20

static char *arguments[MAX_ARGUMENTS];
static unsigned int argument_count;
/* QEMU inherits these, and the launcher closes them. */
static int lent[MAX_PROXIES + 4];
static unsigned int lent_count;
static int ram_file;
static int mailbox_file;
static int qtest_socket;

static PRINTF(2, 3) void add(const char *option, const char *format, ...)
{
	va_list values;

	if (option != NULL)
		arguments[argument_count++] = strdup(option);
	va_start(values, format);
	if (vasprintf(&arguments[argument_count++], format, values) < 0)
		abort();
	va_end(values);
}

static void *
share_memory(const char *name, size_t size, int *file)
{
	void *memory = MAP_FAILED;

	*file = lent[lent_count++] = memfd_create(name, 0);
	if (*file >= 0 && ftruncate(*file, (off_t)size) == 0)
		memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);
	if (memory == MAP_FAILED)
		fail(EXIT_SETUP, "cannot create the guest's memory: %s", strerror(errno));
	return memory;
}

/* Returns the launcher's end. */
static int
share_socket(int *other)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
		fail(EXIT_SETUP, "cannot create a socket: %s", strerror(errno));
	fcntl(ends[0], F_SETFD, FD_CLOEXEC);
	*other = lent[lent_count++] = ends[1];
	return ends[0];
}

void
machine_create(struct machine *machine)
{
	qemu_attach(share_memory("guest", (size_t)GUEST_RAM_MIB << 20, &ram_file),
		    share_socket(&qtest_socket));
	machine->mailbox = share_memory("mailbox", MAILBOX_SIZE, &mailbox_file);
}

static void
add_proxy(struct machine *machine, struct function *function, const char *bus, unsigned int devfn)
{
	int other;

	machine->proxies[machine->proxy_count] = (struct proxy){
		share_socket(&other), function, machine->proxy_count < function_count};
	add("-device", "x-pci-proxy-dev,id=function%u,bus=%s,addr=%u.%u,multifunction=on,fd=%d",
	    machine->proxy_count++, bus, devfn / 8, devfn % 8, other);
}

/* An ACPI table that has Linux look for the bus's extended configuration space in RAM. */
static void
add_extended_config(void)
{
	struct {
		uint64_t unused;
		uint64_t base;
		uint16_t segment;
		uint8_t first_bus;
		uint8_t last_bus;
		uint32_t padding;
	} table = {0, EXTENDED_CONFIG - (NIC_BUS << BUS_SHIFT), 0, NIC_BUS, NIC_BUS, 0};
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/mcfg", sandbox_directory());

	FILE *file = fopen(path, "we");

	if (file == NULL || fwrite(&table, sizeof(table), 1, file) != 1 || fclose(file) != 0)
		fail(EXIT_SETUP, "cannot write %s: %s", path, strerror(errno));
	add("-acpitable", "sig=MCFG,data=%s", path);
}

static void
add_devices(struct machine *machine)
{
	static struct function idle_vf;
	static struct function doorbell;
	int bell;

	add("-machine", "pc,memory-backend=ram");
	add("-m", "%d", GUEST_RAM_MIB);
	add("-object", "memory-backend-file,id=ram,size=%dM,share=on,mem-path=/proc/self/fd/%d",
	    GUEST_RAM_MIB, ram_file);
	add("-object", "memory-backend-file,id=mailbox,size=%d,share=on,mem-path=/proc/self/fd/%d",
	    MAILBOX_SIZE, mailbox_file);
	add("-device", "ivshmem-plain,memdev=mailbox,addr=5");
	add("-chardev", "socket,id=interrupts,fd=%d", qtest_socket);
	add("-object", "qtest,id=qtest,chardev=interrupts,log=none");
	machine->bell = share_socket(&bell);
	add("-chardev", "socket,id=bell,fd=%d", bell);
	add("-serial", "chardev:bell");
	/* The first root port only uses up bus numbers. */
	add("-device", "pcie-root-port,chassis=1,addr=7,hotplug=off,bus-reserve=%d", NIC_BUS - 2);
	add("-device", "pcie-root-port,chassis=2,addr=8,hotplug=off,x-speed=8,x-width=16,id=nics");
	config_init_idle_vf(&idle_vf);
	for (unsigned int i = 0; i < shared->config.port_count; i++)
		add_proxy(machine, i < function_count ? &functions[i] : &idle_vf, "nics", i);
	config_init_doorbell(&doorbell);
	add_proxy(machine, &doorbell, "pci.0", 6 * 8);
	if (shared->config.host == HOST_SWITCHDEV)
		add_extended_config();
}

static void
list_ports(FILE *text, const char *key, const struct options *options, int node_error)
{
	fprintf(text, " %s=", key);
	for (unsigned int i = 0; i < function_count; i++)
		if (options->ports[i].node_error == node_error)
			fprintf(text, "%u,", i);
}

static void
add_settings(const struct options *options)
{
	enum host_kind host = shared->config.host;
	size_t size;
	FILE *text = open_memstream(&arguments[argument_count++], &size);

	if (text == NULL)
		abort();
	fprintf(text, "functions=%u mtu=%u node=%d", function_count, options->mtu,
		options->numa_node);
	list_ports(text, "forbidden", options, EACCES);
	list_ports(text, "missing", options, ENOENT);
	if (options->numa_node > 0)
		fprintf(text, " numa=fake=%d", options->numa_node + 1);
	if (host == HOST_SWITCHDEV)
		fprintf(text, " host=switchdev representors=%u memmap=1M$%#x",
			shared->config.representors, EXTENDED_CONFIG);
	else
		fprintf(text, " host=%s", host == HOST_BOND ? "bond" : "plain");
	fclose(text);
}

void
machine_start(struct machine *machine, const struct options *options, const sigset_t *mask)
{
	add(NULL, "%s/guest/start", find_own_directory("guest/agent"));
	add(NULL, "%s", options->kernel);
	add(NULL, "%s", sandbox_directory());
	add_settings(options);
	add_devices(machine);
	machine->qemu = fork();
	if (machine->qemu < 0)
		fail(EXIT_SETUP, "cannot start QEMU: %s", strerror(errno));
	if (machine->qemu == 0) {
		/* A terminal's signals and input are for the command. */
		setsid();
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		sigprocmask(SIG_SETMASK, mask, NULL);
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		dup2(STDERR_FILENO, STDOUT_FILENO);
		execv(arguments[0], arguments);
		fprintf(stderr, "rdmapmd-sim: cannot run %s: %s\n", arguments[0], strerror(errno));
		_exit(EXIT_CANNOT_RUN);
	}
	while (lent_count > 0)
		close(lent[--lent_count]);
}

static void
show_log(const char *name)
{
	char text[SHOWN_LOG_BYTES];

	snprintf(text, sizeof(text), "%s/%s", sandbox_directory(), name);

	FILE *file = fopen(text, "re");

	if (file == NULL)
		return;
	fseek(file, -SHOWN_LOG_BYTES, SEEK_END);
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';

	/* The panic that follows the end of process 1 says nothing more. */
	char *panic = strstr(text, "Attempted to kill init");

	if (panic != NULL)
		memcpy(panic, "\n", 2);
	fputs(text, stderr);
	fclose(file);
}

void
machine_stop(struct machine *machine, bool failed)
{
	int status = 0;

	/* It may still be the script, which has a download to clear away. */
	kill(-machine->qemu, machine->mailbox->started ? SIGKILL : SIGTERM);
	for (unsigned int i = 0; i < machine->proxy_count; i++)
		close(machine->proxies[i].socket);
	waitpid(machine->qemu, &status, 0);
	if (failed) {
		show_log("qemu");
		show_log("console");
		if (WIFSIGNALED(status) && WTERMSIG(status) != SIGTERM &&
		    WTERMSIG(status) != SIGKILL)
			fprintf(stderr, "rdmapmd-sim: QEMU crashed: %s\n",
				strsignal(WTERMSIG(status)));
	}
}
