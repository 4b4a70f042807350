# SPDX-License-Identifier: BSD-3-Clause

# core/ is the NIC. preload/ imitates the kernel's driver on it, inside each process, and pci/ its
# firmware, for a real kernel in guest/. launcher/ is rdmapmd-sim itself, and common/ what it shares
# with preload/.
subdir('core')
subdir('common')
subdir('preload')
subdir('launcher')
sim_remote = files('guest/call.c', 'guest/remote.c')
sim_includes = declare_dependency(
        include_directories: include_directories('.'),
        dependencies: [threads_dep, mlx5_dep.partial_dependency(compile_args: true),
                dependency('libmnl', include_type: 'system')])
sim_libdir = get_option('libdir') / 'rdmapmd'

sim_lib = shared_library('rdmapmd_sim', sim_core, sim_remote, sim_common, sim_preload,
        dependencies: [sim_includes, cc.find_library('dl', required: false)],
        gnu_symbol_visibility: 'hidden',
        # What a NIC does to memory is no race between threads.
        override_options: get_option('b_sanitize') == 'thread' ? ['b_sanitize=none'] : [],
        install: true,
        install_dir: sim_libdir)
sim_libs = [sim_lib]
sim_control_dep = declare_dependency(link_with: sim_lib, include_directories: '.')

# An installed tree can be moved, so the launcher knows its library by a relative path.
sim_library_from_bindir = run_command(python, '-c',
        'import os, sys; print(os.path.relpath(*sys.argv[1:]))',
        get_option('prefix') / sim_libdir, get_option('prefix') / get_option('bindir'),
        check: true).stdout().strip()

sources = sim_core + sim_remote + sim_common + sim_launcher
deps = [sim_includes]
cflags = [
        '-DSIM_VERSION="@0@"'.format(meson.project_version()),
        '-DSIM_LIBRARY="librdmapmd_sim.so"',
        '-DSIM_LIBRARY_FROM_BINDIR="@0@"'.format(sim_library_from_bindir),
        '-DSIM_SANITIZER_RUNTIME="@0@"'.format(
                get_option('b_sanitize').contains('address') ? sanitizer_runtime : ''),
]
subdir('pci')
subdir('guest')
