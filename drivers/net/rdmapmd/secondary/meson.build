# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'interlock.c',
        'queue.c',
        'request.c',
        'secondary.c',
)
