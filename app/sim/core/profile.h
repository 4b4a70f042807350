/* SPDX-License-Identifier: BSD-3-Clause */

/* What differs between the modelled NICs. */
#ifndef SIM_PROFILE_H
#define SIM_PROFILE_H

#include <stdbool.h>
#include <stdint.h>

struct profile {
	const char *name;
	const char *board;
	uint16_t device_id;
	uint16_t vf_device_id;
	uint16_t firmware[3];
	uint32_t clock_khz;
	uint8_t min_inline;
	bool empw;
	bool striding;
	bool pacing;
	bool tunnels; /* VXLAN and GRE offloads, and the software parser. */
	bool edits;   /* Rules can rewrite headers, and take tunnels off and put them on. */
	bool waits;   /* A send queue can wait for a time. */
};

enum {
	PROFILE_CX4,
	PROFILE_CX5,
	PROFILE_CX6,
	PROFILE_CX7,
	PROFILE_COUNT
};

extern const struct profile profiles[PROFILE_COUNT];

#define VENDOR_MELLANOX 0x15b3
#define MELLANOX_OUI 0x02c9
#define DEVICE_CONNECTX3_PRO 0x1007
#define DEVICE_CONNECTX9 0x1025
#define PORT_SPEED_MBPS 100000
#define PORT_MAX_MTU 9978

#endif
