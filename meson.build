# SPDX-License-Identifier: BSD-3-Clause

project('rdmapmd', 'c',
        version: '2.0.0',
        license: 'BSD-3-Clause',
        meson_version: '>= 0.61',
        default_options: [
            'buildtype=release',
            'debug=true',
            'c_std=gnu11',
            'warning_level=2',
            'werror=true',
        ],
)

fs = import('fs')
cc = meson.get_compiler('c')
# The distribution's Python has the modules that its packages brought; one first on PATH may not.
python = find_program('/usr/bin/python3', 'python3', native: true)

add_project_arguments('-D_GNU_SOURCE', language: 'c')
add_project_arguments(cc.get_supported_arguments(
        '-Wformat=2',
        '-Wmissing-declarations',
        '-Wmissing-prototypes',
        '-Wold-style-definition',
        '-Wpointer-arith',
        '-Wstrict-prototypes',
        '-Wundef',
        '-Wwrite-strings',
        '-Wno-address-of-packed-member',
        '-Wno-missing-field-initializers',
), language: 'c')
if get_option('b_sanitize') != 'none'
    # A report needs only line numbers, and tracking the bursts' variables takes GCC minutes.
    add_project_arguments('-g1', language: 'c')
endif
if get_option('b_sanitize').contains('undefined')
    # DPDK reads packet headers at any alignment, on purpose.
    add_project_arguments('-fno-sanitize=alignment', language: 'c')
endif
if get_option('b_sanitize') == 'thread'
    # TSan does not model fences, and GCC warns of each one in DPDK's headers.
    add_project_arguments(cc.get_supported_arguments('-Wno-tsan'), language: 'c')
endif

# An uninstrumented program must load this before any library of a sanitized build.
sanitizer_runtime = ''
foreach sanitizer, runtime: {'address': 'libasan.so', 'thread': 'libtsan.so'}
    if get_option('b_sanitize').contains(sanitizer) and cc.get_id() == 'gcc'
        sanitizer_runtime = run_command(cc.cmd_array(), '-print-file-name=' + runtime,
                check: true).stdout().strip()
    endif
endforeach

threads_dep = dependency('threads')
verbs_dep = dependency('libibverbs', include_type: 'system')
mlx5_dep = dependency('libmlx5', include_type: 'system')
libdpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
dpdk_prefix = libdpdk.get_variable(pkgconfig: 'prefix')
dpdk_extras = []
if libdpdk.get_variable(pkgconfig: 'srcdir', default_value: '') == ''
    dpdk_bindir = dpdk_prefix / 'bin'
    dpdk_libdirs = [libdpdk.get_variable(pkgconfig: 'libdir')]
else
    # This DPDK is built but not installed, so EAL has no directory from which to load drivers.
    dpdk_bindir = dpdk_prefix / 'app'
    dpdk_libdirs = [dpdk_prefix / 'lib', dpdk_prefix / 'drivers']
    dpdk_extras += '-Wl,--push-state,--no-as-needed,@0@,--pop-state'.format(
            dpdk_prefix / 'drivers/librte_mempool_ring.so')
endif
dpdk_libdir = dpdk_libdirs[0]
if dpdk_prefix != '/usr' and not meson.is_cross_build()
    # DPDK's libraries must find each other too, which an RPATH allows and a RUNPATH does not.
    dpdk_extras += ['-Wl,--disable-new-dtags', '-Wl,-rpath,' + ':'.join(dpdk_libdirs)]
endif
dpdk_dep = declare_dependency(
        compile_args: '-DALLOW_EXPERIMENTAL_API',
        link_args: dpdk_extras,
        dependencies: [libdpdk, threads_dep])

subdir('drivers')
if get_option('apps')
    jansson_dep = dependency('jansson')
    subdir('app')
    subdir('bench')
    cmocka_dep = dependency('cmocka', required: get_option('tests'))
    if cmocka_dep.found()
        # cmocka 2 deprecates assertions for which cmocka 1 has no other name.
        cmocka_dep = declare_dependency(dependencies: cmocka_dep,
                compile_args: '-DCMOCKA_DISABLE_DEPRECATION_WARNINGS')
        subdir('test')
    endif
endif
