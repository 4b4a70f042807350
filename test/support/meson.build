# SPDX-License-Identifier: BSD-3-Clause

with_hugepages = find_program('with-hugepages')
test_env.append('TSAN_OPTIONS', 'suppressions="@0@/tsan.supp"'.format(meson.current_source_dir()))

# The model's tests use the frame builder too, without linking DPDK.
dpdk_headers = libdpdk.partial_dependency(compile_args: true, includes: true)
craft_dep = declare_dependency(
        include_directories: '.',
        link_with: static_library('craft', 'craft.c', dependencies: dpdk_headers),
        dependencies: dpdk_headers)

harness_deps = [craft_dep, driver_dep, cmocka_dep, sim_control_dep, cc.find_library('dl')]
harness_lib = static_library('harness',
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
