# SPDX-License-Identifier: BSD-3-Clause

with_hugepages = find_program('with-hugepages')
test_env.append('TSAN_OPTIONS', 'suppressions="@0@/tsan.supp"'.format(meson.current_source_dir()))

harness_deps = [driver_dep, cmocka_dep, sim_control_dep, cc.find_library('dl')]
harness_lib = static_library('harness',
        'craft.c',
        'frame.c',
        'kernel.c',
        'log.c',
        'mapped.c',
        'match_cases.c',
        'observe.c',
        'pair.c',
        'pool.c',
        'port.c',
        'remote.c',
        'rule.c',
        'run.c',
        'traffic.c',
        'tsan.c',
        dependencies: harness_deps)
harness_dep = declare_dependency(
        include_directories: '.',
        link_with: harness_lib,
        dependencies: harness_deps)
