# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'burst_128.c',
        'burst_scalar.c',
        'encode.c',
        'free.c',
        'ring.c',
        'stall.c',
        'tx.c',
)
