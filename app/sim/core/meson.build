# SPDX-License-Identifier: BSD-3-Clause

sim_core = files(
        'classify.c',
        'control.c',
        'cq.c',
        'descriptor.c',
        'dma.c',
        'edit.c',
        'hca_cap.c',
        'inbox.c',
        'nic.c',
        'offload.c',
        'packet.c',
        'port.c',
        'profile.c',
        'receive.c',
        'send.c',
        'shared.c',
        'steering.c',
        'wire.c',
)
