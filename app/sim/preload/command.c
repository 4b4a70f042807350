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
	if (context->imported &&
	    (strncmp(name, "create_", strlen("create_")) == 0 || strcmp(name, "reg_mr") == 0)) {
		remark("%s on a context that another process opened is not modelled", name);
		return -EOPNOTSUPP;
	}
	if (context_alive(context))
		return -control_admit_command(context->object.port, teardown);
	context->object.port->counters.commands++;
	return -EIO;
}
