# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'burst_scalar.c',
        'free.c',
        'plan.c',
        'ring.c',
        'stall.c',
        'time.c',
)
if arch_subdir in ['x86', 'arm']
    sources += files('burst_128.c')
endif
