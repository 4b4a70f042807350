/* SPDX-License-Identifier: BSD-3-Clause */

/* Commits one violation, and exits with 0 as if nothing had happened. */

#include <unistd.h>

#include "rig.h"

int
main(void)
{
	rig_setup(NULL);

	struct sender sender = make_sender(&nic, 16);

	post_buffer(&sender, nic.memory, 0, nic.mr->lkey);
	ring_and_run(&sender);
	_exit(0);
}
