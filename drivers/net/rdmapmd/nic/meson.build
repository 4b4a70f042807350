# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'action.c',
        'caps.c',
        'clock.c',
        'device.c',
        'discover.c',
        'match.c',
        'mr.c',
        'queue.c',
        'rq.c',
        'rule.c',
        'sq.c',
        'steer.c',
)
