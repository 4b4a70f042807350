# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'action.c',
        'apply.c',
        'dump.c',
        'edit.c',
        'filter.c',
        'flow.c',
        'install.c',
        'life.c',
        'lockout.c',
        'pattern.c',
        'peers.c',
        'plan.c',
        'priority.c',
        'queued.c',
        'rss.c',
        'share.c',
        'slot.c',
        'template.c',
        'tir.c',
)
