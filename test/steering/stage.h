/* SPDX-License-Identifier: BSD-3-Clause */

/* What offer.c saw of one attempt, for hearing.c to judge. */
#ifndef STAGE_H
#define STAGE_H

#include "offer.h"

#define MAX_MOMENTS 4096
#define MAX_SEEN 8

struct moment {
	unsigned int command;
	bool overflowed;
	struct sightings {
		bool offered;
		unsigned int count;
		struct delivery deliveries[MAX_SEEN];
	} probes[MAX_PROBES];
};

/* Shared by the two processes, which take turns. */
extern struct stage {
	struct scene before, after;
	struct change change;
	struct attempt attempt;
	struct outcome outcome;
	unsigned int objects;
	uint16_t first_moment; /* A frame of an earlier change may lie in a stopped queue. */
	unsigned int moment_count;
	bool returned;
	struct moment moments[MAX_MOMENTS];
} *stage;

static inline const struct scene *
scene_now(void)
{
	return stage->returned && stage->outcome.error == 0 ? &stage->after : &stage->before;
}

/* Adds to the outcome's fault. */
void complain(const char *format, ...) __rte_format_printf(1, 2);
void judge_probe(unsigned int index);

#endif
