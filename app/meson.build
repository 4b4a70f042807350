# SPDX-License-Identifier: BSD-3-Clause

# Each folder sets `sources`, `deps` (dependency objects) and, if it needs them, `cflags`.
summaries = {
    'sim': 'run a program against modelled mlx5 NICs',
    'doctor': 'say whether this machine is ready for rdmapmd',
    'perf': 'measure packet rates on any DPDK port',
}
help2man = find_program('help2man', required: false)
apps = {}
app_targets = []
foreach app, summary: summaries
    sources = []
    deps = []
    cflags = []
    subdir(app)
    apps += {app: executable('rdmapmd-' + app, sources,
            c_args: cflags,
            dependencies: deps,
            install: true,
            install_rpath: plugin_dir)}
    app_targets += apps[app]
endforeach

demo = configure_file(input: 'demo/rdmapmd-demo.in',
        output: 'rdmapmd-demo',
        configuration: {
            'version': meson.project_version(),
            'dpdk_bindir': dpdk_bindir,
            'static_plugin': static_plugin_installed,
            'dpdk_libdir': dpdk_libdir,
        },
        install_dir: get_option('bindir'))

if help2man.found() and not meson.is_cross_build() and get_option('b_sanitize') == 'none'
    foreach app, summary: summaries + {'demo': 'forward packets through rdmapmd'}
        # help2man hands the program's path to a shell unquoted, so it must be a relative one.
        custom_target(app + '-man',
                output: 'rdmapmd-' + app + '.1',
                command: [help2man, '--no-info', '--no-discard-stderr',
                        '--name', summary, '--source', 'rdmapmd',
                        '--version-string', meson.project_version(), '-o', '@OUTPUT@',
                        'app/rdmapmd-' + app],
                depends: apps.get(app, []),
                depend_files: app == 'demo' ? demo : [],
                install: true,
                install_dir: get_option('mandir') / 'man1')
    endforeach
endif

install_data('../README.md', '../CHANGELOG.md', install_dir: get_option('datadir') / 'doc/rdmapmd')
install_subdir('../doc', install_dir: get_option('datadir') / 'doc/rdmapmd')
install_subdir('../examples', install_dir: get_option('datadir') / 'doc/rdmapmd')

app_targets += [sim_libs, static_plugin, abi_probe]
alias_target('apps', app_targets)
