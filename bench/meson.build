# SPDX-License-Identifier: BSD-3-Clause

# The engine behind devtools/bench.
bench = executable('rdmapmd-bench',
        files('builds.c', 'floor.c', 'frames.c', 'loop.c', 'main.c', 'programs.c', 'subject.c',
                'traffic.c'),
        dependencies: [driver_dep, dpdk_sdk_dep, sim_control_dep, jansson_dep, verbs_dep],
        export_dynamic: true,
        # A header that was missing once stays missing for Meson, so ask for the program first.
        build_by_default: find_program('valgrind', required: false).found() and
                cc.has_header('valgrind/callgrind.h'))
