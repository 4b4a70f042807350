/* SPDX-License-Identifier: BSD-3-Clause */

#include "profile.h"

const struct profile profiles[PROFILE_COUNT] = {
	[PROFILE_CX4] =
		{
			.name = "cx4",
			.board = "MODEL_CX4",
			.device_id = 0x1013,
			.firmware = {12, 28, 2006},
			.clock_khz = 156250,
			.min_inline = 18,
		},
	[PROFILE_CX5] =
		{
			.name = "cx5",
			.board = "MODEL_CX5",
			.device_id = 0x1017,
			.firmware = {16, 35, 2000},
			.clock_khz = 156250,
			.empw = true,
			.striding = true,
			.pacing = true,
			.tunnels = true,
		},
	[PROFILE_CX6] =
		{
			.name = "cx6",
			.board = "MODEL_CX6",
			.device_id = 0x101d,
			.firmware = {22, 36, 1010},
			.clock_khz = 1000000,
			.empw = true,
			.striding = true,
			.pacing = true,
			.tunnels = true,
		},
};
