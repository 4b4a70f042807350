# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'clock.c',
        'filter.c',
        'info.c',
        'life.c',
        'link.c',
        'memory_api.c',
        'ops.c',
        'probe.c',
        'report.c',
        'rss.c',
        'rx.c',
        'rx_interrupt.c',
        'stats.c',
        'telemetry.c',
        'tx.c',
        'vdev.c',
        'xstats.c',
)
