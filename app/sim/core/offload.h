/* SPDX-License-Identifier: BSD-3-Clause */

/* Checksums and TCP segmentation on the way out. */
#ifndef SIM_OFFLOAD_H
#define SIM_OFFLOAD_H

#include "descriptor.h"

void offload_checksums(uint8_t *frame, uint32_t length, const struct offloads *offloads);

typedef void frame_emitter(void *queue, uint8_t *frame, uint32_t length);

/* Emits each segment, overwriting the frame. Returns NULL, or why it cannot be segmented. */
const char *offload_segment(void *queue, uint8_t *frame, uint32_t length,
			    const struct descriptor *descriptor, frame_emitter *emit);

#endif
