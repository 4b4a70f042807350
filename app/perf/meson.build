# SPDX-License-Identifier: BSD-3-Clause

sources = files(
        'lane.c',
        'latency.c',
        'main.c',
        'options.c',
        'packet.c',
        'ports.c',
        'report.c',
        'run.c',
        'search.c',
)
deps = [driver_dep, jansson_dep]
cflags = ['-DPERF_VERSION="@0@"'.format(meson.project_version())]
