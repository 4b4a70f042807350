# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'log.c',
        'netdev.c',
        'netlink.c',
        'number.c',
        'privilege.c',
        'sysfs.c',
        'trace.c',
)
