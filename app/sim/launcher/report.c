/* SPDX-License-Identifier: BSD-3-Clause */

#include "report.h"

#include <inttypes.h>

#include "core/shared.h"

/* Every name in the report is the model's own, and needs no escaping. */
static void
write_tallies(FILE *file, const char *key, const struct tallies *tallies)
{
	const char *separator = "";

	fprintf(file, "  \"%s\": {", key);
	for (unsigned int i = 0; i < tallies->count; i++) {
		const struct tally *entry = &tallies->entries[i];

		if (entry->count == 0)
			continue;
		fprintf(file, "%s\n    \"%s\": %" PRIu64, separator, entry->name, entry->count);
		separator = ",";
	}
	fputs("\n  },\n", file);
}

static void
write_port(FILE *file, unsigned int number)
{
	const struct rdmapmd_sim_counters *counters = &shared->ports[number].counters;

	fprintf(file, "%s\n    {\n      \"port\": %u", number > 0 ? "," : "", number);
#define WRITE_COUNTER(name) fprintf(file, ",\n      \"" #name "\": %" PRIu64, counters->name);
	RDMAPMD_SIM_COUNTERS(WRITE_COUNTER)
#undef WRITE_COUNTER
	fputs("\n    }", file);
}

void
report_write(FILE *file, int command_status)
{
	fprintf(file, "{\n  \"nic\": \"%s\",\n", nic_profile()->name);
	fprintf(file, "  \"uverbs\": \"%s\",\n",
		shared->config.ioctl_interface ? "ioctl" : "write");
	fprintf(file, "  \"command_status\": %d,\n", command_status);
	write_tallies(file, "violations", &shared->violations);
	write_tallies(file, "used", &shared->used);
	fputs("  \"ports\": [", file);
	for (unsigned int i = 0; i < shared->config.port_count; i++)
		write_port(file, i);
	fputs("\n  ]\n}\n", file);
}
