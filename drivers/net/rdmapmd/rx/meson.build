# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'burst_128.c',
        'burst_scalar.c',
        'burst_striding.c',
        'checksum.c',
        'decode.c',
        'striding.c',
        'supply.c',
)
