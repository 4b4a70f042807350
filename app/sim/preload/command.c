/* SPDX-License-Identifier: BSD-3-Clause */

#include "command.h"

#include <stdio.h>

#include "core/control.h"

int
command_admit(struct context *context, const char *name, bool teardown)
{
	char record[sizeof(shared->used.entries[0].name)];

	snprintf(record, sizeof(record), "command.%s", name);
	++*tally(&shared->used, record);
	if (context_alive(context))
		return -control_admit_command(context->object.port, teardown);
	context->object.port->counters.commands++;
	return -EIO;
}
