# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'action.c',
        'filter.c',
        'flow.c',
        'pattern.c',
        'rivals.c',
        'rss.c',
        'rule.c',
        'share.c',
)
