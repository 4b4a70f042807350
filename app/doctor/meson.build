# SPDX-License-Identifier: BSD-3-Clause

sources = files(
        'findings.c',
        'frames.c',
        'host.c',
        'loopback.c',
        'main.c',
        'pinning.c',
        'port.c',
        'self_test.c',
        'speed.c',
        'survey.c',
)
# The driver's library does not export these.
foreach source: ['nic/caps.c', 'nic/clock.c', 'nic/discover.c', 'os/log.c', 'os/netdev.c',
        'os/netlink.c', 'os/number.c', 'os/privilege.c', 'os/sysfs.c']
    sources += files('../../drivers/net/rdmapmd' / source)
endforeach
deps = [driver_dep, driver_compile_dep, jansson_dep]
cflags = ['-DRDMAPMD_VERSION="@0@"'.format(meson.project_version())]
