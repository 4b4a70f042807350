# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'gate.c',
        'index.c',
        'mp2mr.c',
        'pin.c',
        'ranges.c',
        'reader.c',
        'region.c',
        'registry.c',
)
