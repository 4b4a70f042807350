# SPDX-License-Identifier: BSD-3-Clause

sim_common = files(
        'channel.c',
        'steer.c',
        'topology.c',
)
