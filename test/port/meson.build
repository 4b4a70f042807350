# SPDX-License-Identifier: BSD-3-Clause

with_hugepages = find_program('with-hugepages')

harness_deps = [driver_dep, cmocka_dep, get_variable('sim_control_dep', disabler())]
harness_dep = declare_dependency(
        include_directories: 'harness',
        link_with: static_library('harness',
                'harness/frame.c',
                'harness/log.c',
                'harness/mapped.c',
                'harness/pool.c',
                'harness/port.c',
                'harness/run.c',
                dependencies: harness_deps),
        dependencies: harness_deps)
