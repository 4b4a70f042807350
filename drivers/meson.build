# SPDX-License-Identifier: BSD-3-Clause

# Stands in for DPDK's drivers/meson.build, so that net/rdmapmd builds here as it does there.

sdk_args = ['-DALLOW_INTERNAL_API']
sdk_fit = 'exact'
dpdk_source = get_option('dpdk_source')
if not cc.has_header('ethdev_driver.h', dependencies: libdpdk)
    sdk_dir = meson.project_build_root() / 'dpdk-sdk'
    sdk_copy = run_command(files('../devtools/dpdk-sdk'), '--copy', libdpdk.version(), sdk_dir,
            dpdk_source == '' ? '' : meson.project_source_root() / dpdk_source, check: false)
    if sdk_copy.returncode() != 0
        error(sdk_copy.stderr().strip())
    endif
    sdk_fit = sdk_copy.stdout().strip()
    sdk_args += '-isystem' + sdk_dir
endif
bus_deps = [cc.find_library('rte_bus_vdev', dirs: dpdk_libdirs),
        cc.find_library('rte_bus_pci', dirs: dpdk_libdirs)]
dpdk_sdk_dep = declare_dependency(compile_args: sdk_args, dependencies: [dpdk_dep, bus_deps])

abi_probe_source = files('../devtools/abi_probe.c')
if sdk_fit != 'exact'
    fit = cc.run(abi_probe_source[0], name: 'DPDK\'s driver headers fit its libraries',
            args: ['-D_GNU_SOURCE', '-DALLOW_EXPERIMENTAL_API', sdk_args, dpdk_extras],
            dependencies: [libdpdk, bus_deps])
    if not fit.compiled() or fit.returncode() != 0
        error(('The driver headers in @0@ do not fit the installed DPDK. @1@Name the source ' +
                'tree of DPDK @2@ with -Ddpdk_source=DIR.').format(sdk_dir,
                fit.compiled() ? fit.stdout() : '', libdpdk.version()))
    endif
endif
# The package runs this again whenever DPDK is upgraded.
private_dir = get_option('prefix') / get_option('libdir') / 'rdmapmd'
abi_probe = executable('abi_probe', abi_probe_source,
        dependencies: dpdk_sdk_dep,
        install: true,
        install_dir: private_dir)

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
static_rte_pci = dpdk_sdk_dep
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
driver_link_args = ['-Wl,--version-script=' + version_map, coverage]

# A checkout's driver must keep an installed one out, or EAL would load both. EAL opens the
# installed one last, by its real path, and the loader opens nothing if a loaded library has that
# path as its SONAME. So the driver brings in this empty library, as an auxiliary filter. Such a
# filter is optional: this one is not installed, and an installed driver does without it.
installed_driver = run_command('realpath', '-m', plugin_dir / 'librte_net_rdmapmd.so',
        check: true).stdout().strip()
stand_in = custom_target('stand-in',
        output: 'librdmapmd_stand_in.so',
        command: [cc.cmd_array(), '-shared', '-nostdlib', '-x', 'c', '/dev/null',
                '-Xlinker', '-soname=' + installed_driver, '-o', '@OUTPUT@'])
driver_lib = shared_library('rte_net_rdmapmd', pmdinfo,
        objects: driver_objects,
        dependencies: driver_compile_dep,
        link_args: [driver_link_args, '-Wl,--auxiliary=librdmapmd_stand_in.so'],
        link_depends: [version_map, stand_in],
        build_rpath: meson.current_build_dir(),
        install: true,
        install_dir: plugin_dir)

# A program that has DPDK linked in would get a second EAL from the libraries that the plug-in above
# names. This one names none, and takes DPDK's functions from the program.
static_plugin = shared_module('rte_net_rdmapmd_for_static', pmdinfo,
        objects: driver_objects,
        dependencies: [threads_dep, verbs_dep, mlx5_dep, ext_deps],
        link_args: driver_link_args,
        link_depends: version_map,
        install: true,
        install_dir: private_dir)
static_plugin_path = static_plugin.full_path()
static_plugin_installed = private_dir / 'librte_net_rdmapmd_for_static.so'

driver_archive = static_library('rte_net_rdmapmd', pmdinfo,
        objects: driver_objects,
        install: true)

# As in DPDK's own two files, the archive comes first, so that a static link needs no shared driver.
install_headers(driver_headers)
pkgconfig = import('pkgconfig')
pkgconfig.generate(
        name: 'rdmapmd-libs',
        description: 'Internal to rdmapmd.pc',
        requires: 'libdpdk >= ' + libdpdk.version(),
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
