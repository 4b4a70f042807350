# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'adapter.c',
        'args.c',
        'events.c',
        'host.c',
        'port.c',
        'rx_layout.c',
        'rxq.c',
        'rxq_status.c',
        'tx_layout.c',
        'txq.c',
)
