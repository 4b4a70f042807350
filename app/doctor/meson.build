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
        'survey.c',
)
# The driver's library does not export these.
sources += files('../../drivers/net/rdmapmd/os/number.c',
        '../../drivers/net/rdmapmd/os/privilege.c')
deps = [driver_dep, verbs_dep, mlx5_dep, jansson_dep]
cflags = ['-DRDMAPMD_VERSION="@0@"'.format(meson.project_version())]
