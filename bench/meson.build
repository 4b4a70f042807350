# SPDX-License-Identifier: BSD-3-Clause

# The engine behind devtools/bench.
bench = executable('rdmapmd-bench',
        files('floor.c', 'frames.c', 'loop.c', 'main.c', 'subject.c', 'traffic.c'),
        dependencies: [driver_dep, sim_control_dep, jansson_dep, verbs_dep],
        export_dynamic: true,
        build_by_default: cc.has_header('valgrind/callgrind.h'))
