# SPDX-License-Identifier: BSD-3-Clause

# common/ is the port, which both sides run. preload/ is the kernel driver and the queues, inside
# each process. launcher/ is rdmapmd-sim itself.
sim_common = files(
        'common/channel.c',
        'common/inbox.c',
        'common/packet.c',
        'common/port.c',
        'common/profile.c',
        'common/shared.c',
        'common/steering.c',
)
sim_preload = files(
        'preload/classify.c',
        'preload/completion.c',
        'preload/context.c',
        'preload/control.c',
        'preload/cq.c',
        'preload/descriptor.c',
        'preload/ethtool.c',
        'preload/event.c',
        'preload/flow.c',
        'preload/flow_spec.c',
        'preload/hook_device.c',
        'preload/hook_memory.c',
        'preload/hook_network.c',
        'preload/nic.c',
        'preload/object.c',
        'preload/offload.c',
        'preload/pin.c',
        'preload/process.c',
        'preload/qp.c',
        'preload/query.c',
        'preload/receive.c',
        'preload/region.c',
        'preload/send.c',
        'preload/uverbs_ioctl.c',
        'preload/uverbs_write.c',
        'preload/wire.c',
        'preload/wq.c',
)
sim_includes = declare_dependency(
        include_directories: include_directories('.', 'common'),
        dependencies: [threads_dep, mlx5_dep.partial_dependency(compile_args: true)])
sim_libdir = get_option('libdir') / 'rdmapmd'

sim_lib = shared_library('rdmapmd_sim', sim_common, sim_preload,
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

sources = sim_common + files(
        'launcher/fault.c',
        'launcher/main.c',
        'launcher/netdev.c',
        'launcher/options.c',
        'launcher/report.c',
        'launcher/sandbox.c',
        'launcher/server.c',
        'launcher/sysfs.c',
        'launcher/util.c',
)
deps = [sim_includes, dependency('libmnl', include_type: 'system')]
cflags = [
        '-DSIM_VERSION="@0@"'.format(meson.project_version()),
        '-DSIM_LIBRARY="librdmapmd_sim.so"',
        '-DSIM_LIBRARY_FROM_BINDIR="@0@"'.format(sim_library_from_bindir),
        '-DSIM_SANITIZER_RUNTIME="@0@"'.format(
                get_option('b_sanitize').contains('address') ? sanitizer_runtime : ''),
]
