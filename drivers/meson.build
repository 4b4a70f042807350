# SPDX-License-Identifier: BSD-3-Clause

# Stands in for DPDK's drivers/meson.build, so that net/rdmapmd builds here as it does there.

sdk_args = ['-DALLOW_INTERNAL_API']
dpdk_source = get_option('dpdk_source')
if not cc.has_header('ethdev_driver.h', dependencies: libdpdk)
    sdk_dir = meson.project_build_root() / 'dpdk-sdk'
    sdk_fetch = run_command(files('../devtools/dpdk-sdk'), libdpdk.version(), sdk_dir,
            dpdk_source == '' ? [] : meson.project_source_root() / dpdk_source, check: false)
    if sdk_fetch.returncode() != 0
        error(sdk_fetch.stderr().strip())
    endif
    sdk_args += '-isystem' + sdk_dir
endif
dpdk_sdk_dep = declare_dependency(
        compile_args: sdk_args,
        dependencies: [dpdk_dep, cc.find_library('rte_bus_vdev', dirs: dpdk_libdir),
                cc.find_library('rte_bus_pci', dirs: dpdk_libdir)])

# EAL loads every driver in this directory.
plugin_dir = cc.get_define('RTE_EAL_PMD_PATH', dependencies: libdpdk).strip('"')

# What a DPDK driver's meson.build may read and set.
is_linux = host_machine.system() == 'linux'
arch_subdir = {'x86_64': 'x86', 'aarch64': 'arm', 'ppc64': 'ppc'}.get(
        host_machine.cpu_family(), host_machine.cpu_family())
build = true
reason = ''
sources = []
headers = []
deps = []
ext_deps = []
objs = []
includes = include_directories('net/rdmapmd')
static_rte_ethdev = dpdk_sdk_dep
coverage = get_option('driver_coverage') ? ['--coverage', '-fprofile-update=prefer-atomic'] : []
cflags = ['-DRTE_LOG_DEFAULT_LOGTYPE=pmd.net.rdmapmd', '-fno-semantic-interposition'] + coverage
if get_option('trace_bursts')
    cflags += ['-DRDMAPMD_TRACE_BURSTS']
endif
subdir('net/rdmapmd')
if not build
    error('cannot build the driver: ' + reason)
endif

driver_headers = headers
driver_inc = includes
plain_cflags = []
foreach flag: cflags
    plain_cflags += flag in coverage ? [] : flag
endforeach
# All that is needed to compile a file of the driver, or one that includes its headers.
driver_compile_dep = declare_dependency(
        compile_args: plain_cflags,
        include_directories: driver_inc,
        dependencies: [dpdk_sdk_dep, verbs_dep, mlx5_dep, ext_deps])
driver_static = static_library('rdmapmd_objects', sources,
        objects: objs,
        c_args: coverage,
        dependencies: driver_compile_dep,
        pic: true)
driver_objects = driver_static.extract_all_objects(recursive: true)
# For unit tests: the driver's internal functions.
driver_internal_dep = declare_dependency(
        link_with: driver_static,
        link_args: coverage,
        dependencies: driver_compile_dep)

pmdinfo = custom_target('pmdinfo',
        input: driver_objects,
        output: 'rte_net_rdmapmd.pmd.c',
        command: [python, files('../devtools/pmdinfo.py'), '@OUTPUT@', '@INPUT@'])
version_map = meson.current_source_dir() / 'net/rdmapmd/version.map'
driver_lib = shared_library('rte_net_rdmapmd', pmdinfo,
        objects: driver_objects,
        dependencies: driver_compile_dep,
        link_args: ['-Wl,--version-script=' + version_map, coverage],
        link_depends: version_map,
        install: true,
        install_dir: plugin_dir)

driver_archive = static_library('rte_net_rdmapmd', pmdinfo,
        objects: driver_objects,
        install: true)

# As in DPDK's own two files, the archive comes first, so that a static link needs no shared driver.
install_headers(driver_headers)
pkgconfig = import('pkgconfig')
pkgconfig.generate(
        name: 'rdmapmd-libs',
        description: 'Internal to rdmapmd.pc',
        requires: 'libdpdk = ' + libdpdk.version(),
        libraries: ['-L' + plugin_dir, '-Wl,-rpath,' + plugin_dir, '-Wl,--as-needed',
                '-lrte_net_rdmapmd'])
pkgconfig.generate(
        name: 'rdmapmd',
        description: 'DPDK poll-mode driver for mlx5 NICs, on libibverbs',
        requires: 'rdmapmd-libs',
        requires_private: ['libmlx5', 'libibverbs', 'libmnl'],
        libraries_private: ['-L${libdir}',
                '-Wl,--whole-archive,-l:librte_net_rdmapmd.a,--no-whole-archive'])

# Meson builds a target where it is declared; users find the driver where DPDK would put it.
driver_dir = meson.current_build_dir() / 'net/rdmapmd'
driver_path = driver_dir / 'librte_net_rdmapmd.so'
run_command('ln', '-sf', '../../librte_net_rdmapmd.so', driver_path, check: true)

# For programs: the public header, and the driver loaded without -d.
driver_dep = declare_dependency(
        include_directories: driver_inc,
        link_with: driver_lib,
        link_args: ['-Wl,--push-state,--no-as-needed,' + driver_lib.full_path() + ',--pop-state'],
        dependencies: dpdk_dep)
