# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'dependence.c',
        'log.c',
        'netdev.c',
        'netlink.c',
        'number.c',
        'privilege.c',
        'ssh.c',
        'sysfs.c',
        'trace.c',
)
