/* SPDX-License-Identifier: BSD-3-Clause */

/* Tells ThreadSanitizer, if it is present, which addresses are the NIC's. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

__attribute__((weak)) void AnnotateBenignRaceSized(const char *file, int line, uintptr_t address,
						   size_t size, const char *description);

void
tsan_ignore_device_registers(void)
{
	FILE *maps = AnnotateBenignRaceSized != NULL ? fopen("/proc/self/maps", "re") : NULL;
	char line[512], *rest;

	while (maps != NULL && fgets(line, sizeof(line), maps) != NULL) {
		uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, NULL, 16);

		if (strstr(line, "uverbs") != NULL)
			AnnotateBenignRaceSized(__FILE__, __LINE__, start, end - start, "doorbell");
	}
	if (maps != NULL)
		fclose(maps);
}
