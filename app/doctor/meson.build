# SPDX-License-Identifier: BSD-3-Clause

sources = files(
        'command.c',
        'findings.c',
        'holders.c',
        'host.c',
        'main.c',
        'mask.c',
        'pinning.c',
        'port.c',
        'print.c',
        'program.c',
        'report.c',
        'speed.c',
        'survey.c',
        'trial/formats.c',
        'trial/frames.c',
        'trial/job.c',
        'trial/load.c',
        'trial/loopback.c',
        'trial/neighbour.c',
        'trial/queues.c',
        'trial/rig.c',
        'trial/rules.c',
        'trial/runner.c',
)
# The driver's library does not export these.
foreach source: ['nic/caps.c', 'nic/clock.c', 'nic/discover.c', 'os/dependence.c', 'os/log.c',
        'os/netdev.c', 'os/netlink.c', 'os/number.c', 'os/privilege.c', 'os/ssh.c', 'os/sysfs.c']
    sources += files('../../drivers/net/rdmapmd' / source)
endforeach
deps = [driver_dep, driver_compile_dep, jansson_dep, cc.find_library('dl'),
        declare_dependency(include_directories: '.')]
cflags = [
        '-DRDMAPMD_VERSION="@0@"'.format(meson.project_version()),
        '-DLIBMLX5_VERSION="@0@"'.format(mlx5_dep.version()),
        '-DDPDK_BINDIR="@0@"'.format(dpdk_bindir),
        '-DSTATIC_PLUGIN="@0@"'.format(static_plugin_installed),
]
