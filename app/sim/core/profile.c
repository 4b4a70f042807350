/* SPDX-License-Identifier: BSD-3-Clause */

#include "profile.h"

const struct profile profiles[PROFILE_COUNT] = {
	[PROFILE_CX4] =
		{
			.name = "cx4",
			.board = "MODEL_CX4",
			.device_id = 0x1013,
			.vf_device_id = 0x1014,
			.firmware = {12, 28, 2006},
			.clock_khz = 156250,
			.min_inline = 18,
		},
	[PROFILE_CX5] =
		{
			.name = "cx5",
			.board = "MODEL_CX5",
			.device_id = 0x1017,
			.vf_device_id = 0x1018,
			.firmware = {16, 35, 2000},
			.clock_khz = 156250,
			.empw = true,
			.striding = true,
			.pacing = true,
			.tunnels = true,
			.edits = true,
		},
	[PROFILE_CX6] =
		{
			.name = "cx6",
			.board = "MODEL_CX6",
			.device_id = 0x101d,
			.vf_device_id = 0x101e,
			.firmware = {22, 36, 1010},
			.clock_khz = 1000000,
			.empw = true,
			.striding = true,
			.pacing = true,
			.tunnels = true,
			.edits = true,
		},
	[PROFILE_CX7] =
		{
			.name = "cx7",
			.board = "MODEL_CX7",
			.device_id = 0x1021,
			.vf_device_id = 0x101e,
			.firmware = {28, 39, 1002},
			.clock_khz = 1000000,
			.empw = true,
			.striding = true,
			.pacing = true,
			.tunnels = true,
			.edits = true,
			.waits = true,
		},
};
