# SPDX-License-Identifier: BSD-3-Clause

sim_launcher = files(
        'bond.c',
        'fault.c',
        'inject.c',
        'kernel.c',
        'machine.c',
        'main.c',
        'netdev.c',
        'options.c',
        'relay.c',
        'report.c',
        'rtnl.c',
        'sandbox.c',
        'server.c',
        'sysfs.c',
        'util.c',
)
