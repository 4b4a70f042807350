# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'config.c',
        'device.c',
        'events.c',
        'firmware.c',
        'function.c',
        'memory.c',
        'qemu.c',
        'queues.c',
        'registers.c',
        'tables.c',
        'tir.c',
        'traffic.c',
        'vport.c',
)
