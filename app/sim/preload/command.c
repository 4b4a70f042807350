/* SPDX-License-Identifier: BSD-3-Clause */

#include "command.h"

#include <stdio.h>

int
command_admit(struct context *context, const char *name, bool teardown)
{
	char record[sizeof(shared->used.entries[0].name)];

	context->object.port->counters.commands++;
	snprintf(record, sizeof(record), "command.%s", name);
	++*tally(&shared->used, record);
	if (!context_alive(context))
		return -EIO;
	if (!(teardown && shared->spare_teardown) && countdown_strikes(&shared->fail_command))
		return -shared->fail_command.value;
	return 0;
}
