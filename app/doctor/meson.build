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
deps = [driver_dep, verbs_dep, mlx5_dep, jansson_dep]
cflags = ['-DRDMAPMD_VERSION="@0@"'.format(meson.project_version())]
