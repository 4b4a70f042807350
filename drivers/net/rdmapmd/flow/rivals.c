/* SPDX-License-Identifier: BSD-3-Clause */
#include "rivals.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <rte_cycles.h>

#define PRESENT 0 /* a port's byte; the next ones stand for priorities */
#define PATIENCE_MS 1000

/* Returns the kind of lock: with F_OFD_GETLK, the kind that another port has. */
static int
lock_byte(const struct rdmapmd_port *port, int command, short type, unsigned int byte)
{
	struct flock lock = {.l_type = type,
			     .l_len = 1,
			     .l_start = port->ib_port * (RDMAPMD_LAST_PRIORITY + 1) + byte};

	return fcntl(port->steering.locks, command, &lock) == 0 ? lock.l_type : F_UNLCK;
}

int
rdmapmd_rivals_join(struct rdmapmd_port *port)
{
	port->steering.locks = open(port->device->sysfs, O_RDONLY | O_CLOEXEC);
	if (port->steering.locks < 0)
		return rdmapmd_verbs_failure(port->name, "open the device in sysfs", errno);
	lock_byte(port, F_OFD_SETLK, F_RDLCK, PRESENT);
	return 0;
}

void
rdmapmd_rivals_leave(struct rdmapmd_port *port)
{
	if (port->steering.locks < 0)
		return;
	/* A child of fork() may have the descriptor too. */
	fcntl(port->steering.locks, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
	close(port->steering.locks);
}

bool
rdmapmd_rivals_pause(const struct rdmapmd_port *port)
{
	if (lock_byte(port, F_OFD_GETLK, F_WRLCK, PRESENT) == F_UNLCK)
		return false;
	/* A process that is stopped while it has the lock must not stop this one for good. */
	for (int ms = 0; ms < PATIENCE_MS && flock(port->steering.locks, LOCK_EX | LOCK_NB) != 0;
	     ms++)
		rte_delay_us_sleep(1000);
	return true;
}

void
rdmapmd_rivals_resume(const struct rdmapmd_port *port)
{
	flock(port->steering.locks, LOCK_UN);
}

int
rdmapmd_rivals_reserve_copies(struct rdmapmd_port *port)
{
	/* Those that neither passthru rules nor the copies of ports without a table use. */
	static const uint8_t priorities[] = {11, 10, 8, 7, 5, 4, 2, 1};
	struct rdmapmd_steering *steering = &port->steering;

	if (steering->copy_priority != 0)
		return 0;
	rdmapmd_rivals_pause(port);
	for (size_t i = 0; i < RTE_DIM(priorities) && steering->copy_priority == 0; i++) {
		if (lock_byte(port, F_OFD_GETLK, F_WRLCK, priorities[i]) != F_UNLCK)
			continue;
		lock_byte(port, F_OFD_SETLK, F_RDLCK, priorities[i]);
		steering->copy_priority = priorities[i];
	}
	rdmapmd_rivals_resume(port);
	if (steering->copy_priority != 0)
		return 0;
	steering->tables.why = "eight ports on this interface already have copy=1 or rules for "
			       "copies, which is all that the NIC has room for";
	return PMD_FAIL(ENOSPC, port->name, "%s. Close one.", steering->tables.why);
}
