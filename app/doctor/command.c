/* SPDX-License-Identifier: BSD-3-Clause */

#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void
execute(const char *const command[], int output)
{
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	setenv("LC_ALL", "C", 1);
	execvp(command[0], (char *const *)command);
	dprintf(STDERR_FILENO, "cannot run %s: %s\n", command[0], strerror(errno));
	_exit(EXIT_FAILURE);
}

bool
command_output(const char *const command[], char **output)
{
	int ends[2] = {-1, -1}, status = -1;
	pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
	size_t size = 0;
	FILE *stream;

	if (child == 0)
		execute(command, ends[1]);
	close(ends[1]);
	stream = fdopen(ends[0], "r");
	*output = NULL;
	if (stream == NULL || getdelim(output, &size, '\0', stream) < 0) {
		free(*output);
		*output = strdup("");
	}
	if (stream != NULL)
		fclose(stream);
	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}
