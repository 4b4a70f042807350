/* SPDX-License-Identifier: BSD-3-Clause */

/* Makes one change while frames arrive and leave, and holds what becomes of them to the meaning. */
#ifndef OFFER_H
#define OFFER_H

#include "story.h"

#define MAX_PROBES 40
#define FROM_THE_WIRE PORTS
/* Past so many commands, which takes hundreds of VLANs, those of a change are only sampled. */
#define THOROUGH 256

struct probe {
	uint16_t sample;
	uint8_t sender; /* A port, or FROM_THE_WIRE. */
	uint8_t queue;
};

struct attempt {
	const struct scene *before, *after;
	const struct change *change;
	unsigned int probe_count;
	struct probe probes[MAX_PROBES];
	int failing; /* The verbs command that is made to fail, from 0, or -1. */
};

struct outcome {
	int error;
	bool struck; /* The change came as far as the failing command. */
	unsigned int commands;
	unsigned long frames;
	struct probe culprit;
	char why[256];	  /* The driver's reason for the error. */
	char fault[2048]; /* Empty if all is well. */
};

/* Starts a second process, and EAL in both. Only the first returns. */
void offer_init(void);
/* These surround a test. */
void offer_begin(void);
void offer_end(void);

void judge_probe_in(const struct scene *scene, const struct probe *probe, struct verdict *verdict);
void attempt_change(const struct attempt *attempt, struct outcome *outcome);
/* See `crowded` in struct world. */
void open_crowd(void);
/* Closes every port of both processes. Returns how many verbs objects are left. */
unsigned int close_everything(void);

#endif
