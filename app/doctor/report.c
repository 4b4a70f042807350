/* SPDX-License-Identifier: BSD-3-Clause */

#include "report.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "findings.h"
#include "mask.h"
#include "print.h"

#define KERNEL_LINES 60

void
add_kernel_log(json_t *findings)
{
	json_t *lines = json_array();
	char *output, *next;
	bool readable = command_output((const char *const[]){"dmesg", NULL}, &output);

	for (char *line = strtok_r(output, "\n", &next); line; line = strtok_r(NULL, "\n", &next)) {
		if (strstr(line, "mlx5") != NULL || (!readable && line == output))
			json_array_append_new(lines, json_text(line));
		if (json_array_size(lines) > KERNEL_LINES)
			json_array_remove(lines, 0);
	}
	if (json_array_size(lines) == 0)
		json_array_append_new(lines, json_string("There are none."));
	json_object_set_new(findings, "kernel_log", lines);
	free(output);
}

struct tally {
	unsigned int passed, failed, untried;
};

static void
summarize_check(FILE *file, const json_t *check, struct tally *tally)
{
	const json_t *tried = json_object_get(check, "tried");

	tally->passed += json_is_true(tried) && has_status(check, STATUS_OK);
	tally->failed += json_is_true(tried) && has_status(check, STATUS_FAIL);
	tally->untried += json_is_false(tried);
	if (has_status(check, STATUS_FAIL))
		fprintf(file, "- FAIL `%s`%s%s\n", text_of(check, "name"),
			text_of(check, "avoid")[0] != '\0' ? ": avoid " : "",
			text_of(check, "avoid"));
}

/* Lists the failures anywhere below @json. */
static void
summarize(FILE *file, json_t *json, struct tally *tally)
{
	if (json_object_get(json, "status") != NULL)
		summarize_check(file, json, tally);
	for (void *at = json_object_iter(json); at != NULL; at = json_object_iter_next(json, at))
		summarize(file, json_object_iter_value(at), tally);
	for (size_t i = 0; i < json_array_size(json); i++)
		summarize(file, json_array_get(json, i), tally);
}

static void
print_report(FILE *file, json_t *findings, const char *running)
{
	const json_t *port = json_array_get(json_object_get(findings, "ports"), 0);
	struct tally tally = {0};

	fputs("## rdmapmd-doctor report\n\n", file);
	if (text_of(port, "device_id")[0] != '\0')
		fprintf(file, "- NIC %s, firmware %s\n", text_of(port, "device_id"),
			text_of(port, "firmware"));
	summarize(file, findings, &tally);
	fprintf(file, "- Trials: %u passed, %u failed, %u not tried (marked skip)\n", tally.passed,
		tally.failed, tally.untried);
	if (running != NULL)
		fprintf(file, "- Unfinished: the trial `%s` was running\n", running);
	else
		fputs(json_is_true(json_object_get(findings, "ready")) ? "- Ready\n"
								       : "- Not ready\n",
		      file);
	fputs("\n````text\n", file);
	print_findings(file, findings);
	fputs("````\n", file);
}

bool
write_report(FILE *file, const json_t *findings, const char *running)
{
	struct stat status;
	bool regular = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
	json_t *masked;

	/* A pipe or a terminal gets only the last version. */
	if (!regular && running != NULL)
		return true;
	if (regular && fseek(file, 0, SEEK_SET) != 0)
		return false;
	masked = json_deep_copy(findings);
	mask(masked);
	print_report(file, masked, running);
	json_decref(masked);
	if (fflush(file) != 0 || ferror(file))
		return false;
	return !regular || (ftruncate(fileno(file), ftell(file)) == 0 && fsync(fileno(file)) == 0);
}
